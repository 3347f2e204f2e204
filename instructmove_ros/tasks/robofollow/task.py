"""RoboFollow's layouts and tasks. A task is a layout, and the ways to ask for one goal in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from instructmove_ros.objects.library import load
from instructmove_ros.objects.robofollow import asset_name
from instructmove_ros.tasks.robofollow.grounding import goal_of
from instructmove_ros.tasks.robofollow.meaning import Sentence
from instructmove_ros.tasks.robofollow.wording import TRAINING, Style
from instructmove_ros.tasks.spec import Goal, SceneObject, Step

_Range = tuple[float, float]


class Slot(NamedTuple):
    """A place on the table, and the ranges of its jitter, in metres."""

    x: float
    y: float
    along_x: _Range = (-0.01, 0.01)
    along_y: _Range = (-0.01, 0.01)


@dataclass(frozen=True, eq=False)
class SceneLayout:
    """Which objects stand in which slots."""

    name: str
    slots: tuple[Slot, ...]
    piles: tuple[str, ...]  # Each slot's ids, bottom first. An id starts `<colour>_<category>`.
    lengths: Mapping[str, int]  # In millimetres, by id or else by category.

    def objects(self, rng: np.random.Generator | None) -> tuple[SceneObject, ...]:
        """The objects in their slots, with jitter if there is a random stream."""
        objects = []
        for slot, pile in zip(self.slots, self.piles, strict=True):
            jitter = rng.uniform(*np.transpose(slot[2:])) if rng else np.zeros(2)
            x, y = (jitter + slot[:2]).round(4).tolist()
            ground = 0.0
            for name in pile.split():
                color, category, *_ = name.split("_")
                length = self.lengths.get(name) or self.lengths[category]
                item = SceneObject.of(load(asset_name(color, category, length)), x, y, 0, ground)
                objects.append(item.model_copy(update={"id": name}))
                top = item.cavity.floor_z if item.cavity else item.size[2] / 2
                ground = item.position[2] + top
        return tuple(objects)

    @cached_property
    def nominal(self) -> tuple[SceneObject, ...]:
        return self.objects(None)

    @property
    def extremes(self) -> list[tuple[SceneObject, ...]]:
        """The objects at each of the four ends of their jitter."""
        ends = (
            tuple(Slot(s.x + s.along_x[i], s.y + s.along_y[j]) for s in self.slots)
            for i, j in product((0, 1), repeat=2)
        )
        return [replace(self, slots=slots).nominal for slots in ends]

    def filled(self, name: str, *piles: str) -> "SceneLayout":
        return replace(self, name=name, piles=piles)

    def swapped(self, name: str, *pairs: tuple[str, str]) -> "SceneLayout":
        other = dict(pairs) | {second: first for first, second in pairs}
        return self.filled(name, *(other.get(pile, pile) for pile in self.piles))


class Phrasing(NamedTuple):
    """A sentence, and the templates that turn it into text."""

    sentence: Sentence
    style: Style = Style()


@dataclass(frozen=True, eq=False)
class Task:
    """One of a cell's tasks: a layout, and the phrasings of one goal in it."""

    layout: SceneLayout
    phrasings: tuple[Phrasing, ...]  # Evaluation uses the first.

    @property
    def sentence(self) -> Sentence:
        return self.phrasings[0].sentence

    @cached_property
    def goal(self) -> Goal:
        """The goal in the layout without jitter."""
        return goal_of(self.sentence, self.layout.nominal)


def motion_of(goal: Goal) -> tuple[Step, ...]:
    """A goal's steps, less the one detail that jitter changes."""
    return tuple(step.model_copy(update={"spot": None}) for step in goal.steps)


Levels = tuple[list[Task], list[Task], list[Task], list[Task]]  # L0 to L3. L0 is for training.


def tasks(layout: SceneLayout, sentences: Iterable[Sentence]) -> list[Task]:
    """A task for each sentence, worded in every training style."""
    return [Task(layout, tuple(Phrasing(each, style) for style in TRAINING)) for each in sentences]
