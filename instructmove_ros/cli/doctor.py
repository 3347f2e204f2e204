"""The command that checks a real rig."""

from pathlib import Path

import click

from instructmove_ros.errors import InstructMoveError

_COLORS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@click.option(
    "--config", type=Path, metavar="FILE", help="A rig configuration; see config/rig.yaml."
)
@click.option("--out", default="runs", type=Path, metavar="DIR", help="Where you will record.")
def doctor(config: Path | None, out: Path) -> None:
    """Check the buses, arms, cameras, disk and calibration. Nothing moves."""
    from instructmove_ros.config import load_config
    from instructmove_ros.drivers.checkup import check_rig

    problems = 0
    for finding in check_rig(load_config(config), out):
        problems += finding.level == "problem"
        level = click.style(f"{finding.level:8}", fg=_COLORS[finding.level])
        click.echo(f"{level} {finding.subject}: {' '.join(finding.text.splitlines())}")
    if problems:
        count = "1 problem" if problems == 1 else f"{problems} problems"
        raise InstructMoveError(f"the rig has {count}; each is above, with its remedy")
