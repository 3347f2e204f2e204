"""The instruction that a scene is given under each language condition."""

from dataclasses import dataclass

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.attributes import ATTRIBUTES, visible_value
from instructmove_ros.tasks.casting import Cast, ObjectPool
from instructmove_ros.tasks.seeds import choose_one
from instructmove_ros.tasks.spec import Goal, Meaning
from instructmove_ros.tasks.wording import InstructionWriter

_GENERIC_PICK, _GENERIC_PLACE = "pick up an object", "pick up an object and put it away"


@dataclass(frozen=True)
class InstructionRequest:
    """An instruction and what it asks for: the spec's fields of the same names."""

    instruction: str
    meaning: Meaning | None
    goal: Goal
    original: Goal | None = None


def make_instruction(
    cast: Cast, goal: Goal, language: str, wording: str, pool: ObjectPool
) -> InstructionRequest:
    """The instruction for a scene. `goal` is the one drawn for the seed, which `given` asks for."""
    objects, original = list(cast.objects), None
    if language in ("generic", "empty"):
        generic = _GENERIC_PLACE if goal.place else _GENERIC_PICK
        return InstructionRequest(generic if language == "generic" else "", None, goal)
    if language == "swapped":
        rivals = [g for g in cast.goals if g.pick != goal.pick and g.place == goal.place]
        if not rivals:
            raise InstructMoveError(
                "the scene has no other object to ask for; give the task a second goal to swap to"
            )
        original, goal = goal, choose_one(rivals, pool.rng)
    meanings = [each for each, its_goal in cast.instructions if its_goal == goal]
    meaning = choose_one(meanings, pool.rng)
    if language == "absent":
        meaning, absent = _with_absent_object(meaning, objects, pool)
        objects.append(absent)
    instruction = InstructionWriter(pool.library, wording, objects, pool.rng).generate(meaning)
    return InstructionRequest(instruction, meaning, goal, original)


def _with_absent_object(
    meaning: Meaning, objects: list[Labels], pool: ObjectPool
) -> tuple[Meaning, Labels]:
    """The same sentence, about a thing of the split that nothing in the scene could pass for."""
    named = [attribute for attribute in ATTRIBUTES if getattr(meaning.pick, attribute)]
    drawn = pool.draw(1, beside=objects, like=lambda one: all(visible_value(one, a) for a in named))
    if not drawn:
        raise InstructMoveError(
            "the split has no category left to name as absent; add objects of other categories"
        )
    changes = {key: getattr(drawn[0], key) for key in ("category", *named)}
    return meaning.model_copy(update={"pick": meaning.pick.model_copy(update=changes)}), drawn[0]
