"""What users and sources say of an asset, in the library's words."""

import re
import unicodedata
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.objects.labels import SPLITS, UNKNOWN, VOCABULARIES, asset_name
from instructmove_ros.objects.units import MASSES, no_amount, quantity

LABELS = ("category", *VOCABULARIES)

_CHOICES = {
    **{key: (*words, UNKNOWN) for key, words in VOCABULARIES.items()},
    "split": SPLITS,
    "container": ("in", "on", "no"),
    "up": ("x", "y", "z", "-x", "-y", "-z"),
}
_SPELLINGS = {
    **{"grey": "gray", "gold": "golden", "clear": "transparent"},
    **{"disc": "disk", "spherical": "sphere", "cylindrical": "cylinder", "conical": "cone"},
    **{"box": "cuboid", "rectangular": "cuboid", "oval": "ellipsoid"},
    **{"wooden": "wood", "cardboard": "paper", "porcelain": "ceramic"},
    **dict.fromkeys(("steel", "aluminium", "aluminum"), "metal"),
}


@dataclass(frozen=True)
class AssetMetadata:
    """None stands for what was not said."""

    name: str | None = None
    category: str | None = None
    color: str | None = None
    shape: str | None = None
    material: str | None = None
    split: str | None = None
    container: str | None = None
    """One of "in", "on" and "no"."""
    mass: float | None = None
    scale: float | None = None
    up: str | None = None

    @classmethod
    def typed(cls, texts: Mapping[str, str | None]) -> "AssetMetadata":
        """A word outside the vocabularies is an error."""
        said = {key: text.strip() for key, text in texts.items() if text and text.strip()}
        return cls(**{key: _parse(key, text) for key, text in said.items()})

    @classmethod
    def found(cls, texts: Mapping[str, str | None]) -> "AssetMetadata":
        """A word outside the vocabularies is dropped. Of a list, the first known word is kept."""
        known: dict[str, Any] = {}
        for key, text in texts.items():
            for word in (text or "").split(","):
                try:
                    if (value := _parse(key, word)) != UNKNOWN:
                        known.setdefault(key, value)
                except InstructMoveError:
                    continue
        return cls(**known)

    def over(self, other: "AssetMetadata") -> "AssetMetadata":
        """With gaps filled from `other`."""
        return replace(other, **{k: v for k, v in asdict(self).items() if v is not None})


KEYS = tuple(field.name for field in fields(AssetMetadata))


def split_by_shape(triangles: Array) -> str:
    """13 in 17 are seen, as in the built-in library. Copies of a mesh stay together."""
    return "seen" if zlib.crc32(triangles.tobytes()) % 17 < 13 else "unseen_instance"


def _parse(key: str, text: str) -> Any:
    word = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if key in ("mass", "scale"):
        return _amount(key, word)
    if key == "name":
        if not asset_name(word):
            raise InstructMoveError(f"the name {text!r} needs a Latin letter or a digit")
        return asset_name(word)
    if key == "category":
        noun = " ".join(word.replace("_", " ").split())
        if len(noun) > 40 or not re.fullmatch(r"\w[\w'-]*( [\w'-]+){0,3}", noun) or noun == UNKNOWN:
            raise InstructMoveError(f"{text[:60]!r} is no category; use a noun of up to four words")
        return noun
    joiner = "_" if key == "split" else "-"
    word = _SPELLINGS.get(word, re.sub("[ _-]", joiner, word))
    return choose(key, word[:60], _CHOICES[key])


def _amount(key: str, text: str) -> float:
    units, example = (MASSES.factors, "0.15 (kg) or 150 g") if key == "mass" else ({}, "0.001")
    number, unit = quantity(key, text, units, example)
    if not number:
        raise no_amount(key, text, example)
    return number * units.get(unit, 1)
