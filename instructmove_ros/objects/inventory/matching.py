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

_NOUNS = {name: entry.noun for entry in CATALOG.values() for name in entry.noun.names} | {
    name: entry.noun for name, entry in CATALOG.items()
}
"""By every name that they go by."""

ANY_SPLIT = "@any-split"
"""After an inventory's name, it lets a twin be an asset of any split."""

_TRIED = 4  # Each instance has to be built to be measured.
_MOST_STRETCH = np.log(3)
_ROUND, _OVAL = 1.1, 1.5  # Length over width.
_REPAINTING = np.log(1.3)  # The stretch that is as bad as having to repaint.
_OUTLINES = {
    **dict.fromkeys(("sphere", "hemisphere", "ellipsoid"), "ball"),
    **dict.fromkeys(("cube", "cuboid"), "box"),
    **dict.fromkeys(("cylinder", "disk"), "drum"),
    "cone": "cone",
    "ring": "ring",
}
"""Stretching turns a shape into those of the same outline. Vaguer shapes suit any."""


def usual_role(category: str) -> str | None:
    """Only a whole name counts: a cereal box is not one to put things in."""
    return _NOUNS[category].preposition if category in _NOUNS else None


def is_held_out(category: str) -> bool:
    """Whether the built-in library keeps the whole category for testing."""
    return category in _NOUNS and CATALOG[_NOUNS[category].name].held_out


def related(nouns: Mapping[str, Noun]) -> dict[str, Noun]:
    """A lab's nouns, with the library's other names for them and its knowledge of what is alike."""
    kin = {name: found for name, noun in nouns.items() if (found := _kin(noun))}
    result = dict(nouns)
    for name, own in kin.items():
        alike = {own.name, *own.resembles}
        alike |= {other for other, theirs in kin.items() if theirs.name in alike}
        noun = replace(nouns[name], resembles=tuple(sorted(alike - {name})))
        if own.name == name:
            unseen = tuple(word for word in own.unseen_synonyms if word not in noun.synonyms)
            noun = replace(noun, synonyms=noun.synonyms or own.synonyms, unseen_synonyms=unseen)
        result[name] = noun
    return result


def matched(twin: Twin, wish: str | None, *, held_out: bool | None) -> Twin:
    """With `like` chosen. `wish` is the user's choice: an asset, a category or `PLAIN`.

    The asset is `held_out` if the object is, and only then. None lets it be either.
    """
    if wish:
        options = _wished(twin, wish)
    else:
        kin = _kin(Noun(twin.category, "", twin.container))
        options = [one for one in _instances_of(kin) if twin.container or _could_be(twin, one)]
    like = _closest(twin, options, wish)
    if held_out is not None and crosses_splits(like, held_out=held_out):
        options = [one for one in options if not crosses_splits(one.name, held_out=held_out)]
        if wish and not options:
            own, other = ("held out", "for training") if held_out else ("seen", "held out")
            raise InstructMoveError(
                f"this object is {own}, and its twin {wish!r} is {other}; leave twin empty, "
                f"write {PLAIN}, or choose an asset that is {own} in `objects list --json`; "
                f"to allow it, put {ANY_SPLIT} after the inventory's name"
            )
        like = _closest(twin, options, wish)
    return twin.model_copy(update={"like": like})


def crosses_splits(like: str, *, held_out: bool) -> bool:
    """Whether this asset would show a policy in training what it is tested on."""
    return like != PLAIN and (instances()[like].split != "seen") != held_out


def _closest(twin: Twin, options: list[Labels], wish: str | None) -> str:
    for key in ("shape", "material"):
        options = [one for one in options if getattr(one, key) == getattr(twin, key)] or options
    options = sorted(options, key=lambda one: one.color != twin.color)[:_TRIED]
    costs = {
        one.name: _stretch(twin, one) + _REPAINTING * (one.color != twin.color)
        for one in options
        if _has_the_depth(twin, one) and (wish or twin.container or _is_posed_alike(twin, one))
    }
    if wish and options and not costs:
        raise InstructMoveError(
            f"the twin {wish!r} cannot have this inner depth; choose another, or {PLAIN}"
        )
    return min(costs, key=costs.__getitem__, default=PLAIN)


def _kin(noun: Noun) -> Noun | None:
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


def _wished(twin: Twin, wish: str) -> list[Labels]:
    name = asset_name(wish)
    if name == PLAIN:
        return []
    noun = _NOUNS.get(name.replace("_", " "))
    options = [instances()[name]] if name in instances() else _instances_of(noun)
    if not options:
        raise InstructMoveError(
            f"unknown twin {wish!r}; use {PLAIN}, or a category or asset that `objects list` shows"
        )
    if bool(usual_role(options[0].category)) != bool(twin.container):
        raise InstructMoveError(
            f"only one of this object and its twin {wish!r} is a container; "
            "choose another twin, or fill in container"
        )
    return options


def _could_be(twin: Twin, instance: Labels) -> bool:
    return len({_OUTLINES.get(twin.shape), _OUTLINES.get(instance.shape)} - {None}) < 2


def _has_the_depth(twin: Twin, instance: Labels) -> bool:
    """A flat board cannot be stretched into a dish, nor a dish into a board."""
    return twin.inner_depth is None or bool(twin.inner_depth) == _form(instance)[1]


def _is_posed_alike(twin: Twin, instance: Labels) -> bool:
    """A standing can is no twin of one on its side."""
    length, width, _ = _form(instance)[0]
    squashed = length < _ROUND * width and twin.length > _OVAL * twin.width
    return not squashed and _stretch(twin, instance) < _MOST_STRETCH


def _stretch(twin: Twin, instance: Labels) -> float:
    """0 for the same proportions."""
    return float(np.ptp(np.log(twin.size / _form(instance)[0])).round(6))


@cache
def _form(instance: Labels) -> tuple[Array, bool]:
    """Its size, and whether it is hollow."""
    asset = build(CATALOG[instance.category], instance)
    return asset.size, bool(asset.cavity and asset.cavity.rim_z > asset.cavity.floor_z)
