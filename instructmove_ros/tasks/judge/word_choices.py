"""Whether a choice was right on each word of the instruction, and how often luck would be."""

from collections.abc import Callable
from typing import Literal, Self, get_args

from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.relations import arguably
from instructmove_ros.tasks.spec import Description, Goal, SceneObject, Spec
from instructmove_ros.utils.schema import StrictModel

Word = Literal["noun", "attribute", "relation", "container"]
"""A relation includes its anchor."""
WORDS: tuple[Word, ...] = get_args(Word)

_Test = Callable[[Goal], bool]


class Described(StrictModel):
    """An object of the scene, as a result gives it."""

    id: str
    category: str
    color: str
    shape: str
    material: str
    position: tuple[float, float, float]
    """Of its centre at the start, as the spec has it."""

    @classmethod
    def of(cls, spec: Spec, name: str | None) -> Self | None:
        if name is None:
            return None
        return cls(**spec.by_id()[name].model_dump(include=set(cls.model_fields)))


class WordChoice(StrictModel):
    right: bool | None = None
    """None if nothing was chosen, or if the choice is unknown."""
    chance: float
    """The most that a policy can expect if it ignores this word and reads all the others."""


def judge_words(
    spec: Spec, goal: Goal, chosen: str | None, container: str | None
) -> dict[Word, WordChoice]:
    """A word's chance is its share of the scene's goals that fit all the other words.

    The goal is drawn uniformly, so without that word those goals are equally likely.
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
            words[word] = WordChoice(
                right=fits(choice) if made else None, chance=sum(map(fits, alike)) / len(alike)
            )
    return words


def stands_as_said(spec: Spec, item: SceneObject, said: Description) -> bool:
    """Whether it began in the relation to the anchor that was said."""
    anchors = (other for other in spec.objects if other.category == said.anchor)
    return said.relation is not None and any(
        anchor.id != item.id and arguably(said.relation, item, anchor) for anchor in anchors
    )


def _tests(spec: Spec, goal: Goal) -> dict[Word, _Test]:
    """For each kind of word in the instruction, whether a goal fits it."""
    if spec.meaning is None:
        return {}
    objects, said, place = spec.by_id(), spec.meaning.pick, spec.meaning.place
    tests: dict[Word, _Test] = {"noun": lambda g: objects[g.pick].category == said.category}
    if named := [attribute for attribute in ATTRIBUTES if getattr(said, attribute)]:
        tests["attribute"] = lambda g: all(
            getattr(objects[g.pick], attribute) == getattr(said, attribute) for attribute in named
        )
    if said.relation:
        tests["relation"] = lambda g: stands_as_said(spec, objects[g.pick], said)
    if place:
        tests["container"] = lambda g: g.place == goal.place
    return tests


def _is_captioned(spec: Spec, word: Word) -> bool:
    """A caption adds adjectives to a bare noun, from which a policy may choose without the noun."""
    if spec.meaning is None or not spec.wording.endswith("caption"):
        return False
    said = spec.meaning.place if word == "container" else spec.meaning.pick
    return said is not None and said == Description(category=said.category)
