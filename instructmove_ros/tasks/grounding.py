"""Finds the objects that an instruction could refer to in a scene, on its widest reading."""

from collections.abc import Sequence
from itertools import product

from instructmove_ros.objects.library import Library
from instructmove_ros.tasks.attributes import ATTRIBUTES, is_confusable
from instructmove_ros.tasks.casting import Cast
from instructmove_ros.tasks.relations import arguably_holds
from instructmove_ros.tasks.spec import Description, Goal, Meaning, SceneObject


def objection(cast: Cast, objects: Sequence[SceneObject], library: Library) -> str | None:
    """Why a layout does not suit its cast's instructions, if it does not."""
    for meaning, goal in cast.instructions:
        if meaning.verb is None:
            fits = matching_goals(meaning, objects, library) == [goal]
        else:
            found = {role: _referents(d, objects, library) for role, d in meaning.by_role.items()}
            ids = {role: names[0] for role, names in found.items() if len(names) == 1}
            is_plain = len(set(ids.values())) == len(found)
            fits = is_plain and cast.verb_of(meaning).goal(ids) == goal
        if not fits:
            return "an instruction fits more or fewer objects than one"
    return None


def matching_goals(
    meaning: Meaning, objects: Sequence[SceneObject], library: Library
) -> list[Goal]:
    """Every goal that a listener could take a pick or place instruction to ask for."""
    picks, place = _referents(meaning.pick, objects, library), meaning.place
    places: Sequence[str | None] = _referents(place, objects, library) if place else [None]
    return [Goal(pick=a, place=b) for a, b in product(picks, places) if a != b]


def _referents(wanted: Description, objects: Sequence[SceneObject], library: Library) -> list[str]:
    def named(category: str | None) -> list[SceneObject]:
        return [item for item in objects if category in library.possible_names(item.category)]

    def fits(item: SceneObject) -> bool:
        values = ((getattr(item, key), getattr(wanted, key)) for key in ATTRIBUTES)
        if not all(is_confusable(own, value) for own, value in values if value):
            return False
        return wanted.relation is None or any(
            arguably_holds(wanted.relation, item, anchor) for anchor in named(wanted.anchor)
        )

    return [item.id for item in named(wanted.category) if fits(item)]
