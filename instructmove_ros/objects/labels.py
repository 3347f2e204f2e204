"""An object's labels, and their vocabularies, which are the InstructMove benchmark's."""

import re
import unicodedata
from dataclasses import KW_ONLY, dataclass

SPLITS = ("seen", "unseen_instance", "unseen_category")
UNKNOWN = "unknown"
"""A label that an imported asset lacks. No instruction rests on it."""

COLORS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"),
    *("black", "white", "gray", "silver", "golden", "beige", "transparent"),
)
SHAPES = (
    *("sphere", "hemisphere", "ellipsoid", "cylinder", "cone", "cube", "cuboid", "disk", "ring"),
    *("L-shape", "T-shape", "flat", "elongated", "irregular"),
)
MATERIALS = (
    *("plastic", "metal", "wood", "ceramic", "glass", "fabric", "rubber", "paper", "silicone"),
    *("leather", "stone", "organic", "wicker"),
)
VOCABULARIES = {"color": COLORS, "shape": SHAPES, "material": MATERIALS}

_FRICTION = {"metal": 0.7, "glass": 0.7, "ceramic": 0.75, "rubber": 1.0, "fabric": 0.95}


@dataclass(frozen=True)
class Noun:
    """A category's name and synonyms, and whether it is a container."""

    name: str
    domain: str
    preposition: str | None = None
    """Set for containers: whether things go "in" or "on" them."""
    resembles: tuple[str, ...] = ()
    """Other categories whose names a person might use for it."""
    synonyms: tuple[str, ...] = ()
    unseen_synonyms: tuple[str, ...] = ()
    """Held out: only the unseen wordings use them."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.synonyms, *self.unseen_synonyms


@dataclass(frozen=True, eq=False)
class Labels:
    """What is known of an asset without building it."""

    name: str
    category: str
    """The noun that instructions use, such as "apple" or "tennis ball"."""
    split: str
    color: str
    shape: str
    material: str
    _: KW_ONLY
    folder: str | None = None
    """The library that an imported asset is in. For a lab's own object, its twin's recipe."""
    captions: tuple[str, ...] = ()
    """The descriptions that it was imported with. Without them, they are made from its labels."""
    unseen_captions: tuple[str, ...] = ()
    fingerprint: str = ""
    """A hash of the files that it was imported from."""


def friction_of(material: str) -> float:
    return _FRICTION.get(material, 0.85)


def asset_name(text: str) -> str:
    """The text in ASCII snake case. It is empty if the text has no Latin letter or digit."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall("[a-z0-9]+", plain.lower()))[:100]


def object_name(text: str) -> str:
    """The id of a lab's own object, in snake case. Letters that are not Latin stay as they are."""
    word = unicodedata.normalize("NFKC", text).lower()
    if scripts_of(word) <= {"LATIN"}:
        return asset_name(word)
    return "_".join("".join(c if is_in_word(c) else " " for c in word).split())[:100]


def scripts_of(text: str) -> set[str]:
    """The scripts of a text's letters, such as LATIN. Those of Japanese all count as CJK."""
    names = (unicodedata.name(c, "") for c in unicodedata.normalize("NFKC", text) if c.isalpha())
    scripts = {re.split("[ -]", name)[0] for name in names} - {"MODIFIER"}
    return {"CJK" if s in ("HIRAGANA", "KATAKANA", "IDEOGRAPHIC") else s for s in scripts}


def is_in_word(character: str) -> bool:
    """Whether it is a letter or a digit, or a mark or a joiner, as in Hindi, Thai and Persian."""
    return unicodedata.category(character)[0] in "LMN" or character in "\u200c\u200d"
