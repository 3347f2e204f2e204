"""Instructions: what they mean, which goals fit a meaning, and how one is worded."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from instructmove_ros.objects import library
from instructmove_ros.tasks.spec import Description, Goal, Meaning, SceneObject

_PICK_VERBS = ("pick up", "grab", "lift", "grasp", "take", "lift up")
_CARRY_VERBS = ("pick up", "grab", "take", "lift")
_PUT_VERBS = ("put", "place", "set")
_PREPOSITIONS = {"in": ("in", "into", "inside"), "on": ("on", "onto")}


def describe(goal: Goal, objects: Sequence[SceneObject]) -> Meaning:
    """Names objects by their nouns alone, since an adjective would be redundant."""
    nouns = {item.id: Description(category=item.category) for item in objects}
    return Meaning(pick=nouns[goal.pick], place=nouns[goal.place] if goal.place else None)


def resolve(meaning: Meaning, objects: Sequence[SceneObject]) -> list[Goal]:
    """Every goal that a listener could take the instruction to ask for."""

    def referents(description: Description) -> list[str]:
        return [o.id for o in objects if description.category in library.answers_to(o.category)]

    places: Sequence[str | None] = referents(meaning.place) if meaning.place else [None]
    return [Goal(pick=a, place=b) for a, b in product(referents(meaning.pick), places) if a != b]


def word(meaning: Meaning, rng: np.random.Generator) -> str:
    def any_of(options: Sequence[str]) -> str:
        return options[int(rng.integers(len(options)))]

    thing = f"the {meaning.pick.category}"
    if meaning.place is None:
        return f"{any_of(_PICK_VERBS)} {thing}"
    container = meaning.place.category
    where = f"{any_of(_PREPOSITIONS[library.preposition(container)])} the {container}"
    put = any_of(_PUT_VERBS)
    return any_of(
        (f"{put} {thing} {where}", f"{any_of(_CARRY_VERBS)} {thing} and {put} it {where}")
    )
