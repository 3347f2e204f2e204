"""Whether a choice was right on each word of the instruction, and how often luck would be."""

from collections.abc import Callable
from typing import Literal, Self, get_args

from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.relations import arguably_holds
from instructmove_ros.tasks.spec import Description, Goal, SceneObject, Spec
from instructmove_ros.utils.schema import StrictModel

Word = Literal["noun", "attribute", "relation", "container"]  # A relation includes its anchor.
WORDS: tuple[Word, ...] = get_args(Word)

_Test = Callable[[Goal], bool]


class ObjectInfo(StrictModel):
    """An object of the scene, as a result gives it."""

    id: str
    category: str
    color: str
    shape: str
    material: str
    position: tuple[float, float, float]  # Of its centre at the start, as the spec has it.

    @classmethod
    def of(cls, spec: Spec, name: str | None) -> Self | None:
        if name is None:
            return None
        return cls(**spec.by_id()[name].model_dump(include=set(cls.model_fields)))


class WordChoice(StrictModel):
    """Whether the choice fitted one kind of word in the instruction."""

    right: bool | None = None  # None if nothing was chosen, or if the choice is unknown.
    chance: float  # The most that a policy can expect if it reads every word but this one.


def judge_words(
    spec: Spec, goal: Goal, chosen: str | None, container: str | None
) -> dict[Word, WordChoice]:
    """Judge the choice on each kind of word in the instruction.

    A word's chance is its share of the scene's goals that fit all the other words. The goal is
    drawn uniformly, so without that word those goals are equally likely.
    """
    tests = _tests(spec, goal)
    if not all(fits(goal) for fits in tests.values()):
        return {}  # The words are of something absent.
    choice = Goal(pick=chosen or goal.pick, place=container)
    words = {}
    for word, fits in tests.items():
        others = [test for other, test in tests.items() if other != word]
        alike = [each for each in {goal, *spec.candidates} if all(test(each) for test in others)]
        made = container if word == "container" else chosen
        if not _is_captioned(spec, word):
            chance = sum(map(fits, alike)) / len(alike)
            words[word] = WordChoice(right=fits(choice) if made else None, chance=chance)
    return words


def fits_relation(spec: Spec, item: SceneObject, described: Description) -> bool:
    """Whether an object began in the described relation to the described anchor."""
    anchors = (other for other in spec.objects if other.category == described.anchor)
    return described.relation is not None and any(
        anchor.id != item.id and arguably_holds(described.relation, item, anchor)
        for anchor in anchors
    )


def _tests(spec: Spec, goal: Goal) -> dict[Word, _Test]:
    """For each kind of word in the instruction, whether a goal fits it."""
    if spec.meaning is None:
        return {}
    objects, described, place = spec.by_id(), spec.meaning.pick, spec.meaning.place
    tests: dict[Word, _Test] = {"noun": lambda g: objects[g.pick].category == described.category}
    if named := [attribute for attribute in ATTRIBUTES if getattr(described, attribute)]:
        tests["attribute"] = lambda g: all(
            getattr(objects[g.pick], attribute) == getattr(described, attribute)
            for attribute in named
        )
    if described.relation:
        tests["relation"] = lambda g: fits_relation(spec, objects[g.pick], described)
    if place:
        tests["container"] = lambda g: g.place == goal.place
    return tests


def _is_captioned(spec: Spec, word: Word) -> bool:
    """Whether a caption has added adjectives, from which a policy may choose without the noun."""
    if spec.meaning is None or not spec.wording.endswith("caption"):
        return False
    described = spec.meaning.place if word == "container" else spec.meaning.pick
    return described is not None and described == Description(category=described.category)
