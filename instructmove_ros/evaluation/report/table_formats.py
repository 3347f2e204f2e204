"""A table, and its forms as CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

Column = tuple[str, str]
"""The heading that spans it, or "", and its own."""
Number = int | float | None

# Some locales' Excel splits at semicolons, and some take the full-width signs too.
_FORMULA = re.compile(r"^(?=[\t\r\n])|(?:^|(?<=[;\r\n]))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=/)|(?<=www)\.")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would take them as its own.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\texttt{\char18}",
    '"': r"\texttt{\char34}",
    "-": "-{}",
    "\N{EN DASH}": "--",
    "\N{MINUS SIGN}": "$-$",
}
_NOT_FOR_LATEX = re.compile(r"--+|[^-A-Za-z0-9 !'()+,./:;=?@À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")
"""All but what pdfLaTeX sets as it is, with no package."""
_LATEX_LINE = 50  # Characters, past which a cell is wrapped.
_LATEX_HEIGHT = 36  # As many lines as fit a page, with a long caption.


@dataclass(frozen=True)
class Cell:
    """One cell of a table, with its link on the page and its CSS class (`tone`)."""

    text: str
    details: tuple[str, ...] = ()
    """Shown after the text, in smaller type."""
    numbers: dict[str, Number] = field(default_factory=dict)
    """What a spreadsheet gets instead, by the ending of each column's name."""
    link: str = ""
    tone: str = ""

    @property
    def has_value(self) -> bool:
        return (
            any(n is not None for n in self.numbers.values()) if self.numbers else bool(self.text)
        )

    def __str__(self) -> str:
        return f"{self.text} ({', '.join(self.details)})" if self.details else self.text


_BLANK = Cell("")


class TableRow(NamedTuple):
    """One row. A band is a run of rows that share their conditions."""

    band: str
    """Its conditions in words, said once above all the rows that have them."""
    conditions: dict[str, str]
    """The same for a spreadsheet, in full."""
    cells: dict[Column, Cell]


@dataclass(frozen=True)
class Table:
    """One table of the report. `name` is its CSV file's."""

    name: str
    title: str
    note: str
    rows: list[TableRow]
    naming: tuple[str, ...] = ("policy", "task")
    """The headings of the columns that say which row it is."""

    @cached_property
    def columns(self) -> list[Column]:
        """All rows' columns, with those under one heading kept together."""
        found = list(dict.fromkeys(column for row in self.rows for column in row.cells))
        return sorted(found, key=lambda column: column[0])

    def is_naming(self, column: Column) -> bool:
        return not column[0] and column[1] in self.naming

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each spanning heading with its number of columns. Empty if there are none."""
        spans = [(span, len([*under])) for span, under in groupby(c[0] for c in self.columns)]
        return spans if any(span for span, _ in spans) else []

    def lines(self, rows: Sequence[TableRow] | None = None) -> Iterator[str | list[Cell]]:
        """Each row's cells, and each band's words where it begins."""
        for band, under in groupby(rows or self.rows, lambda row: row.band):
            if band:
                yield band[0].upper() + band[1:]
            yield from ([row.cells.get(column, _BLANK) for column in self.columns] for row in under)


def as_csv(table: Table, notices: str) -> str:
    """The table as CSV. Numbers get columns of their own, since Excel reads 3/12 as a date."""
    endings: dict[Column, dict[str, None]] = {column: {} for column in table.columns}
    for row in table.rows:
        for column, cell in row.cells.items():
            endings[column] |= dict.fromkeys(cell.numbers)
    fields = [(column, ending) for column, each in endings.items() for ending in each or [""]]
    names = [" ".join(filter(None, (*column, ending))) for column, ending in fields]
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # Without it Excel does not expect UTF-8.
    writer = csv.writer(text)
    writer.writerow(map(_for_spreadsheet, [*table.rows[0].conditions, *names, "notices"]))
    for row in table.rows:
        cells = ((row.cells.get(column, _BLANK), ending) for column, ending in fields)
        values = [c.numbers.get(ending) if c.numbers or ending else str(c) for c, ending in cells]
        writer.writerow(map(_for_spreadsheet, [*row.conditions.values(), *values, notices]))
    return text.getvalue()


def _for_spreadsheet(value: str | Number) -> str | Number:
    """Puts an apostrophe before what would be read as a formula, and rounds a float."""
    if isinstance(value, str):
        return _FORMULA.sub("'", value)
    return f"{value:.6g}" if isinstance(value, float) else value


def as_markdown(table: Table, context: str) -> str:
    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    lines = [f"## {table.title}", "", _markdown(f"{table.note} {context}"), ""]
    lines.append(line(_markdown(": ".join(filter(None, column))) for column in table.columns))
    lines.append(line("---" for _ in table.columns))
    for each in table.lines():
        if isinstance(each, str):
            lines.append(line([f"**{_markdown(each)}**", *("" for _ in table.columns[1:])]))
        else:
            lines.append(line(_markdown(str(cell)) for cell in each))
    return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def as_latex(table: Table, context: str) -> str:
    """The table as floats of a page each at most. They need graphicx, to shrink wide ones."""
    width = len(table.columns)

    def line(each: str | list[Cell]) -> str:
        if isinstance(each, str):
            return rf"\multicolumn{{{width}}}{{l}}{{\textit{{{_latex(each)}}}}} \\"
        return " & ".join(map(_latex_cell, each)) + r" \\"

    spans = " & ".join(rf"\multicolumn{{{n}}}{{l}}{{{_latex(span)}}}" for span, n in table.spans)
    floats: list[str] = []
    for rows in _pages(table.rows):
        rest = f", continued. {context}" if floats else f". {table.note} {context}"
        lines = [
            r"\begin{table}[!ht]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(table.title + rest)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * width}}}\hline",
            *([rf"{spans} \\"] if spans else []),
            line([Cell(name) for _, name in table.columns]) + r"\hline",
            *map(line, table.lines(rows)),
            r"\hline\end{tabular}}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "\\clearpage\n".join(floats)


def _pages(rows: Iterable[TableRow]) -> list[list[TableRow]]:
    pages: dict[int, list[TableRow]] = defaultdict(list)
    height = 0
    for row in rows:
        pages[height // _LATEX_HEIGHT].append(row)
        height += 1 + max(len(c.details) + len(c.text) // _LATEX_LINE for c in row.cells.values())
    return list(pages.values())


def _latex_cell(cell: Cell) -> str:
    if len(cell.text) > _LATEX_LINE:
        return rf"\parbox[t]{{20em}}{{\raggedright {_latex(cell.text)}\strut}}"
    below = "".join(rf"\\{{\scriptsize {_latex(detail)}}}" for detail in cell.details)
    text = _latex(cell.text)
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{text}{below}\end{{tabular}}" if below else text


def _latex(text: str) -> str:
    def spelled(found: re.Match[str]) -> str:
        return "".join(_LATEX.get(each) or f"{{[U+{ord(each):04X}]}}" for each in found[0])

    return _NOT_FOR_LATEX.sub(spelled, " ".join(text.split()))
