"""Which colours, shapes and materials an instruction may name, and which look too alike."""

from itertools import combinations
from typing import TYPE_CHECKING

from instructmove_ros.objects.labels import UNKNOWN, VOCABULARIES, Labels

if TYPE_CHECKING:
    from instructmove_ros.tasks.spec import SceneObject

ATTRIBUTES = ("color", "shape", "material")

_VAGUE = (UNKNOWN, "flat", "elongated", "irregular", "L-shape", "T-shape", "organic")
# Paint hides these materials, so they are visible only in these colours.
_BARE = {"metal": ("silver", "golden", "gray"), "wood": ("brown", "beige")}

_ALIKE = (
    *("red orange", "red pink", "red brown", "pink purple", "purple blue", "black gray"),
    *("orange yellow golden", "orange brown golden", "yellow golden beige", "brown beige"),
    *("white silver gray transparent", "white beige"),
    *("sphere hemisphere ellipsoid disk", "disk ring", "disk cylinder", "disk cone", "cube cuboid"),
    "plastic ceramic glass paper rubber silicone",  # To a camera, all are smooth and coloured.
    *("stone ceramic", "wood wicker", "leather rubber", "fabric wicker"),
)
_CONFUSABLE = {frozenset(pair) for group in _ALIKE for pair in combinations(group.split(), 2)}


def visible_value(item: "Labels | SceneObject", attribute: str) -> str | None:
    """The attribute's value, if a person could tell it by looking."""
    value: str = getattr(item, attribute)
    hidden = attribute == "material" and item.color not in _BARE.get(value, (item.color,))
    # "The orange orange" and "the plastic rubber stamp" would be riddles.
    in_noun = any(word in VOCABULARIES[attribute] for word in item.category.split())
    return None if value in _VAGUE or hidden or in_noun else value


def is_confusable(value: str, named: str) -> bool:
    """Whether a person might take an object with this value to be the one named."""
    return value in (named, UNKNOWN) or frozenset((value, named)) in _CONFUSABLE


def cue(item: "Labels | SceneObject", attribute: str) -> str | None:
    """The attribute's value, if sharing it makes two objects alike."""
    value: str = getattr(item, attribute)
    return None if value in (UNKNOWN, "irregular") else value
