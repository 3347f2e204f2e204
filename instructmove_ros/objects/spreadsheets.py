"""Reads tables as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import read_bounded

MAX_TEXT_BYTES = 2_000_000
"""The limit for XML, captions, an inventory, a labels table or a split file."""
SEPARATORS = ",;\t|"

_COMMENT = re.compile(r"#(?!\d)")  # "#2 pencil" is a name.
_MISREAD = re.compile("[\xa1-\xff]{4}")  # Chinese or Russian, read as if it were Windows-1252.
_MAX_COLUMNS = 256
_MAX_PREAMBLE = 1000  # Rows among which the header is looked for.


class Spreadsheet(NamedTuple):
    """A table's headings, and its rows: each one's file and line, for messages, and its cells."""

    headings: list[str]
    rows: list[tuple[str, list[str]]]


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], columns: str) -> Spreadsheet:
    """Read a CSV or TSV file with a header and rows. `columns` tells users what it needs."""
    table = parse_sheet(path, read_text(path), is_header)
    if table is None:
        raise InstructMoveError(f"{path} has no header; save it as CSV with {columns}")
    if not table.rows:
        raise InstructMoveError(f"{path} has no rows under its header; add one for each object")
    return table


def parse_sheet(
    path: Path, text: str, is_header: Callable[[list[str]], bool]
) -> Spreadsheet | None:
    """Parse the text with the first separator that shows a header. None if none does."""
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


def read_text(path: Path) -> str:
    """Read a text file in any of the encodings that editors and spreadsheets save in."""
    data = read_bounded(path, MAX_TEXT_BYTES)
    text = from_bytes(data, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None or (text.encoding == "cp1252" and _MISREAD.search(str(text))):
        raise InstructMoveError(f"{path} is not UTF-8 text; save it as UTF-8, or as CSV UTF-8")
    return str(text)
