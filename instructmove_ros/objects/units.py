"""The units that sizes and masses may be typed in."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from instructmove_ros.errors import InstructMoveError


@dataclass(frozen=True)
class Units:
    """The units of one kind of quantity. `what` names the kind in messages."""

    what: str
    factors: Mapping[str, float]
    """The factor to SI, for every spelling."""
    usual: tuple[str, ...]
    """What a bare number might be in."""
    heading: str
    cell: str
    """Examples of a heading and a cell that name a unit."""

    def parse(self, key: str, text: str, assumed: str) -> float:
        """Parse a quantity to SI, rounded so that every unit gives the same number."""
        number, unit = parse_quantity(key.replace("_", " "), text, self.factors, self.cell)
        return round(number * self.factors[unit or assumed], 6)


def _metric(short: str, prefix: str, factor: float) -> dict[str, float]:
    endings = ("metre", "metres", "meter", "meters")
    return dict.fromkeys((short, *(prefix + ending for ending in endings)), factor)


SIZES = Units(
    "sizes",
    _metric("mm", "milli", 0.001)
    | _metric("cm", "centi", 0.01)
    | _metric("m", "", 1)
    | dict.fromkeys(("in", "inch", "inches", '"'), 0.0254),
    ("mm", "cm", "inches", "m"),
    "Length (cm)",
    "65 mm",
)
MASSES = Units(
    "masses",
    dict.fromkeys(("g", "gram", "grams"), 0.001)
    | dict.fromkeys(("kg", "kilogram", "kilograms"), 1)
    | dict.fromkeys(("lb", "lbs"), 0.45359237)
    | {"oz": 0.45359237 / 16},
    ("g", "kg"),
    "Mass (g)",
    "150 g",
)


def parse_quantity(key: str, text: str, units: Collection[str], example: str) -> tuple[float, str]:
    """A number with a decimal point or comma, and its unit: one of `units`, or empty."""
    normalized = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    match = re.fullmatch(r"\+?(\d*[.,]?\d+(?:e[-+]?\d{1,2})?) ?(\D*)", normalized)
    if not match or len(normalized) > 40 or match[2] not in ("", *units):
        raise quantity_error(key, text, example)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
        raise InstructMoveError(
            f"the {key} {text!r} is ambiguous; write {match[1].replace(',', '.')} "
            f"or {match[1].replace(',', '')}"
        )
    return float(match[1].replace(",", ".")), match[2]


def quantity_error(key: str, text: str, example: str) -> InstructMoveError:
    return InstructMoveError(f"{text[:60]!r} is no {key}; use a positive number such as {example}")
