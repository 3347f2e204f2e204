"""The instruction that a scene is given under each language condition."""

from dataclasses import dataclass

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.labels import Labels
from instructmove_ros.tasks.attributes import ATTRIBUTES, visible_value
from instructmove_ros.tasks.casting import Cast, ObjectPool
from instructmove_ros.tasks.seeds import choose_one
from instructmove_ros.tasks.spec import Goal, Meaning
from instructmove_ros.tasks.wording.english import english
from instructmove_ros.tasks.wording.sentences import SeededWording, built_in_sentence
from instructmove_ros.tasks.wording.writer import verb_of


@dataclass(frozen=True)
class InstructionRequest:
    """An instruction and what it asks for: the spec's fields of the same names."""

    instruction: str
    meaning: Meaning | None
    goal: Goal
    original: Goal | None = None
    template: str | None = None


def make_instruction(
    cast: Cast, goal: Goal, language: str, wording: str | SeededWording, pool: ObjectPool
) -> InstructionRequest:
    """The instruction for a scene. `goal` is the one drawn for the seed, which `given` asks for."""
    objects, original = list(cast.objects), None
    if language in ("generic", "empty"):
        text = _generic(cast, goal, wording) if language == "generic" else ""
        return InstructionRequest(text, None, goal)
    if language == "swapped":
        if not (rivals := cast.rivals(goal)):
            raise InstructMoveError(
                "the scene has no other object to ask for; give the task a second goal to swap to"
            )
        original, goal = goal, choose_one(rivals, pool.rng)
    meaning = choose_one(_meanings(cast, goal), pool.rng)
    if language == "absent":
        meaning, absent = _with_absent_object(meaning, objects, pool)
        objects.append(absent)
    unseen = isinstance(wording, str) and wording.startswith("unseen")
    own = cast.verb_of(meaning).sentences(unseen=unseen) if meaning.verb else ()
    if isinstance(wording, SeededWording):
        preposition = meaning.place and pool.library.nouns[meaning.place.category].preposition
        categories = [labels.category for labels in objects]
        text, template = wording.sentence(meaning, preposition or "on", categories, own)
        return InstructionRequest(text, meaning, goal, original, template)
    text, template = built_in_sentence(wording, meaning, own, objects, pool.library, pool.rng)
    return InstructionRequest(text, meaning, goal, original, template if own else None)


def _meanings(cast: Cast, goal: Goal) -> list[Meaning]:
    return [meaning for meaning, its_goal in cast.instructions if its_goal == goal]


def _generic(cast: Cast, goal: Goal, wording: str | SeededWording) -> str:
    verb = verb_of(_meanings(cast, goal)[0])
    if isinstance(wording, SeededWording) and (
        verb in wording.wording.generic or not wording.wording.is_english
    ):
        return wording.generic(verb)
    return cast.generic(goal) or english(unseen=False).generic[verb][0]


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
