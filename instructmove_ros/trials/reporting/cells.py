"""How each kind of value reads in a table."""

from collections.abc import Mapping

from instructmove_ros.trials.reporting.formats import Cell, Number, Row
from instructmove_ros.trials.summary import Rate

NONE = "\N{EN DASH}"


def row(cells: Mapping[str, Cell | str], span: str = "") -> Row:
    return {(span, k): Cell(v) if isinstance(v, str) else v for k, v in cells.items()}


def rate(value: Rate | None, link: str = "") -> Cell:
    if not value or not value.trials:
        return number(None)
    low, high = value.interval
    numbers: dict[str, Number] = {"count": value.count, "trials": value.trials}
    numbers |= {"unknown": value.unknown, "rate": value.share, "low": low, "high": high}
    detail = f"{percent(value.share)}, {low * 100:.0f}{NONE}{high * 100:.0f}"
    detail += f", {value.unknown} unknown" * bool(value.unknown)
    return Cell(f"{value.count}/{value.trials}", detail, numbers, link)


def share(count: int, of: int, link: str) -> Cell:
    """A count that is usually zero, and then leads nowhere."""
    numbers: dict[str, Number] = {"": count, "rate": count / of if of else None}
    if not count:
        return Cell("0", numbers=numbers, tone="dim")
    return Cell(str(count), percent(count / of), numbers, link)


def number(value: Number, form: str = "", link: str = "") -> Cell:
    if value is None:
        return Cell(NONE, numbers={"": None}, tone="dim")
    return Cell(_signed(value, form), numbers={"": value}, link=link)


def estimate(value: float | None, interval: tuple[float, float] | None, form: str) -> Cell:
    if value is None or interval is None:
        return number(value, form)
    low, high = interval
    detail = f"{_signed(low, form)} to {_signed(high, form)}"
    return Cell(_signed(value, form), detail, {"": value, "low": low, "high": high})


def p_value(p: float) -> Cell:
    text = "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"
    return Cell(text, numbers={"": p})


def percent(value: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return ">99%" if 0.995 <= value < 1 else "<1%" if 0 < value <= 0.005 else f"{value:.0%}"


def _signed(value: float, form: str) -> str:
    return format(value, form).replace("-", "\N{MINUS SIGN}")
