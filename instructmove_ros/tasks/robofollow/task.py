"""A task: a layout, and the ways to ask for one thing in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from instructmove_ros.objects.library import load
from instructmove_ros.objects.robofollow import asset_name
from instructmove_ros.tasks.robofollow.grounding import goal_of
from instructmove_ros.tasks.robofollow.meaning import Order
from instructmove_ros.tasks.robofollow.wording import TRAINING, Style
from instructmove_ros.tasks.spec import Goal, SceneObject, Step

_Range = tuple[float, float]


class Slot(NamedTuple):
    """A place on the table, and the ranges of its jitter."""

    x: float
    y: float
    along_x: _Range = (-0.01, 0.01)
    along_y: _Range = (-0.01, 0.01)


@dataclass(frozen=True, eq=False)
class SceneLayout:
    name: str
    slots: tuple[Slot, ...]
    piles: tuple[str, ...]
    """For each slot, the ids in it from the bottom up. An id starts `<colour>_<category>`."""
    lengths: Mapping[str, int]
    """In millimetres, by id or else by category."""

    def objects(self, rng: np.random.Generator | None) -> tuple[SceneObject, ...]:
        """With jitter if there is a random stream."""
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

    def holding(self, name: str, *piles: str) -> "SceneLayout":
        return replace(self, name=name, piles=piles)

    def swapping(self, name: str, *pairs: tuple[str, str]) -> "SceneLayout":
        other = dict(pairs) | {second: first for first, second in pairs}
        return self.holding(name, *(other.get(pile, pile) for pile in self.piles))


class Wording(NamedTuple):
    order: Order
    style: Style = Style()


@dataclass(frozen=True, eq=False)
class Task:
    layout: SceneLayout
    wordings: tuple[Wording, ...]
    """Evaluation uses the first."""

    @property
    def order(self) -> Order:
        return self.wordings[0].order

    @cached_property
    def goal(self) -> Goal:
        """Without jitter."""
        return goal_of(self.order, self.layout.nominal)


def motion_of(goal: Goal) -> tuple[Step, ...]:
    """Its steps, less the one detail that jitter changes."""
    return tuple(step.model_copy(update={"spot": None}) for step in goal.steps)


Levels = tuple[list[Task], list[Task], list[Task], list[Task]]
"""A scene's tasks at L0 to L3. Those at L0 are the ones to train on."""


def tasks(layout: SceneLayout, orders: Iterable[Order]) -> list[Task]:
    return [Task(layout, tuple(Wording(order, style) for style in TRAINING)) for order in orders]
