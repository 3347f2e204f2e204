"""Reads tables and YAML as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml
from charset_normalizer import from_bytes

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.labels import asset_name
from instructmove_ros.utils.files import read_bounded
from instructmove_ros.utils.plain_yaml import PlainLoader, in_one_line

MAX_TEXT_BYTES = 2_000_000
"""Of XML, captions, an inventory, a labels table or a split file."""
SEPARATORS = ",;\t|"

_COMMENT = re.compile(r"#(?!\d)")  # "#2 pencil" is a name.
_MAX_COLUMNS = 256
_MAX_PREAMBLE = 1000  # Rows among which the header is looked for.


class Spreadsheet(NamedTuple):
    headings: list[str]
    rows: list[tuple[str, list[str]]]
    """Each one's file and line, for messages, and its cells."""


def read_rows(path: Path, is_header: Callable[[list[str]], bool], columns: str) -> Spreadsheet:
    """`columns` tells users what the table needs."""
    table = table_in(path, _text(path), is_header)
    if table is None:
        raise InstructMoveError(f"{path} has no header; save it as CSV with {columns}")
    if not table.rows:
        raise InstructMoveError(f"{path} has no rows under its header; add one for each object")
    return table


def table_in(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Spreadsheet | None:
    """None if the text has no header, which is also what shows the separator."""
    for separator in SEPARATORS:
        lines = _lines(path, text, separator)
        for index, (_, cells) in enumerate(lines[:_MAX_PREAMBLE]):
            if is_header(cells[:_MAX_COLUMNS]):
                return _table(path, cells, lines[index:])
    return None


def _lines(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Each row with the line that it begins on. The last is empty, unless a quote is left open."""
    file = io.StringIO(text + "\n\n", newline=None)
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    lines, start = [], 1
    try:
        for cells in reader:
            lines.append((start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
    except csv.Error:
        raise InstructMoveError(
            f"{path}, line {start}: a cell is far too long, or a quote is never closed; mend it"
        ) from None
    return lines


def _table(path: Path, headings: list[str], lines: list[tuple[int, list[str]]]) -> Spreadsheet:
    # An open quote makes one cell of all that follows, and those rows would silently be lost.
    if lines[-1][1]:
        raise InstructMoveError(f"{path}, line {lines[-1][0]}: a quote is never closed; close it")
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
    return Spreadsheet(headings, rows)


def is_blank(cell: str) -> bool:
    return cell.lower() in ("", "-", "n/a", "na", "null")


@contextmanager
def located(where: str) -> Iterator[None]:
    """Says where the errors raised inside it are."""
    try:
        yield
    except InstructMoveError as error:
        raise InstructMoveError(f"{where}: {error}") from None


@contextmanager
def yaml_nodes(path: Path) -> Iterator[yaml.Node | None]:
    """As nodes, digits and `on` stay text and a repeated key is not lost. Errors name the file."""
    text = _text(path).replace("\u00a0", " ")
    try:
        yield yaml.compose(text, PlainLoader)
    except (yaml.YAMLError, InstructMoveError) as error:
        raise in_one_line(path, error) from None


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
