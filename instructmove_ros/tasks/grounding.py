"""Finds the objects that an instruction could refer to in a scene, on its widest reading."""

from collections.abc import Sequence
from itertools import product

from instructmove_ros.objects.library import Library
from instructmove_ros.tasks.attributes import ATTRIBUTES, is_confusable
from instructmove_ros.tasks.casting import Cast
from instructmove_ros.tasks.judge.stages.geometry import START_MARGIN, StageGeometry
from instructmove_ros.tasks.relations import arguably_holds
from instructmove_ros.tasks.spec import Description, Goal, Meaning, SceneObject

_PLAINLY_TURNED = 0.016  # Metres by which an object's height must change when it falls.


def reason_to_reject(cast: Cast, objects: Sequence[SceneObject], library: Library) -> str | None:
    """Why a layout does not suit its cast's instructions, if it does not."""
    for meaning, goal in cast.instructions:
        if meaning.verb:
            found = {role: _referents(d, objects, library) for role, d in meaning.by_role.items()}
            ids = {role: names[0] for role, names in found.items() if len(names) == 1}
            is_plain = len(set(ids.values())) == len(found)
            fits = is_plain and cast.verb_of(meaning).goal(ids) == goal
        else:
            fits = matching_goals(meaning, objects, library) == [goal]
        if not fits:
            return _ambiguity(meaning, objects, library)
    geometry = StageGeometry(objects)
    return next(filter(None, (_stage_problem(g, objects, geometry) for g in cast.goals)), None)


def _ambiguity(meaning: Meaning, objects: Sequence[SceneObject], library: Library) -> str:
    """Says which words fit too many objects, or none."""
    for wanted in filter(None, (meaning.pick, meaning.place, *meaning.others)):
        if len(names := _referents(wanted, objects, library)) != 1:
            words = (*(getattr(wanted, key) for key in ATTRIBUTES), wanted.category)
            phrase = " ".join(filter(None, (*words, wanted.relation, wanted.anchor)))
            return (
                "an instruction fits more or fewer objects than one: "
                f'"{phrase}" fits {" and ".join(names) or "none"}'
            )
    return "an instruction's words fit other objects than those of its goal"


def _stage_problem(
    goal: Goal, objects: Sequence[SceneObject], geometry: StageGeometry
) -> str | None:
    """Why a goal's stages could not be judged in this layout, if they could not."""
    by_id, moved = {item.id: item for item in objects}, set()
    for stage in goal.stages:
        for each in stage.predicates:
            *widths, height = by_id[each.object].size
            if each.kind in ("upright", "toppled") and any(
                abs(height - width) < _PLAINLY_TURNED for width in widths
            ):
                return (
                    f"a camera cannot tell if a thing is {each.kind} that is about as tall as wide"
                )
        for each in stage.actions:
            if each.object not in moved and geometry.holds(each, geometry.start, START_MARGIN):
                return f'the stage "{stage.name}" is met at the start'
        moved |= {each.object for each in stage.actions if each.target}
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
