"""Commands that list objects and scenes."""

import json
from pathlib import Path
from typing import Any

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError


@click.command()
@options.scenes
@click.option(
    "--out", type=Path, metavar="FILE", help="Where to write them, instead of printing them."
)
def scenes(out: Path | None, **settings: Any) -> None:
    """Write episode specs, one JSON line each."""
    from rich.progress import track

    from instructmove_ros.trials.folder import write_whole
    from instructmove_ros.trials.terminal import console

    run = options.parse_run(**settings)
    lines = (run.spec(key).model_dump_json() + "\n" for key in run.trials())
    if out is None or str(out) == "-" or (out.exists() and not out.is_file()):
        with click.open_file(out or "-", "w") as stream:
            stream.writelines(lines)
        return
    if out.exists() and out.stat().st_size and not _holds_specs(out):
        raise InstructMoveError(f"{out} exists and is not a file of specs; choose another name")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(
        out, track(lines, "", len(run.trials()), console=console(stderr=True), transient=True)
    )
    click.echo(f"Wrote {len(run.trials())} specs to {out}", err=True)


def _holds_specs(path: Path) -> bool:
    """Specs can be made again from their seeds, so only they may be replaced."""
    with path.open("rb") as file:
        return b'"meaning":' in file.readline(4096)


@click.group()
def objects() -> None:
    """The object library."""


@objects.command("list")
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each asset.")
def list_objects(*, as_json: bool) -> None:
    """List the categories, or every asset."""
    from rich import box
    from rich.table import Table

    from instructmove_ros.objects import library
    from instructmove_ros.trials.terminal import console

    if as_json:
        for asset in map(library.load, library.names()):
            labels = {
                key: getattr(asset, key)
                for key in ("category", "split", "color", "shape", "material")
            }
            facts = {
                "size": asset.size.round(5).tolist(),
                "mass": round(asset.mass, 4),
                "container": bool(asset.cavity),
            }
            click.echo(json.dumps({"asset": asset.name, **labels, **facts}))
        return
    table = Table("category", "role", *library.SPLITS, box=box.SIMPLE_HEAD)
    for role, containers in (("pick", False), ("container", True)):
        nouns = {
            noun
            for split in library.SPLITS
            for noun in library.categories(split, containers=containers)
        }
        for noun in sorted(nouns):
            table.add_row(
                noun, role, *(str(len(library.instances(noun, split))) for split in library.SPLITS)
            )
    console().print(table)
    click.echo(f"{len(library.names())} assets in {table.row_count} categories")
