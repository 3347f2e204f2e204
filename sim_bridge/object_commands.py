"""The `instructmove objects` commands that need MuJoCo."""

from pathlib import Path

import click

from instructmove_ros.errors import choose


def _names(categories: tuple[str, ...]) -> list[str]:
    from instructmove_ros.objects import library
    from instructmove_ros.objects.catalog import CATALOG

    nouns = [choose("category", name.replace("_", " "), CATALOG) for name in categories] or CATALOG
    return [name for n in nouns for split in library.SPLITS for name in library.instances(n, split)]


@click.command()
@click.argument("categories", nargs=-1)
@click.option("--out", required=True, type=Path, metavar="DIR")
@click.option("--each", type=click.IntRange(1), help="Instances of each category.  [default: all]")
def sheet(categories: tuple[str, ...], out: Path, each: int | None) -> None:
    """Draw contact sheets of these categories, or of all."""
    from instructmove_ros.objects import library
    from sim_bridge import sheets

    names = [name for name in _names(categories) if int(name[-3:]) < (each or 1000)]
    out.mkdir(parents=True, exist_ok=True)
    size = sheets.COLUMNS * sheets.ROWS
    for start in range(0, len(names), size):
        path = out / f"sheet-{start // size + 1:02}.png"
        sheets.draw_sheet(path, [library.load(name) for name in names[start : start + size]])
        click.echo(path)


@click.command()
@click.argument("categories", nargs=-1)
@click.option("--robot", default="dual_piperx", metavar="NAME")
@click.option("--each", type=click.IntRange(1), help="Instances of each category.  [default: all]")
def check(categories: tuple[str, ...], robot: str, each: int | None) -> None:
    """Check that each asset rests, fits the gripper and can be lifted."""
    from instructmove_ros.objects import library
    from instructmove_ros.robot.embodiment import load_robot
    from sim_bridge.curation import flaw

    names = [name for name in _names(categories) if int(name[-3:]) < (each or 1000)]
    unfit = 0
    for name in names:
        if problem := flaw(library.load(name), load_robot(robot)):
            unfit += 1
            click.echo(f"{name} {problem}")
    click.echo(f"{len(names) - unfit} of {len(names)} assets are fit")
