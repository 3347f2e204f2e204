"""Finds what in the built-in library is closest to a lab's own object."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.catalog import CATALOG, instances
from instructmove_ros.objects.inventory.twins import PLAIN, Twin
from instructmove_ros.objects.labels import Labels, Noun, asset_name
from instructmove_ros.objects.model import build

# The built-in nouns, by every name that they go by. A noun's own name wins over a synonym.
_NOUNS = {name: entry.noun for entry in CATALOG.values() for name in entry.noun.names}
_NOUNS |= {name: entry.noun for name, entry in CATALOG.items()}

ANY_SPLIT = "@any-split"
"""After an inventory's name, it lets a twin be an asset of any split."""

_MAX_CANDIDATES = 4  # Each instance has to be built to be measured.
_MAX_STRETCH = np.log(3)
_ROUND, _OVAL = 1.1, 1.5  # Length over width.
_RECOLOR_COST = np.log(1.3)  # The stretch that is as bad as having to repaint.
_OUTLINES = {
    **dict.fromkeys(("sphere", "hemisphere", "ellipsoid"), "ball"),
    **dict.fromkeys(("cube", "cuboid"), "box"),
    **dict.fromkeys(("cylinder", "disk"), "drum"),
    "cone": "cone",
    "ring": "ring",
}
"""Stretching turns a shape into those of the same outline. Vaguer shapes suit any."""


def default_preposition(category: str) -> str | None:
    """A built-in container's "in" or "on". Only a whole name counts: a cereal box is no box."""
    return _NOUNS[category].preposition if category in _NOUNS else None


def is_held_out(category: str) -> bool:
    """Whether the built-in library keeps the whole category for testing."""
    return category in _NOUNS and CATALOG[_NOUNS[category].name].held_out


def link_nouns(nouns: Mapping[str, Noun]) -> dict[str, Noun]:
    """A lab's nouns, with the built-in library's synonyms and resemblances added."""
    built_in = {name: found for name, noun in nouns.items() if (found := _built_in_noun(noun))}
    result = dict(nouns)
    for name, own in built_in.items():
        alike = {own.name, *own.resembles}
        alike |= {other for other, theirs in built_in.items() if theirs.name in alike}
        noun = replace(nouns[name], resembles=tuple(sorted(alike - {name})))
        if own.name == name:
            unseen = tuple(word for word in own.unseen_synonyms if word not in noun.synonyms)
            noun = replace(noun, synonyms=noun.synonyms or own.synonyms, unseen_synonyms=unseen)
        result[name] = noun
    return result


def match_twin(twin: Twin, asked: str | None, *, held_out: bool | None) -> Twin:
    """The twin with `like` chosen. `asked` is the user's: an asset, a category or `PLAIN`.

    The asset is `held_out` if the object is, and only then. None lets it be either.
    """
    if asked:
        options = _instances_named(twin, asked)
    else:
        noun = _built_in_noun(Noun(twin.category, "", twin.container))
        options = [one for one in _instances_of(noun) if twin.container or _same_outline(twin, one)]
    like = _closest(twin, options, asked)
    if held_out is not None and crosses_splits(like, held_out=held_out):
        options = [one for one in options if not crosses_splits(one.name, held_out=held_out)]
        if asked and not options:
            own, other = ("held out", "for training") if held_out else ("seen", "held out")
            raise InstructMoveError(
                f"this object is {own}, and its twin {asked!r} is {other}; leave twin empty, "
                f"write {PLAIN}, or choose an asset that is {own} in `objects list --json`; "
                f"to allow it, put {ANY_SPLIT} after the inventory's name"
            )
        like = _closest(twin, options, asked)
    return twin.model_copy(update={"like": like})


def crosses_splits(like: str, *, held_out: bool) -> bool:
    """Whether this asset would show a policy in training what it is tested on."""
    return like != PLAIN and (instances()[like].split != "seen") != held_out


def _closest(twin: Twin, options: list[Labels], asked: str | None) -> str:
    for key in ("shape", "material"):
        options = [one for one in options if getattr(one, key) == getattr(twin, key)] or options
    options = sorted(options, key=lambda one: one.color != twin.color)[:_MAX_CANDIDATES]
    costs = {
        one.name: _stretch(twin, one) + (0 if one.color == twin.color else _RECOLOR_COST)
        for one in options
        if _has_the_depth(twin, one) and (asked or twin.container or _is_posed_alike(twin, one))
    }
    if asked and options and not costs:
        raise InstructMoveError(
            f"the twin {asked!r} cannot have this inner depth; choose another, or {PLAIN}"
        )
    return min(costs, key=costs.__getitem__, default=PLAIN)


def _built_in_noun(noun: Noun) -> Noun | None:
    """The built-in category in the same role that the noun names, or that its last words do."""
    words = noun.name.split()
    for start in range(len(words)):
        ending = " ".join(words[start:])
        found = _NOUNS.get(ending) or _NOUNS.get(ending.removesuffix("s"))
        if found and bool(found.preposition) == bool(noun.preposition):
            return found
    return None


def _instances_of(noun: Noun | None) -> list[Labels]:
    return [one for one in instances().values() if noun and one.category == noun.name]


def _instances_named(twin: Twin, asked: str) -> list[Labels]:
    name = asset_name(asked)
    if name == PLAIN:
        return []
    noun = _NOUNS.get(name.replace("_", " "))
    options = [instances()[name]] if name in instances() else _instances_of(noun)
    if not options:
        raise InstructMoveError(
            f"unknown twin {asked!r}; use {PLAIN}, or a category or asset that `objects list` shows"
        )
    if bool(default_preposition(options[0].category)) != bool(twin.container):
        raise InstructMoveError(
            f"only one of this object and its twin {asked!r} is a container; "
            "choose another twin, or fill in container"
        )
    return options


def _same_outline(twin: Twin, instance: Labels) -> bool:
    return len({_OUTLINES.get(twin.shape), _OUTLINES.get(instance.shape)} - {None}) < 2


def _has_the_depth(twin: Twin, instance: Labels) -> bool:
    """Whether both are hollow or both flat, since stretching cannot turn one into the other."""
    return twin.inner_depth is None or bool(twin.inner_depth) == _measure(instance)[1]


def _is_posed_alike(twin: Twin, instance: Labels) -> bool:
    """Whether both rest the same way: a standing can is no twin of one on its side."""
    length, width, _ = _measure(instance)[0]
    squashed = length < _ROUND * width and twin.length > _OVAL * twin.width
    return not squashed and _stretch(twin, instance) < _MAX_STRETCH


def _stretch(twin: Twin, instance: Labels) -> float:
    """How far the proportions differ, as a log ratio. It is 0 for the same proportions."""
    return float(np.ptp(np.log(twin.size / _measure(instance)[0])).round(6))


@cache
def _measure(instance: Labels) -> tuple[Array, bool]:
    """The instance's size in metres, and whether it is hollow."""
    asset = build(CATALOG[instance.category], instance)
    return asset.size, bool(asset.cavity and asset.cavity.rim_z > asset.cavity.floor_z)
