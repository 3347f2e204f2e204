"""Files that speak of many assets: a labels table, and InstructMove's split file.

An inventory is read with the same tools.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from charset_normalizer import from_bytes

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.files import read_bounded
from instructmove_ros.objects.importing.files import MAX_TEXT_BYTES
from instructmove_ros.objects.importing.given import KEYS, Given, asset_name
from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.plain_yaml import PlainLoader, in_one_line

_HEADINGS = {"colour": "color", "weight": "mass", "file_name": "file", "filename": "file"}
_COMMENT = re.compile(r"#(?!\d)")  # "#2 pencil" is a name.
_MAX_COLUMNS = 256
_MAX_PREAMBLE = 1000  # Rows among which the header is looked for.


@dataclass(frozen=True)
class Row:
    file: str
    where: str
    """The table and the line, for messages."""
    given: Given


def read_table(path: Path) -> tuple[list[Row], list[str]]:
    """The rows, and the headings that mean nothing here."""
    headings, lines = read_rows(path, _is_header, f"the column file, and any of: {', '.join(KEYS)}")
    columns = [_column(heading) for heading in headings]
    keys = [key for key, _ in columns if key in ("file", *KEYS)]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InstructMoveError(f"{path} has two columns for {repeated[0]}; remove one")
    rows = []
    for where, cells in lines:
        with located(where):
            rows.append(_row(columns, cells, where))
    return rows, [heading for heading in headings if heading and _column(heading)[0] not in keys]


def read_rows(
    path: Path, is_header: Callable[[list[str]], bool], columns: str
) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """A table's headings, and each row's place and cells. `columns` tells users what it needs."""
    found = _from_header(path, is_header)
    if not found:
        raise InstructMoveError(f"{path} has no header; save it as CSV with {columns}")
    (_, headings), *lines = found
    if sum(map(bool, headings)) > _MAX_COLUMNS:
        raise InstructMoveError(f"{path} has over {_MAX_COLUMNS} columns; remove some")
    rows = [
        (f"{path}, line {number}", cells)
        for number, cells in lines
        if any(cells) and cells != headings and not _COMMENT.match(cells[0])
    ]
    for where, cells in rows:
        if any(cells[len(headings) :]):
            raise InstructMoveError(
                f"{where}: more cells than headings; put quotes around a cell with a comma"
            )
    if not rows:
        raise InstructMoveError(f"{path} has no rows under its header; add one for each object")
    return headings, rows


def is_blank(cell: str) -> bool:
    return cell.lower() in ("", "-", "n/a", "na", "null")


@contextmanager
def located(where: str) -> Iterator[None]:
    """Says where the errors raised inside it are."""
    try:
        yield
    except InstructMoveError as error:
        raise InstructMoveError(f"{where}: {error}") from None


def _from_header(path: Path, is_header: Callable[[list[str]], bool]) -> list[tuple[int, list[str]]]:
    """Numbered rows from the header on, which also shows what the separator is."""
    text = _text(path)
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InstructMoveError(f"{path}, line {reader.line_num}: {error}") from None
        for index, (_, cells) in enumerate(rows[:_MAX_PREAMBLE]):
            if is_header(cells[:_MAX_COLUMNS]):
                return rows[index:]
    return []


def _is_header(cells: list[str]) -> bool:
    keys = {_column(cell)[0] for cell in cells}
    return "file" in keys and bool(keys & set(KEYS))


def _column(heading: str) -> tuple[str, str]:
    """Its key, and the unit that a mass column names."""
    key = asset_name(heading)
    if match := re.fullmatch("(?:mass|weight)_(?:in_)?(k?g)(?:rams)?", key):
        return "mass", match[1]
    return _HEADINGS.get(key, key), ""


def _row(columns: list[tuple[str, str]], cells: list[str], where: str) -> Row:
    texts = {
        key: cell + unit * cell[-1].isdigit()
        for (key, unit), cell in zip(columns, cells, strict=False)
        if key in ("file", *KEYS) and not is_blank(cell)
    }
    if "file" not in texts:
        raise InstructMoveError("the file is not named; fill it in, or remove the row")
    return Row(texts.pop("file"), where, Given.typed(texts))


def read_splits(path: Path) -> dict[str, str]:
    """The split of each uuid, in lower case."""
    splits: dict[str, str] = {}
    with yaml_nodes(path) as root:
        for key, value in pairs(root):
            key = choose("key", key, ("schema_version", "name", *SPLITS))
            if key == "schema_version" and value.value != "1":
                raise misplaced(value, "only schema_version 1 is known")
            for uuid in _uuids(value) if key in SPLITS else ():
                if splits.setdefault(uuid, key) != key:
                    raise InstructMoveError(f"{uuid} is in {splits[uuid]} and {key}; remove one")
    if not splits:
        raise InstructMoveError(f"{path} lists no assets; add entries such as '- uuid: ...'")
    return splits


@contextmanager
def yaml_nodes(path: Path) -> Iterator[yaml.Node | None]:
    """As nodes, digits and `on` stay text and a repeated key is not lost. Errors name the file."""
    text = _text(path).replace("\u00a0", " ")
    try:
        yield yaml.compose(text, PlainLoader)
    except (yaml.YAMLError, InstructMoveError) as error:
        raise in_one_line(path, error) from None


def _uuids(node: yaml.Node) -> Iterator[str]:
    if not isinstance(node, yaml.SequenceNode) and not node.tag.endswith(":null"):
        raise misplaced(node, "expected a list of entries such as '- uuid: ...'")
    for entry in node.value if isinstance(node, yaml.SequenceNode) else ():
        uuid = dict(pairs(entry)).get("uuid")
        if not isinstance(uuid, yaml.ScalarNode) or not uuid.value.strip():
            raise misplaced(entry, "this entry has no uuid")
        yield uuid.value.strip().lower()


def pairs(node: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode) or not all(
        isinstance(key, yaml.ScalarNode) for key, _ in node.value
    ):
        raise misplaced(node, "expected 'key: value'")
    if len(node.value) > _MAX_COLUMNS:
        raise misplaced(node, f"there are over {_MAX_COLUMNS} keys; remove some")
    return [(asset_name(key.value), value) for key, value in node.value]


def misplaced(node: yaml.Node | None, problem: str) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark if node else None)


def _text(path: Path) -> str:
    """In an encoding that editors and spreadsheets save in."""
    data = read_bounded(path, MAX_TEXT_BYTES)
    text = from_bytes(data, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    return str(text or "")
