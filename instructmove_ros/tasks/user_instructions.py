"""Reads a user's own instructions: one to a line, or a spreadsheet's "instruction" column."""

import re
import unicodedata
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.spreadsheets import SEPARATORS, Spreadsheet, parse_sheet
from instructmove_ros.utils.files import read_bounded

OWN_TASK = "own"
MAX_LENGTH = 500  # Characters of any instruction.


_MAX_BYTES = 1_000_000
_HEADING = re.compile(r"\s*instructions?\s*(:\s*)?", re.IGNORECASE)
_BULLET = re.compile(r"^(\d+[.)]|[-*\u2022])\s+")


def is_plain_text(text: str) -> bool:
    """Whether it is free of control characters, and of bytes that could not be decoded."""
    return not any(unicodedata.category(c) in ("Cc", "Cs") for c in text)


def read_instructions(path: Path) -> tuple[str, ...]:
    """The file's instructions, without bullets, numbers, headings or `#` comments."""
    data = read_bounded(path, _MAX_BYTES)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InstructMoveError(
            f"{path} is not UTF-8 text; save it as UTF-8, or as CSV UTF-8"
        ) from None
    table = parse_sheet(path, text, _is_header)
    cells = _column(table) if table else _lines(path, text)
    cleaned = (_BULLET.sub("", " ".join(cell.split())) for cell in cells)
    uncommented = (cell for cell in cleaned if cell and not cell.startswith("#"))
    instructions = tuple(cell for cell in uncommented if not _HEADING.fullmatch(cell))
    for instruction in instructions:
        if len(instruction) > MAX_LENGTH or not is_plain_text(instruction):
            raise InstructMoveError(
                f"{path}: {instruction[:30]!r} is not up to {MAX_LENGTH} characters of plain text"
            )
    if not instructions:
        raise InstructMoveError(f"{path} holds no instructions; write one on each line")
    return instructions


def _is_header(cells: list[str]) -> bool:
    """Whether a row heads a table. Under a heading that stands alone, a comma separates nothing."""
    return len(cells) > 1 and any(map(_HEADING.fullmatch, cells))


def _column(table: Spreadsheet) -> list[str]:
    column = next(n for n, heading in enumerate(table.headings) if _HEADING.fullmatch(heading))
    return [cells[column] for _, cells in table.rows if len(cells) > column]


def _lines(path: Path, text: str) -> list[str]:
    lines = text.splitlines()
    headings = (n for n, line in enumerate(lines, 1) if _HEADING.fullmatch(line.strip('"')))
    start = next(headings, 0)
    if not start and path.suffix.lower() in (".csv", ".tsv") and any(c in text for c in SEPARATORS):
        raise InstructMoveError(
            f'{path}: head the column of instructions with the word "instruction"'
        )
    # A spreadsheet quotes a lone cell that holds a comma.
    return [
        line[1:-1].replace('""', '"') if re.fullmatch('".*"', line) else line
        for line in lines[start:]
    ]
