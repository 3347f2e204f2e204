"""Finds the objects that an instruction could refer to in a scene, on its widest reading."""

from collections.abc import Sequence
from itertools import product

from instructmove_ros.objects.library import Library
from instructmove_ros.tasks.attributes import ATTRIBUTES, is_confusable
from instructmove_ros.tasks.relations import arguably_holds
from instructmove_ros.tasks.spec import Description, Goal, Meaning, SceneObject


def matching_goals(
    meaning: Meaning, objects: Sequence[SceneObject], library: Library
) -> list[Goal]:
    """Every goal that a listener could take the instruction to ask for."""

    def named(category: str | None) -> list[SceneObject]:
        return [item for item in objects if category in library.possible_names(item.category)]

    def fits(item: SceneObject, wanted: Description) -> bool:
        values = ((getattr(item, key), getattr(wanted, key)) for key in ATTRIBUTES)
        if not all(is_confusable(own, value) for own, value in values if value):
            return False
        return wanted.relation is None or any(
            arguably_holds(wanted.relation, item, anchor) for anchor in named(wanted.anchor)
        )

    def referents(wanted: Description) -> list[str]:
        return [item.id for item in named(wanted.category) if fits(item, wanted)]

    places: Sequence[str | None] = referents(meaning.place) if meaning.place else [None]
    return [Goal(pick=a, place=b) for a, b in product(referents(meaning.pick), places) if a != b]
