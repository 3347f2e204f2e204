"""The command that checks a real rig."""

from collections.abc import Iterable, Iterator
from functools import partial
from importlib.metadata import entry_points
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from instructmove_ros import user_options
from instructmove_ros.backends import Backend
from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError

if TYPE_CHECKING:
    from instructmove_ros.config import Config
    from instructmove_ros.rig.drivers.doctor import CheckResult

_COLORS = {"ok": "green", "warning": "yellow", "problem": "red"}
_WAIT, _REHEARSAL_WAIT = 300, 5  # Seconds.


@click.command()
@options.config
@options.of(user_options.ROBOT, help="dual_piperx or piperx. By default, the config's.")
@click.option("--out", default="runs", type=Path, metavar="DIR", help="Where you will record.")
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each check.")
@click.option(
    "--name-buses",
    is_flag=True,
    help="Instead, find each arm's CAN adapter, and write udev rules that name and start it.",
)
@click.option("--drawing", is_flag=True, help="Instead, name the devices that the simulator uses.")
@click.option(
    "--tracking",
    is_flag=True,
    help="Instead, have you set out a scene, and measure how well it is tracked. "
    "The options below are for this.",
)
@options.of(user_options.OBJECTS, help="Your inventory file. A rehearsal can do without.")
@click.option(
    "--task", metavar="NAME", help="Of the scene. By default, the first that is possible."
)
@click.option("--seed", default=0, type=click.IntRange(0, 2**32), metavar="N", help="Of the scene.")
@click.option(
    "--seconds", default=10, type=click.IntRange(1, 600), metavar="N", help="To watch it for."
)
@click.option(
    "--wait",
    type=click.IntRange(0, 3600),
    metavar="SECONDS",
    help=f"For the objects, at most.  [default: {_WAIT}, or {_REHEARSAL_WAIT} in a rehearsal]",
)
@click.option(
    "--backend", default="real", metavar="NAME", help="real, or emulated or sim to rehearse."
)
@click.option(
    "--inject", default="", metavar="FAULTS", help="On emulated, such as 'person reach_in'."
)
def doctor(
    config: Path | None,
    robot: str | None,
    out: Path,
    *,
    as_json: bool,
    name_buses: bool,
    drawing: bool,
    tracking: bool,
    **for_tracking: Any,
) -> int:
    """Check the buses, arms, cameras, disk and calibration, or the tracker. Nothing moves."""
    from instructmove_ros.config import load_config
    from instructmove_ros.rig.drivers import bus_naming
    from instructmove_ros.rig.drivers.doctor import check_rig

    if name_buses:
        options.refuse_typed(["out", "as_json", "tracking"], "cannot go with --name-buses")
    if drawing:
        options.refuse_typed(["out", "name_buses", "tracking"], "cannot go with --drawing")
    if tracking:
        rig = {"config": str(config or ""), "robot": robot or ""}
        return _check_tracking(rig, out.expanduser(), as_json=as_json, **for_tracking)
    options.refuse_typed(for_tracking, "is for --tracking; add that, or leave it out")
    if drawing:  # The simulator builds on this package, hence the entry point.
        check = entry_points(group="instructmove.simulators")["drawing"].load()
        checks = check(load_config(config, "sim", robot=robot))
        _require_none("drawing", _show(checks, as_json=as_json))
        return 0
    settings = load_config(config, robot=robot)
    if name_buses:
        ask = partial(click.prompt, default="", show_default=False)
        bus_naming.name_buses(settings.arms, Path.cwd(), ask, click.echo)
    else:
        checks = chain(check_rig(settings, out), _check_planner(settings))
        _require_none("the rig", _show(checks, as_json=as_json))
    return 0


def _check_tracking(
    rig: dict[str, str],
    out: Path,
    *,
    as_json: bool,
    backend: str,
    inject: str,
    wait: int | None,
    seconds: int,
    **scene: Any,
) -> int:
    from instructmove_ros.cli.tracking_job import TrackingJob
    from instructmove_ros.data.results_folder import new_folder
    from instructmove_ros.rig.tracking_check.report import PICTURE, read_findings
    from instructmove_ros.tasks.robofollow.cells import is_robofollow

    is_real = Backend.named(backend).moves_real_arms
    if not Backend.named(backend).emulates_devices:
        options.refuse_typed(["inject"], "is only for a rehearsal; add --backend emulated")
    job = TrackingJob(rig | {"backend": backend, "inject": inject}, **scene)
    if is_real and not options.typed(["objects"]) and not is_robofollow(job.spec.task):
        raise InstructMoveError("it needs to know your objects; give --objects your inventory")
    _require_none("the rig", _show(job.check_devices(), as_json=as_json))
    click.echo("Starting the cameras. No arm is enabled or moved.", err=True)
    folder, usual = out / new_folder("tracking").name, _WAIT if is_real else _REHEARSAL_WAIT
    if status := job.run(folder, usual if wait is None else wait, seconds):
        click.echo("Tracking was not measured.", err=True)
        return status
    problems = _show(chain(job.check_calibration(), read_findings(folder)), as_json=as_json)
    if (folder / PICTURE).exists():
        click.echo(
            f"The picture is {folder / PICTURE}. Another --seed has other objects.", err=True
        )
    _require_none("tracking", problems)
    return 0


def _show(checks: Iterable["CheckResult"], *, as_json: bool) -> int:
    """Prints each check as it comes, and returns the number of problems."""
    problems = 0
    for check in checks:
        problems += check.level == "problem"
        level = click.style(f"{check.level:8}", fg=_COLORS[check.level])
        line = f"{level} {check.subject}: {' '.join(check.text.splitlines())}"
        click.echo(check.as_json() if as_json else line)
    return problems


def _require_none(subject: str, problems: int) -> None:
    if problems:
        count = "1 problem" if problems == 1 else f"{problems} problems"
        raise InstructMoveError(f"{subject} has {count}; each is above, with its remedy")


def _check_planner(config: "Config") -> Iterator["CheckResult"]:
    from instructmove_ros.config import robot_of
    from instructmove_ros.planning.planners import load_planner
    from instructmove_ros.rig.drivers.doctor import CheckResult

    if config.planner == "moveit":
        try:
            load_planner(config.planner, robot_of(config))
            yield CheckResult("ok", "planner", "MoveIt starts, and loads the robot")
        except InstructMoveError as error:
            yield CheckResult("problem", "planner", str(error))
