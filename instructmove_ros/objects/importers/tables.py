"""Reads the files that cover many assets: a labels table, and InstructMove's split file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from instructmove_ros.errors import InstructMoveError, choose, prefix_errors
from instructmove_ros.objects.importers.metadata import KEYS, AssetMetadata
from instructmove_ros.objects.labels import SPLITS, asset_name
from instructmove_ros.objects.spreadsheets import is_blank, read_sheet, read_text
from instructmove_ros.objects.units import MASSES
from instructmove_ros.utils.yaml_file import error_at, node_items, yaml_nodes

_HEADINGS = {"colour": "color", "weight": "mass", "file_name": "file", "filename": "file"}


@dataclass(frozen=True)
class LabelRow:
    """One row of a labels table. `where` is the table and the line, for messages."""

    file: str
    where: str
    metadata: AssetMetadata


def read_table(path: Path) -> tuple[list[LabelRow], list[str]]:
    """The rows, and the headings that mean nothing here."""
    needed = f"the column file, and any of: {', '.join(KEYS)}"
    headings, lines = read_sheet(path, _is_header, needed)
    columns = [_column(heading) for heading in headings]
    keys = [key for key, _ in columns if key in ("file", *KEYS)]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InstructMoveError(f"{path} has two columns for {repeated[0]}; remove one")
    rows = []
    for where, cells in lines:
        with prefix_errors(where):
            rows.append(_row(columns, cells, where))
    return rows, [heading for heading in headings if heading and _column(heading)[0] not in keys]


def _is_header(cells: list[str]) -> bool:
    keys = {_column(cell)[0] for cell in cells}
    return "file" in keys and bool(keys & set(KEYS))


def _column(heading: str) -> tuple[str, str]:
    """A heading's key, and the unit that a mass column names."""
    key = asset_name(heading)
    if match := re.fullmatch(f"(?:mass|weight)_(?:in_)?({'|'.join(MASSES.factors)})", key):
        return "mass", match[1]
    return _HEADINGS.get(key, key), ""


def _row(columns: list[tuple[str, str]], cells: list[str], where: str) -> LabelRow:
    texts = {
        key: cell + unit if cell[-1].isdigit() else cell
        for (key, unit), cell in zip(columns, cells, strict=False)
        if key in ("file", *KEYS) and not is_blank(cell)
    }
    if "file" not in texts:
        raise InstructMoveError("the file is not named; fill it in, or remove the row")
    return LabelRow(texts.pop("file"), where, AssetMetadata.from_user(texts))


def read_splits(path: Path) -> dict[str, str]:
    """The split of each uuid, in lower case."""
    splits: dict[str, str] = {}
    with yaml_nodes(path, read_text(path)) as root:
        for key, value in node_items(root, asset_name):
            key = choose("key", key, ("schema_version", "name", *SPLITS))
            if key == "schema_version" and value.value != "1":
                raise error_at(value, "only schema_version 1 is known")
            for uuid in _uuids(value) if key in SPLITS else ():
                if splits.setdefault(uuid, key) != key:
                    raise InstructMoveError(f"{uuid} is in {splits[uuid]} and {key}; remove one")
    if not splits:
        raise InstructMoveError(f"{path} lists no assets; add entries such as '- uuid: ...'")
    return splits


def _uuids(node: yaml.Node) -> Iterator[str]:
    if not isinstance(node, yaml.SequenceNode) and not node.tag.endswith(":null"):
        raise error_at(node, "expected a list of entries such as '- uuid: ...'")
    for entry in node.value if isinstance(node, yaml.SequenceNode) else ():
        uuid = dict(node_items(entry, asset_name)).get("uuid")
        if not isinstance(uuid, yaml.ScalarNode) or not uuid.value.strip():
            raise error_at(entry, "this entry has no uuid")
        yield uuid.value.strip().lower()
