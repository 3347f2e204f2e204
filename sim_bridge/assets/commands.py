"""The `instructmove objects` commands that need MuJoCo."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.user_options import DEFAULT_ROBOT

if TYPE_CHECKING:
    from instructmove_ros.objects.labels import Labels

_selection = options.all_of(
    click.argument("categories", nargs=-1),
    options.objects,
    click.option("--each", type=click.IntRange(1), help="Instances of each.  [default: all]"),
    options.workers,
)


@click.command()
@_selection
@click.option("--out", required=True, type=Path, metavar="DIR")
def sheet(
    categories: tuple[str, ...], objects: str, each: int | None, workers: int, out: Path
) -> None:
    """Draw contact sheets of these categories, or of all."""
    from instructmove_ros.utils.parallel.pool import parallel_map
    from sim_bridge.assets import contact_sheets

    chosen, size = _select(categories, objects, each), contact_sheets.PAGE_SIZE
    out.mkdir(parents=True, exist_ok=True)
    pages = [
        (contact_sheets.sheet_path(out, start // size), chosen[start : start + size])
        for start in range(0, len(chosen), size)
    ]
    with closing(parallel_map(partial(_draw, objects), pages, workers)) as paths:
        for path in paths:
            click.echo(path)


@click.command()
@_selection
@click.option("--robot", default=DEFAULT_ROBOT, metavar="NAME", help="That must lift each asset.")
def check(
    categories: tuple[str, ...], objects: str, each: int | None, workers: int, robot: str
) -> None:
    """Check that each asset rests, fits the gripper and can be lifted."""
    from instructmove_ros.robot.catalog import load_robot
    from instructmove_ros.utils.parallel.pool import parallel_map
    from instructmove_ros.utils.progress import progress

    chosen = _select(categories, objects, each)
    judge = partial(_flaw, objects, load_robot(robot).name)
    flaws: list[str] = []
    with progress(len(chosen)) as advance, closing(parallel_map(judge, chosen, workers)) as found:
        for flaw in found:
            flaws += filter(None, [flaw])
            advance("")
    click.echo("\n".join([*sorted(flaws), f"{len(chosen) - len(flaws)} of {len(chosen)} are fit"]))
    if flaws:
        raise InstructMoveError(f"{len(flaws)} assets are unfit; rework them or leave them out")


def _open_modules(objects: str) -> None:
    """Lets a worker build the assets of a lab's own categories."""
    from instructmove_ros.objects.library import open_library
    from instructmove_ros.objects.own_categories import names_module

    open_library(tuple(filter(names_module, map(str.strip, objects.split(",")))))


def _select(categories: tuple[str, ...], objects: str, each: int | None) -> list["Labels"]:
    library = options.parse_library(objects)
    nouns = {choose("category", name.replace("_", " "), library.nouns) for name in categories}
    chosen = []
    for noun in sorted(nouns or {labels.category for labels in library.assets}):
        chosen += [labels for labels in library.assets if labels.category == noun][:each]
    return chosen


def _draw(objects: str, page: tuple[Path, list["Labels"]]) -> Path:
    from instructmove_ros.objects.library import load
    from sim_bridge.assets.contact_sheets import draw_sheet

    _open_modules(objects)
    path, chosen = page
    draw_sheet(path, [load(labels.name, labels.folder) for labels in chosen])
    return path


def _flaw(objects: str, robot: str, labels: "Labels") -> str | None:
    from instructmove_ros.objects.library import load
    from instructmove_ros.robot.catalog import load_robot
    from sim_bridge.assets.checks import flaw

    _open_modules(objects)
    problem = flaw(load(labels.name, labels.folder), load_robot(robot))
    return problem and f"{labels.name} {problem}"
