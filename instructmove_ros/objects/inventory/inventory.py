"""Turns an inventory's rows into a library's entries. `docs/formats.md` describes the file."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from instructmove_ros.errors import InstructMoveError, explain, prefix_errors
from instructmove_ros.objects.importers.metadata import AssetMetadata
from instructmove_ros.objects.inventory import matching
from instructmove_ros.objects.inventory.rows import YAML_SUFFIXES, InventoryRow, read_rows
from instructmove_ros.objects.inventory.twins import Twin
from instructmove_ros.objects.labels import Labels, Noun, object_name, scripts_of
from instructmove_ros.objects.units import MASSES, SIZES, Units

_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")
_LABEL_KEYS = ("category", "color", "shape", "material", "split", "container")
_SIZES = ("length", "width", "height", "inner_depth", "marker_side")
_BETWEEN_NAMES = "[,;/|\n\uff0c\uff1b\u3001\u060c\u061b]"  # Also as Chinese and Arabic write them.

_Fields = dict[str, Any]
"""The fields of a `Twin`, as far as they are known."""


@dataclass(frozen=True)
class Inventory:
    """A lab's objects as library entries, with notes on what was assumed or ignored."""

    entries: list[tuple[Labels, Noun]]
    """Sorted by name, so that sorting the spreadsheet changes no scene."""
    notes: list[str]


def is_inventory(path: Path) -> bool:
    """Whether a source is an inventory, not an imported library. A missing one goes by suffix."""
    named = path.suffix.lower() in (".csv", ".tsv", *YAML_SUFFIXES)
    # Path's own tests raise on too long a name.
    return os.path.isfile(path) or (named and not os.path.exists(path))  # noqa: PTH110, PTH113


@cache
def read_inventory(path: Path, *, any_split: bool = False) -> Inventory:
    """Read an inventory and choose its twins. With `any_split`, they may cross splits."""
    if path.suffix.lower() in _WORKBOOKS:
        raise InstructMoveError(f"{path} is a workbook; save its sheet as CSV")
    try:
        rows, ignored = read_rows(path)
    except OSError as error:
        raise InstructMoveError(explain(error)) from None
    names, fields = zip(*map(_parse_labels, rows), strict=True)
    _refuse_repeats(rows, "name", names)
    _refuse_repeats(rows, "marker", [known.get("marker_id") for known in fields])
    nouns = _nouns(rows, fields)
    sized, size_note = _add_measurements(path, rows, fields, _SIZES, SIZES)
    weighed, mass_note = _add_measurements(path, rows, sized, ("mass",), MASSES)
    entries = []
    withheld = {known["category"] for known in fields if known["split"] == "unseen_category"}
    for row, name, known in zip(rows, names, weighed, strict=True):
        with prefix_errors(row.where):
            twin = Twin.checked(known, "")
            held_out = None if any_split else twin.split != "seen" or twin.category in withheld
            twin = matching.match_twin(twin, row.cells.get("twin"), held_out=held_out)
        entries.append((twin.labels(name, nouns[twin.category]), nouns[twin.category]))
    notes = [size_note, mass_note, f"Ignored: {', '.join(map(repr, ignored))}." if ignored else ""]
    seen = {labels.category for labels, _ in entries if labels.split == "seen"} - withheld
    if not any_split and (plain := sorted(filter(matching.is_held_out, seen))):
        notes.append(f"Held out in the built-in library, so no twin here: {', '.join(plain)}.")
    if foreign := sorted(name for name in nouns if scripts_of(name) - {"LATIN"}):
        notes.append(f"Instructions are English around {foreign[0]}, unless you give --wording.")
    return Inventory(sorted(entries, key=lambda entry: entry[0].name), list(filter(None, notes)))


