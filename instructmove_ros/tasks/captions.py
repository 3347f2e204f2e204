"""Noun phrases that describe an asset. Each table gives the seen forms, then the held-out ones."""

from functools import lru_cache, reduce
from itertools import combinations, product

from instructmove_ros.objects.labels import Labels, Noun
from instructmove_ros.tasks.attributes import ATTRIBUTES, visible_value
from instructmove_ros.tasks.seeds import random_stream, shuffled

_Forms = tuple[tuple[str, ...], tuple[str, ...]]

_COUNTS = (15, 5)  # Captions for each asset, as in the InstructMove benchmark.
_SHAPES: dict[str, _Forms] = {
    "sphere": (("spherical", "sphere-shaped"), ("globular",)),
    "hemisphere": (("hemispherical",), ("dome-shaped",)),
    "ellipsoid": (("oval", "ellipsoidal"), ("elliptical",)),
    "cylinder": (("cylindrical", "cylinder-shaped"), ("drum-shaped",)),
    "cone": (("conical", "cone-shaped"), ("tapered",)),
    "cube": (("cubic", "cube-shaped"), ("cubical",)),
    "cuboid": (("rectangular", "cuboid"), ("boxy",)),
    "disk": (("round", "disk-shaped"), ("circular",)),
    "ring": (("ring-shaped",), ("hoop-shaped",)),
}


def has_modifiers(attribute: str, value: str) -> bool:
    """Whether there are words for a value. A vague shape has none."""
    return attribute != "shape" or value in _SHAPES


def modifiers(attribute: str, value: str, *, unseen: bool) -> tuple[str, ...]:
    """Ways to add an attribute to a noun phrase, with {} where that goes."""
    if attribute == "shape":
        return tuple(f"{word} {{}}" for word in _SHAPES[value][unseen])
    if attribute == "color":
        seen, held_out = ("{v} {n}", "{v}-colored {n}"), ("{n} in {v}", "{n} colored {v}")
    else:
        seen = ("wooden {n}" if value == "wood" else "{v} {n}", "{n} made of {v}")
        held_out = ("{n} made from {v}", "{n} made out of {v}")
    return tuple(form.format(v=value, n="{}") for form in (seen, held_out)[unseen])


def captions(labels: Labels, noun: Noun, *, unseen: bool) -> tuple[str, ...]:
    """Up to 15 ways to call an asset, or up to 5 held-out ones, that say what it looks like."""
    if own := labels.unseen_captions if unseen else labels.captions:
        return own
    names = (noun.name, *(noun.unseen_synonyms if unseen else noun.synonyms))
    # Applied from the noun outwards, as in "red cylindrical metal can".
    options = [
        modifiers(attribute, value, unseen=unseen)
        for attribute in reversed(ATTRIBUTES)
        if (value := visible_value(labels, attribute))
    ]
    phrases = [] if unseen and options else list(names[unseen:] or names)
    for count in range(1, len(options) + 1):
        for some in combinations(options, count):
            phrases += [before + name + after for name in names for before, after in _around(some)]
    return tuple(shuffled(phrases, random_stream("captions", labels.name))[: _COUNTS[unseen]])


@lru_cache(maxsize=4096)
def _around(options: tuple[tuple[str, ...], ...]) -> list[list[str]]:
    """What stands before and after a noun, for each way to take one modifier from every option."""
    return [
        reduce(lambda inner, outer: outer.format(inner), forms).split("{}")
        for forms in product(*options)
        if sum(form.startswith("{}") for form in forms) < 2  # Two after the noun read badly.
    ]
