"""Commands that list objects and scenes."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError

if TYPE_CHECKING:
    from instructmove_ros.objects.labels import Labels, Noun


@click.command()
@options.scenes
@options.language
@click.option(
    "--out", type=Path, metavar="FILE", help="Where to write them, instead of printing them."
)
def scenes(out: Path | None, **settings: Any) -> None:
    """Write episode specs, one JSON line each."""
    from rich.progress import track

    from instructmove_ros.files import write_whole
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
@options.objects
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each asset.")
def list_objects(objects: str, *, as_json: bool) -> None:
    """List the categories, or every asset."""
    from rich import box
    from rich.table import Table

    from instructmove_ros.objects.labels import SPLITS
    from instructmove_ros.trials.terminal import console

    library = options.parse_library(objects)
    if as_json:
        for labels in library.assets:
            click.echo(json.dumps(_facts(labels, library.nouns[labels.category])))
        return
    counts = Counter((labels.category, labels.split) for labels in library.assets)
    table = Table("category", "domain", "role", *SPLITS, box=box.SIMPLE_HEAD)
    for noun in sorted(library.nouns.values(), key=lambda noun: noun.domain):
        role = "container" if noun.preposition else "pick"
        table.add_row(noun.name, noun.domain, role, *(str(counts[noun.name, s]) for s in SPLITS))
    console().print(table)
    click.echo(f"{len(library.assets)} assets in {table.row_count} categories")


def _facts(labels: "Labels", noun: "Noun") -> dict[str, object]:
    from instructmove_ros.objects import library, store
    from instructmove_ros.tasks.captions import captions

    asset, folder = library.load(labels.name, labels.folder), labels.folder
    return {
        "asset": labels.name,
        **{
            key: getattr(labels, key) for key in ("category", "split", "color", "shape", "material")
        },
        "domain": noun.domain,
        "size": asset.size.round(5).tolist(),
        "mass": round(asset.mass, 4),
        "container": bool(asset.cavity),
        "captions": captions(labels, noun, unseen=False),
        "unseen_captions": captions(labels, noun, unseen=True),
        "labelled_by": store.labelled_by(Path(folder), labels.name) if folder else "construction",
    }