def _parse_labels(row: InventoryRow) -> tuple[str, _Fields]:
    """The object's name, and all that is not a measurement."""
    with prefix_errors(row.where):
        if not (name := object_name(row.cells["name"])):
            raise InstructMoveError(f"the name {row.cells['name']!r} needs a letter or a digit")
        metadata = AssetMetadata.from_user({key: row.cells.get(key) for key in _LABEL_KEYS})
        fields = {key: getattr(metadata, key) for key in _LABEL_KEYS}
        container = metadata.container or matching.default_preposition(str(metadata.category))
        fields["container"] = None if container == "no" else container
        if marker := row.cells.get("marker_id"):
            if not (number := re.fullmatch(r"0*([1-4]?[0-9])(?:[.,]0+)?", marker)):
                raise InstructMoveError(f"{marker!r} is no marker id; use a number from 0 to 49")
            fields["marker_id"] = int(number[1])
    return name, fields


def _refuse_repeats(rows: Sequence[InventoryRow], what: str, values: Sequence[object]) -> None:
    for index, (row, value) in enumerate(zip(rows, values, strict=True)):
        if value is not None and (first := values.index(value)) < index:
            raise InstructMoveError(
                f"{row.where}: the {what} {value} is taken by {rows[first].cells['name']!r}; "
                f"give each object its own"
            )


def _nouns(rows: Sequence[InventoryRow], fields: Sequence[_Fields]) -> dict[str, Noun]:
    nouns: dict[str, Noun] = {}
    for row, known in zip(rows, fields, strict=True):
        name, role = known["category"], known["container"]
        noun = nouns.get(name, Noun(name, "inventory", role))
        with prefix_errors(row.where):
            if role != noun.preposition:
                raise InstructMoveError(
                    f"another {name} has container {noun.preposition or 'no'}; "
                    "give the same, or another category"
                )
            texts = re.split(_BETWEEN_NAMES, row.cells.get("other_names", ""))
            parsed = (AssetMetadata.from_user({"category": text}) for text in texts)
            others = {other.category or name for other in parsed}
        nouns[name] = replace(noun, synonyms=tuple(sorted({*noun.synonyms, *others} - {name})))
    return matching.link_nouns(nouns)


def _add_measurements(
    path: Path,
    rows: Sequence[InventoryRow],
    fields: Sequence[_Fields],
    keys: Sequence[str],
    units: Units,
) -> tuple[list[_Fields], str]:
    """The fields with these measurements added, and a note if their unit had to be worked out.

    Bare numbers are read in the one unit in which every object is possible.
    """
    readings, problems = {}, {}
    for unit in units.usual:
        readings[unit] = [
            known | _row_values(row, keys, units, unit)
            for row, known in zip(rows, fields, strict=True)
        ]
        problems[unit] = list(filter(None, map(_problem, rows, readings[unit])))
    best = min(units.usual, key=lambda unit: len(problems[unit]))
    bare = any(reading != readings[best] for reading in readings.values())
    remedy = f"name the unit, as in {units.heading!r} or {units.cell!r}"
    if problems[best]:
        guess = f" (bare numbers were read as {best}, unless you {remedy})" if bare else ""
        raise InstructMoveError(problems[best][0] + guess)
    if bare and len(possible := [unit for unit in units.usual if not problems[unit]]) > 1:
        raise InstructMoveError(
            f"{path}: {units.what} without a unit could be in {' or '.join(possible)}; {remedy}"
        )
    return readings[best], f"Read {units.what} without a unit as {best}." if bare else ""


def _row_values(row: InventoryRow, keys: Sequence[str], units: Units, assumed: str) -> _Fields:
    with prefix_errors(row.where):
        values = {
            key: units.parse(key, row.cells[key], row.units[key] or assumed)
            for key in keys
            if key in row.cells
        }
    if "width" in values:
        values["width"], values["length"] = sorted((values["width"], values["length"]))
    return values


def _problem(row: InventoryRow, fields: _Fields) -> str | None:
    try:
        Twin.checked(fields, row.where)
    except InstructMoveError as error:
        return str(error)
    return None
