"""Formats each kind of value as a table's cell."""

from collections.abc import Mapping

from instructmove_ros.evaluation.report.table_formats import Cell, Column, Number
from instructmove_ros.evaluation.summary import Rate, percent

_DASH = "\N{EN DASH}"

Cells = Mapping[str, Cell | str]


def under(span: str, cells: Cells) -> dict[Column, Cell]:
    """Puts cells under a heading that spans their columns, or under none if it is empty."""
    return {(span, k): Cell(v) if isinstance(v, str) else v for k, v in cells.items()}


def rate(value: Rate | None, link: str = "") -> Cell:
    if not value or not value.trials:
        return Cell(_DASH, numbers={"count": None}, tone="dim")
    low, high = value.interval
    numbers: dict[str, Number] = {"count": value.count, "trials": value.trials}
    numbers |= {"unknown": value.unknown, "rate": value.share, "low": low, "high": high}
    details = [f"{percent(value.share)}, {low * 100:.0f}{_DASH}{high * 100:.0f}"]
    details += [f"{value.unknown} unknown"] if value.unknown else []
    return Cell(f"{value.count}/{value.trials}", tuple(details), numbers, link)


def share(count: int, of: int, link: str) -> Cell:
    """A count with its percentage. A zero is dimmed, and has no link."""
    numbers: dict[str, Number] = {"": count, "rate": count / of if of else None}
    if not count:
        return Cell("0", numbers=numbers, tone="dim")
    return Cell(f"{count} ({percent(count / of)})", (), numbers, link)


def number(value: Number, form: str = "", link: str = "") -> Cell:
    if value is None:
        return Cell(_DASH, numbers={"": None}, tone="dim")
    return Cell(_signed(value, form), numbers={"": value}, link=link)


def fraction(value: float, link: str = "") -> Cell:
    return Cell(percent(value), numbers={"": value}, link=link)


def estimate(value: float | None, interval: tuple[float, float] | None, form: str) -> Cell:
    if value is None or interval is None:
        return number(value, form)
    low, high = interval
    details = (f"{_signed(low, form)} to {_signed(high, form)}",)
    return Cell(_signed(value, form), details, {"": value, "low": low, "high": high})


def p_value(p: float) -> Cell:
    text = "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"
    return Cell(text, numbers={"": p})


def _signed(value: float, form: str) -> str:
    """Formats with a true minus sign. A half rounds away from zero, as in the published tables."""
    return format(value * (1 + 1e-12) if form else value, form).replace("-", "\N{MINUS SIGN}")
