"""A table, and its forms as CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import groupby

Column = tuple[str, str]
"""The heading that spans it, or "", and its own."""
Number = int | float | None

_FORMULA = re.compile(r"^(?=\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n])")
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
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\N{EN DASH}": "--",
    "\N{MINUS SIGN}": "$-$",
}
_LATEX_LETTERS = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")
"""What pdfLaTeX sets with no package."""
_LATEX_ROWS = 40  # As many as fit a page.


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Said after the text, in smaller type."""
    numbers: dict[str, Number] = field(default_factory=dict)
    """What a spreadsheet gets instead, by the ending of each column's name."""
    link: str = ""
    tone: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


Row = dict[Column, Cell]
BLANK = Cell("")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    rows: list[Row]

    def columns(self, hidden: Collection[str] = ()) -> list[Column]:
        """Those under one heading are kept together, though rows may lack some."""
        found = list(dict.fromkeys(column for row in self.rows for column in row))
        spans = list(dict.fromkeys(span for span, _ in found))
        shown = (column for column in found if column[0] or column[1] not in hidden)
        return sorted(shown, key=lambda column: spans.index(column[0]))


def spans_of(columns: Iterable[Column]) -> list[tuple[str, int]]:
    """Empty if no heading spans any."""
    spans = [(span, len(list(under))) for span, under in groupby(span for span, _ in columns)]
    return spans if any(span for span, _ in spans) else []


def as_csv(table: Table) -> str:
    """Numbers get columns of their own, since Excel reads 3/12 as a date."""
    endings: dict[Column, dict[str, None]] = {column: {} for column in table.columns()}
    for row in table.rows:
        for column, cell in row.items():
            endings[column] |= dict.fromkeys(cell.numbers)
    fields = [(column, ending) for column, each in endings.items() for ending in each or [""]]
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # Without it Excel does not expect UTF-8.
    # Quoted, so that where Excel splits at semicolons, it cannot find a formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_inert(" ".join(filter(None, (*column, end)))) for column, end in fields)
    for row in table.rows:
        writer.writerow(_field(row.get(column, BLANK), ending) for column, ending in fields)
    return text.getvalue()


def _field(cell: Cell, ending: str) -> str | Number:
    if cell.numbers or ending:
        number = cell.numbers.get(ending)
        return float(f"{number:.6g}") if isinstance(number, float) else number
    return _inert(str(cell))


def _inert(text: str) -> str:
    """A spreadsheet takes what begins with an apostrophe as text."""
    return re.sub(r";(?=\s*[-=+@])", ";'", _FORMULA.sub("'", text))


def as_markdown(table: Table, hidden: Collection[str], context: str) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))

    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, texts))} |"

    columns = table.columns(hidden)
    lines = [f"## {escaped(table.title)}", "", escaped(f"{table.note} {context}"), ""]
    lines += [
        line(": ".join(filter(None, column)) for column in columns),
        line(["---"] * len(columns)),
    ]
    lines += [line(str(row.get(column, BLANK)) for column in columns) for row in table.rows]
    return "\n".join(lines) + "\n"


def as_latex(table: Table, hidden: Collection[str], context: str) -> str:
    """Floats of a page each at most. They need graphicx, to shrink what is too wide."""
    columns = table.columns(hidden)
    spans = [rf"\multicolumn{{{n}}}{{c}}{{{_latex(span)}}}" for span, n in spans_of(columns)]
    head = [cells for cells in (spans, [_latex(name) for _, name in columns]) if cells]
    floats = []
    for start in range(0, len(table.rows), _LATEX_ROWS):
        rows = table.rows[start : start + _LATEX_ROWS]
        body = [[_latex_cell(row.get(column, BLANK)) for column in columns] for row in rows]
        caption = f"{table.title}{', continued.' if start else f'. {table.note} {context}'}"
        lines = [
            r"\begin{table}[!ht]\centering\small",
            rf"\caption{{{_latex(caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(columns)}}}\hline",
            *(" & ".join(cells) + r" \\" for cells in head),
            r"\hline",
            *(" & ".join(cells) + r" \\" for cells in body),
            r"\hline\end{tabular}}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "\\clearpage\n".join(floats)


def _latex_cell(cell: Cell) -> str:
    return _latex(cell.text) + (rf" {{\scriptsize({_latex(cell.detail)})}}" if cell.detail else "")


def _latex(text: str) -> str:
    def spelled(character: str) -> str:
        plain = character if _LATEX_LETTERS.match(character) else f"{{[U+{ord(character):04X}]}}"
        return _LATEX.get(character, plain)

    # Two hyphens would be set as a dash.
    return "".join(map(spelled, " ".join(text.split()).replace("--", "-\0-"))).replace(
        "{[U+0000]}", "{}"
    )
