"""A user's own instructions: one to a line, or a spreadsheet's column headed "instruction"."""

import csv
import io
import re
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.files import read_bounded

MAX_LENGTH = 500

_MAX_BYTES = 1_000_000
_HEADING = re.compile(r"\s*instructions?\s*(:\s*)?", re.IGNORECASE)
_BULLET = re.compile(r"^(\d+[.)]|[-*\u2022])\s+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SEPARATORS = ",;\t|"


def read_instructions(path: Path) -> tuple[str, ...]:
    data = read_bounded(path, _MAX_BYTES)
    try:
        text = data.decode("utf-8-sig")
        cells = _column(text) or _lines(path, text)
    except UnicodeDecodeError:
        raise InstructMoveError(
            f"{path} is not UTF-8 text; save it as UTF-8, or as CSV UTF-8"
        ) from None
    except csv.Error:
        raise InstructMoveError(
            f"{path} has a line that is far too long, or a quote that is never closed; mend it"
        ) from None
    cleaned = (_BULLET.sub("", " ".join(cell.split())) for cell in cells)
    instructions = tuple(
        cell
        for cell in cleaned
        if cell and not cell.startswith("#") and not _HEADING.fullmatch(cell)
    )
    for instruction in instructions:
        if len(instruction) > MAX_LENGTH or _CONTROL.search(instruction):
            raise InstructMoveError(
                f"{path}: {instruction[:30]!r} is not up to {MAX_LENGTH} characters of plain text"
            )
    if not instructions:
        raise InstructMoveError(f"{path} holds no instructions; write one on each line")
    return instructions


def _column(text: str) -> list[str]:
    """What lies under the heading, if there is one beside others."""
    for separator in _SEPARATORS:
        rows = list(
            csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        )
        for number, row in enumerate(rows):
            columns = [index for index, cell in enumerate(row) if _HEADING.fullmatch(cell)]
            if columns and len(row) > 1:
                return [
                    below[columns[0]] for below in rows[number + 1 :] if len(below) > columns[0]
                ] or [""]
    return []


def _lines(path: Path, text: str) -> list[str]:
    lines = text.splitlines()
    start = next(
        (number + 1 for number, line in enumerate(lines) if _HEADING.fullmatch(line.strip('"'))), 0
    )
    if (
        not start
        and path.suffix.lower() in (".csv", ".tsv")
        and any(c in text for c in _SEPARATORS)
    ):
        raise InstructMoveError(
            f'{path}: head the column of instructions with the word "instruction"'
        )
    # A spreadsheet quotes a lone cell that holds a comma.
    return [
        line[1:-1].replace('""', '"') if re.fullmatch('".*"', line) else line
        for line in lines[start:]
    ]
