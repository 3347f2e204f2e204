"""An asset's metadata from users and from source files, parsed into the library's vocabulary."""

import re
import unicodedata
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.objects.labels import SPLITS, UNKNOWN, VOCABULARIES, asset_name, is_in_word
from instructmove_ros.objects.units import MASSES, parse_quantity, quantity_error

LABELS = ("category", *VOCABULARIES)

_CHOICES = {
    **{key: (*words, UNKNOWN) for key, words in VOCABULARIES.items()},
    "split": SPLITS,
    "container": ("in", "on", "no"),
    "up": ("x", "y", "z", "-x", "-y", "-z"),
}
_IN_WORDS = "\u00b7\u30fb\u05f3\u05be\u0f0b"  # Punctuation of Catalan, Japanese, Hebrew, Tibetan.
_SPELLINGS = {
    **{"grey": "gray", "gold": "golden", "clear": "transparent"},
    **{"disc": "disk", "spherical": "sphere", "cylindrical": "cylinder", "conical": "cone"},
    **{"box": "cuboid", "rectangular": "cuboid", "oval": "ellipsoid"},
    **{"wooden": "wood", "cardboard": "paper", "porcelain": "ceramic"},
    **dict.fromkeys(("steel", "aluminium", "aluminum"), "metal"),
}


@dataclass(frozen=True)
class AssetMetadata:
    """An asset's labels and import options. None means that one was not given."""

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
    def from_user(cls, texts: Mapping[str, str | None]) -> "AssetMetadata":
        """Parse what a user typed. A word outside the vocabularies is an error."""
        given = {key: text.strip() for key, text in texts.items() if text and text.strip()}
        return cls(**{key: _parse(key, text) for key, text in given.items()})

    @classmethod
    def from_source(cls, texts: Mapping[str, str | None]) -> "AssetMetadata":
        """Parse a source file's fields, keeping the first known word of each, if any."""
        known: dict[str, Any] = {}
        for key, text in texts.items():
            for word in (text or "").split(","):
                with suppress(InstructMoveError):
                    if (value := _parse(key, word)) != UNKNOWN:
                        known.setdefault(key, value)
        return cls(**known)

    def with_defaults(self, other: "AssetMetadata") -> "AssetMetadata":
        """This metadata, with its gaps filled from `other`."""
        return replace(other, **{k: v for k, v in asdict(self).items() if v is not None})


KEYS = tuple(field.name for field in fields(AssetMetadata))


def split_by_shape(triangles: Array) -> str:
    """A split drawn from the mesh's hash, so copies stay together. 13 in 17 are seen, as usual."""
    return "seen" if zlib.crc32(triangles.tobytes()) % 17 < 13 else "unseen_instance"


def _parse(key: str, text: str) -> Any:
    word = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if key in ("mass", "scale"):
        return _parse_amount(key, word)
    if key == "name":
        if not asset_name(word):
            raise InstructMoveError(f"the name {text!r} needs a Latin letter or a digit")
        return asset_name(word)
    if key == "category":
        return _parse_category(word, text)
    joiner = "_" if key == "split" else "-"
    word = _SPELLINGS.get(word, re.sub("[ _-]", joiner, word))
    return choose(key, word[:60], _CHOICES[key])


def _parse_category(word: str, text: str) -> str:
    # Spreadsheets put invisible direction marks around right-to-left text.
    visible = "".join(c for c in word if is_in_word(c) or unicodedata.category(c) != "Cf")
    noun = " ".join(visible.replace("_", " ").replace("\u2019", "'").split())
    outline = "".join("a" if is_in_word(c) or c in _IN_WORDS else c for c in noun)
    if len(noun) > 40 or not re.fullmatch(r"a[a'-]*( [a'-]+){0,3}", outline) or noun == UNKNOWN:
        raise InstructMoveError(f"{text[:60]!r} is no category; use a noun of up to four words")
    return noun


def _parse_amount(key: str, text: str) -> float:
    units, example = (MASSES.factors, "0.15 (kg) or 150 g") if key == "mass" else ({}, "0.001")
    number, unit = parse_quantity(key, text, units, example)
    if not number:
        raise quantity_error(key, text, example)
    return number * units.get(unit, 1)
