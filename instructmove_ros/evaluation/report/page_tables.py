"""Fits a table to the page, and to the width of a sheet of paper."""

from collections.abc import Collection
from dataclasses import replace
from itertools import filterfalse, groupby

from instructmove_ros.evaluation.report.table_formats import Cell, Column, Table

_PAPER = 100  # Characters across A4 or Letter, at the size in which tables are printed.
_GAP = 1.5  # Characters between columns.
_LONGEST_WORD = 20  # Characters. A longer one is broken.
_SMALL = 8 / 9  # The size of a cell's details.


def without_empty_columns(table: Table) -> Table:
    """The table less the columns in which no row has a value, such as a baseline's not played."""
    filled = {column for row in table.rows for column, cell in row.cells.items() if cell.has_value}
    return _with_columns(table, filled)


def pieces_for_paper(table: Table) -> list[Table]:
    """The table in pieces that each fit the paper. Each repeats the columns that name a row."""
    naming = list(filter(table.is_naming, table.columns))
    room = _PAPER - sum(_width(table, column) for column in naming)
    pieces: list[list[Column]] = [[]]
    for _, together in groupby(filterfalse(table.is_naming, table.columns), lambda c: c[0] or c):
        columns = list(together)
        if pieces[-1] and sum(_width(table, each) for each in pieces[-1] + columns) > room:
            pieces.append([])
        pieces[-1] += columns
    return [_with_columns(table, {*naming, *piece}) for piece in pieces]


def _with_columns(table: Table, kept: Collection[Column]) -> Table:
    """Only these columns, in the table's order, and only the rows that have more than a name."""
    order = [column for column in table.columns if column in kept]
    figures = set(filterfalse(table.is_naming, order))
    rows = [
        row._replace(cells={column: row.cells.get(column, Cell("")) for column in order})
        for row in table.rows
        if any(cell.text for column, cell in row.cells.items() if column in figures)
    ]
    return replace(table, rows=rows)


def _width(table: Table, column: Column) -> float:
    """The least width of a column in characters, with its words wrapped."""
    cells = [row.cells[column] for row in table.rows if column in row.cells]
    words = [*column[1].split(), *(word for cell in cells for word in cell.text.split())]
    details = [_SMALL * len(detail) for cell in cells for detail in cell.details]
    prose = [_LONGEST_WORD for cell in cells if cell.tone == "words"]
    return _GAP + max(*(min(len(word), _LONGEST_WORD) for word in words), *details, *prose, 0)
