"""Copies of the inventories that demonstrations were made with, since a lab edits its own."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.inventory.inventory import is_inventory
from instructmove_ros.objects.inventory.matching import ANY_SPLIT
from instructmove_ros.objects.inventory.rows import read_rows
from instructmove_ros.objects.library import BUILT_IN, open_library
from instructmove_ros.utils.files import write_atomic

_MODES = ("demonstrations", "teleop")


def copy_inventories(folder: Path, settings: Mapping[str, Any]) -> None:
    """Copies a run's inventories into its folder, if it is of demonstrations and has no copy."""
    for number, path in _inventories(settings) if settings.get("mode") in _MODES else ():
        if not (copy := _copy_in(folder, number)).exists():
            with suppress(InstructMoveError, OSError):  # A review opens a folder long afterwards.
                if _are_unchanged(settings):
                    write_atomic(copy, _as_yaml(path))


def remove_inventory_copies(folder: Path) -> None:
    for copy in folder.glob(_copy_in(Path(), "*").name):
        copy.unlink()


def inventory_as_yaml(folder: Path, settings: Mapping[str, Any], number: int) -> str | None:
    """A run's `number`-th source of objects as YAML, if it is an inventory that can be had.

    A folder with no copy has the lab's file, as long as that gives the same objects.
    """
    with suppress(InstructMoveError, OSError):
        if (copy := _copy_in(folder, number)).exists():
            return _as_yaml(copy)
        if (path := dict(_inventories(settings)).get(number)) and _are_unchanged(settings):
            return _as_yaml(path)
    return None


def _copy_in(folder: Path, number: int | str) -> Path:
    return folder / f"inventory-{number}.yaml"


def _inventories(settings: Mapping[str, Any]) -> Iterator[tuple[int, Path]]:
    for number, source in enumerate(settings.get("objects") or (), 1):
        path = Path(str(source).removesuffix(ANY_SPLIT))
        if path.is_absolute() and is_inventory(path):
            yield number, path


def _are_unchanged(settings: Mapping[str, Any]) -> bool:
    """Whether the objects are the run's, as far as that can be told without importing code."""
    sources = tuple(map(str, settings["objects"]))
    if "library" not in settings or not all(s == BUILT_IN or s.startswith("/") for s in sources):
        return True
    return bool(open_library(sources).digest == settings["library"])


def _as_yaml(path: Path) -> str:
    """Only the columns that we read, and no comment: the rest is the lab's own business."""
    objects = [
        {f"{key} {row.units[key]}".strip(): cell for key, cell in row.cells.items()}
        for row in read_rows(path)[0]
    ]
    return yaml.safe_dump({"objects": objects}, allow_unicode=True, sort_keys=False)
