"""The units that an inventory may be typed in."""

from collections.abc import Mapping
from dataclasses import dataclass

from instructmove_ros.objects.importing.given import quantity


@dataclass(frozen=True)
class Units:
    what: str
    """What they measure, for messages."""
    factors: Mapping[str, float]
    """To SI, by every spelling."""
    usual: tuple[str, ...]
    """What a bare number might be in."""
    heading: str
    cell: str
    """Examples that name a unit."""

    def read(self, key: str, text: str, assumed: str) -> float:
        """In SI, rounded so that every unit gives the same number."""
        number, unit = quantity(key.replace("_", " "), text, self.factors, self.cell)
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
