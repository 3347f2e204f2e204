"""Runs exports in this process, and reads what they write."""

import ast
from pathlib import Path
from types import SimpleNamespace

import h5py
from click.testing import CliRunner

from instructmove_ros.cli.export import export as export_command
from instructmove_ros.data.export.exporter import ExportOptions, export
from instructmove_ros.data.export.recipes.writing import write_recipes
from instructmove_ros.data.manifest import Manifest, Range
from support.export_sources import lines_in


def run(out, *arguments, format="aloha-hdf5"):
    """What it said, and the seeds of the episodes that it exported."""
    words = [*map(str, arguments), "--format", format, "--out", str(out)]
    said = CliRunner().invoke(export_command, words, catch_exceptions=False).output
    sources = lines_in(out / "meta/sources.jsonl")
    assert [line["episode_index"] for line in sources] == list(range(len(sources)))
    return said, [int(Path(line["source"]).stem.split("-")[-1]) for line in sources]


# The last joint never moves, and states and actions each pass the other's range at one end.
MANIFEST = Manifest(
    state=Range(low=(-1.0,) * 13 + (0.5,), high=(2.0,) * 13 + (0.5,)),
    action=Range(low=(0.0,) * 13 + (0.5,), high=(3.0,) * 13 + (0.5,)),
)


def written(folder, manifest=MANIFEST, name="data", format="lerobot-v2.1", mosaic=True, tasks=()):
    write_recipes(folder, manifest, name=name, format=format, mosaic=mosaic, tasks=tasks)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def constant(source, name):
    """The scripts import their trainers, so one assignment is run alone."""
    assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    value = next(node.value for node in assignments if node.targets[0].id == name)
    kinds = SimpleNamespace(RELATIVE="relative", ABSOLUTE="absolute")
    return eval(ast.unparse(value), {"ActionRepresentation": kinds})


def as_hdf5(source, **settings):
    """The first episode's arrays by their last names, with depth under `depths/`."""
    out, found = source.parent / "out", {}
    export([source], out, ExportOptions("aloha-hdf5", **settings), print)
    with h5py.File(out / "episode_0.hdf5") as file:
        file.visititems(
            lambda name, item: found.update({name: item[()]} if hasattr(item, "shape") else {})
        )
        arrays = {
            n.removeprefix("observations/").removeprefix("images/"): a for n, a in found.items()
        }
        return arrays | dict(file.attrs)
