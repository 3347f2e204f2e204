"""Reads an inventory's CSV or YAML into rows of text."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path

import yaml

from instructmove_ros.errors import InstructMoveError, check_format, prefix_errors
from instructmove_ros.objects.labels import asset_name
from instructmove_ros.objects.spreadsheets import is_blank, read_sheet, read_text
from instructmove_ros.objects.units import MASSES, SIZES
from instructmove_ros.utils.yaml_file import error_at, node_items, yaml_nodes

_MAX_OBJECTS = 200
YAML_SUFFIXES = (".yaml", ".yml")

_FORMAT = 1
_REQUIRED = ("name", "category", "length", "width", "height")
_SPELLINGS = {
    "name": "(?:object|item)?name",
    "category": "category",
    "color": "colou?r",
    "shape": "shape",
    "material": "material",
    "length": "length",
    "width": "width",
    "height": "height",
    "mass": "mass|weight",
    "split": "split",
    "container": "container(?:in(?:or)?on(?:no)?)?",
    "inner_depth": "(?:inner|inside)depth",
    "other_names": "othernames?|synonyms?",
    "twin": "twin",
    "marker_id": "(?:marker|aruco|arucomarker)(?:id)?",
    "marker_side": "(?:marker|aruco|arucomarker)(?:side|size)",
}
"""Each key's pattern of headings, in lower case and without spaces or punctuation."""
_MAX_CELL = 200


@dataclass(frozen=True)
class InventoryRow:
    """One object's cells that are not blank, and the units that their headings name, by key."""

    where: str
    """The file and the line, for messages."""
    cells: dict[str, str]
    units: dict[str, str]


def read_rows(path: Path) -> tuple[list[InventoryRow], list[str]]:
    """The rows, and the headings that mean nothing here."""
    listed = _from_yaml(path) if path.suffix.lower() in YAML_SUFFIXES else _from_table(path)
    if len(listed) > _MAX_OBJECTS:
        raise InstructMoveError(f"{path} lists over {_MAX_OBJECTS} objects; split it in two")
    rows, ignored = [], set()
    for where, pairs in listed:
        with prefix_errors(where):
            rows.append(_row(where, pairs))
        ignored |= {heading for heading, cell in pairs if cell and not _column(heading)[0]}
    return rows, sorted(ignored - {""})


def _from_table(path: Path) -> list[tuple[str, list[tuple[str, str]]]]:
    columns = f"the columns {', '.join(_REQUIRED)}"
    headings, rows = read_sheet(path, lambda cells: len(set(_keys(cells))) > 2, columns)
    unit_row = [asset_name(cell) for cell in rows[0][1]]
    if len(rows) > 1 and any(unit_row) and {*unit_row} <= {"", *SIZES.factors, *MASSES.factors}:
        pairs = zip_longest(headings, unit_row, fillvalue="")
        headings = [" ".join(pair).strip() for pair in pairs]
        del rows[0]
    with prefix_errors(str(path)):
        _check_headings(headings, "column")
    return [(where, list(zip(headings, cells, strict=False))) for where, cells in rows]


def _from_yaml(path: Path) -> list[tuple[str, list[tuple[str, str]]]]:
    listed = []
    with yaml_nodes(path, read_text(path)) as root:
        for entry in _entries(root):
            pairs = [(key, _yaml_cell(value)) for key, value in node_items(entry, asset_name)]
            try:
                _check_headings([key for key, _ in pairs], "key")
            except InstructMoveError as error:
                raise error_at(entry, str(error)) from None
            listed.append((f"{path}, line {entry.start_mark.line + 1}", pairs))
            if len(listed) > _MAX_OBJECTS:
                break
    if not listed:
        raise InstructMoveError(f"{path} lists no objects; add '- name: ...' under 'objects:'")
    return listed


def _entries(root: yaml.Node | None) -> Iterator[yaml.Node]:
    if isinstance(root, yaml.SequenceNode):
        yield from root.value
        return
    for key, value in node_items(root, asset_name) if root else ():
        if key == "format":
            check_format("it", _yaml_cell(value), _FORMAT)
        if key == "objects":
            if not isinstance(value, yaml.SequenceNode):
                raise error_at(value, "expected a list of entries such as '- name: ...'")
            yield from value.value


def _yaml_cell(node: yaml.Node) -> str:
    """A list reads as its items with commas between."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        raise error_at(node, "expected a word, a number or a list of words")
    return ", ".join(item.value.strip() for item in items if not item.tag.endswith(":null"))


def _check_headings(headings: list[str], kind: str) -> None:
    keys = _keys(headings)
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InstructMoveError(f"there are two {kind}s for {repeated[0]}; remove one")
    if missing := [key for key in _REQUIRED if key not in keys]:
        raise InstructMoveError(f"there is no {kind} for {missing[0]}; add one")
    # Ignoring a misspelt heading would silently lose its labels.
    absent = [key for key in ("color", "shape", "material", "container") if key not in keys]
    for heading in headings:
        if meant := difflib.get_close_matches(asset_name(heading), absent, 1, cutoff=0.8):
            raise InstructMoveError(f"unknown {kind} {heading!r}; rename it, perhaps to {meant[0]}")


def _keys(headings: Iterable[str]) -> list[str]:
    return [key for key, _ in map(_column, headings) if key]


@lru_cache(maxsize=1024)  # Every row has the same headings.
def _column(heading: str) -> tuple[str, str]:
    """A heading's key and unit. Either may be empty."""
    squashed = asset_name(heading).replace("_", "")
    for key, spelling in _SPELLINGS.items():
        units = "|".join((MASSES if key == "mass" else SIZES).factors)
        if match := re.fullmatch(f"(?:{spelling})(?:(?:in)?({units}))?", squashed):
            return key, match[1] or ""
    return "", ""


def _row(where: str, pairs: list[tuple[str, str]]) -> InventoryRow:
    row = InventoryRow(where, {}, {})
    for heading, cell in pairs:
        key, unit = _column(heading)
        if key and len(cell) > _MAX_CELL:
            raise InstructMoveError(f"{heading} is over {_MAX_CELL} characters; shorten it")
        if key and not is_blank(cell):
            row.cells[key], row.units[key] = cell, unit
    if missing := [key for key in _REQUIRED if key not in row.cells]:
        raise InstructMoveError(f"the {missing[0]} is missing; fill it in, or remove the object")
    return row
