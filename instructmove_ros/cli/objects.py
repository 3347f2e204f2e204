"""The `instructmove objects` commands that need no simulator."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from instructmove_ros import user_options
from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError

if TYPE_CHECKING:
    from instructmove_ros.objects.labels import Labels, Noun
    from instructmove_ros.objects.library import Library
    from instructmove_ros.robot.embodiment import Robot
    from instructmove_ros.tasks.sampling import Conditions


@click.group()
def objects() -> None:
    """The object library."""


@objects.command("list")
@options.objects
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each asset.")
@options.of(user_options.ROBOT, help="To check an inventory for. By default, the config's.")
@options.of(user_options.CONFIG, type=Path, help="The rig to check an inventory for.")
def list_objects(objects: str, robot: str | None, config: Path | None, *, as_json: bool) -> None:
    """List the categories or every asset; for an inventory, its twins and the tasks it allows."""
    from instructmove_ros.objects.library import BUILT_IN, open_library

    if (objects, robot, config) == (BUILT_IN, None, None):
        # With no rig to check, most of the time would go in importing one.
        _list_library(open_library(), as_json=as_json)
        return

    from instructmove_ros.config import load_config, robot_of
    from instructmove_ros.tasks.sampling import Conditions
    from instructmove_ros.tasks.workspace import workspace_of

    rig = load_config(config, "sim", robot=robot)
    given = {"objects": objects, "robot": rig.robot, "workspace": workspace_of(rig)}
    conditions = Conditions.checked(given, "")
    library = open_library(conditions.objects)
    _list_library(library, as_json=as_json)
    if (own := _own_objects(library)) and not as_json:
        _check_inventory(own, library, conditions, robot_of(rig))


@objects.command()
@click.option("--objects", required=True, metavar="FILE", help="An inventory.")
@click.option("--out", default="markers.pdf", type=Path, metavar="FILE", help="The PDF to write.")
def markers(objects: str, out: Path) -> None:
    """Write an inventory's markers as a PDF, to print at their true size."""
    from instructmove_ros.objects import printouts
    from instructmove_ros.objects.inventory.twins import is_recipe
    from instructmove_ros.objects.library import load
    from instructmove_ros.rig.calibration.pdf import markers_pdf

    library = options.parse_library(objects)
    own = (load(each.name, each.folder) for each in library.assets if is_recipe(each.folder))
    marked = {asset.name: asset.marker for asset in own if asset.marker}
    if not marked:
        raise InstructMoveError(
            f"no object in {objects} has a marker; fill in the columns marker id and marker side"
        )
    printouts.write(out, markers_pdf(marked))
    click.echo(f"Wrote {out}. Print it at 100%, on matt A4 or Letter.")


def _own_objects(library: "Library") -> list["Labels"]:
    from instructmove_ros.objects.inventory.twins import is_recipe

    return [labels for labels in library.assets if is_recipe(labels.folder)]


def _list_library(library: "Library", *, as_json: bool) -> None:
    if as_json:
        for labels in library.assets:
            click.echo(json.dumps(_facts(labels, library.nouns[labels.category])))
        return
    own = _own_objects(library)
    if len(own) < len(library.assets) or not own:
        _list_categories(library)
    if own:
        _list_twins(own, library)


def _list_categories(library: "Library") -> None:
    from instructmove_ros.objects.labels import SPLITS

    counts = Counter((labels.category, labels.split) for labels in library.assets)
    rows = [
        [noun.name, noun.domain, "container" if noun.preposition else "pick"]
        + [str(counts[noun.name, split]) for split in SPLITS]
        for noun in sorted(library.nouns.values(), key=lambda noun: noun.domain)
    ]
    _print_table(["category", "domain", "role", *SPLITS], rows)
    click.echo(f"{len(library.assets)} assets in {len(rows)} categories")


def _list_twins(own: list["Labels"], library: "Library") -> None:
    rows = []
    for labels in own:
        noun = library.nouns[labels.category]
        facts = _facts(labels, noun)
        size = "x".join(f"{side * 1000:.0f}" for side in facts["size"])
        role = noun.preposition or "pick"
        rows.append([labels.name, noun.name, role, facts["twin"], size, labels.split])
    _print_table(["name", "category", "role", "twin", "mm", "split"], rows)


def _check_inventory(
    own: list["Labels"], library: "Library", conditions: "Conditions", robot: "Robot"
) -> None:
    from instructmove_ros.objects.labels import SPLITS
    from instructmove_ros.objects.library import inventory_of, load
    from instructmove_ros.rig.inventory_check import object_problems, task_feasibility
    from instructmove_ros.tasks.families import TASKS

    for inventory in filter(None, map(inventory_of, conditions.objects)):
        for note in inventory.notes:
            click.echo(note)
    for labels in own:
        for problem in object_problems(load(labels.name, labels.folder), robot):
            click.echo(f"{labels.name}: {problem}")
    for split in SPLITS:
        count = sum(labels.split == split for labels in library.assets)
        click.echo(f"{split}: {count or 'no'} object{'' if count == 1 else 's'}")
        of_split = conditions.model_copy(update={"split": split})
        for task in sorted(TASKS) if count else ():
            click.echo(f"  {task}: {task_feasibility(of_split, task)}")


def _print_table(headings: list[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.table import Column, Table

    from instructmove_ros.utils.progress import console

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console().print(table)


def _facts(labels: "Labels", noun: "Noun") -> dict[str, Any]:
    from instructmove_ros.objects import store
    from instructmove_ros.objects.inventory.twins import from_recipe
    from instructmove_ros.objects.measurements import measurements
    from instructmove_ros.objects.own_categories import module_of
    from instructmove_ros.tasks.captions import captions

    folder = labels.folder
    if twin := from_recipe(folder):
        origin = {"labelled_by": "user", "twin": twin.like}
    elif folder and not module_of(folder):
        origin = {"labelled_by": store.read_record(Path(folder), labels.name).labelled_by}
    else:
        origin = {"labelled_by": "construction"}
    return {
        "asset": labels.name,
        **{k: getattr(labels, k) for k in ("category", "split", "color", "shape", "material")},
        "domain": noun.domain,
        **measurements(labels.name, folder)._asdict(),
        "captions": captions(labels, noun, unseen=False),
        "unseen_captions": captions(labels, noun, unseen=True),
        **origin,
    }
