"""Says how a trial failed under the strict rule."""

from typing import Literal, get_args

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.judge.moment import Moment
from instructmove_ros.judge.strict import StrictRule
from instructmove_ros.tasks.attributes import ATTRIBUTES, cue
from instructmove_ros.tasks.relations import arguably
from instructmove_ros.tasks.spec import Goal, Spec

Failure = Literal[
    "wrong_object", "missed_grasp", "drop", "wrong_place", "no_motion", "no_reach", "unfinished"
]
FAILURES: tuple[Failure, ...] = get_args(Failure)

MOTION = 0.03
"""A hand that stays this close to where it began has not moved."""
_FALL = 0.04
"""An object that ends this far below where it was last held has been dropped."""


class Postmortem:
    """Update it after the rule, with every moment."""

    def __init__(self, spec: Spec, goal: Goal, rule: StrictRule) -> None:
        self._spec, self._goal, self._rule = spec, goal, rule
        self._objects = spec.by_id()
        self._first_hands: Array | None = None
        self._moved = False
        self._held_height = 0.0
        self._frames: dict[str, Array] = {}

    def update(self, moment: Moment) -> None:
        self._frames |= moment.objects
        if self._rule.holding:
            self._held_height = self._frames[self._goal.pick][2, 3]
        if not self._moved:
            hands = np.array([hand.frame[:3, 3] for hand in moment.hands])
            self._first_hands = hands if self._first_hands is None else self._first_hands
            self._moved = bool(np.linalg.norm(hands - self._first_hands, axis=1).max() > MOTION)

    @property
    def kind(self) -> Failure:
        rule, target = self._rule, self._goal.pick
        if self._wrong_object:
            return "wrong_object"
        if not rule.reached:
            return "no_reach" if self._moved else "no_motion"
        if rule.holding:
            return "unfinished"
        if target not in rule.taken:
            return "missed_grasp"
        container = self._container()
        if target not in rule.lifted or container is None:
            fell = self._held_height - self._frames[target][2, 3] > _FALL
            return "wrong_place" if target in rule.lifted and not fell else "drop"
        return "unfinished" if container == self._goal.place else "wrong_place"

    @property
    def shared_cues(self) -> tuple[str, ...]:
        """What the first wrong object had in common with the target."""
        if not self._wrong_object:
            return ()
        wrong, target = self._objects[self._wrong_object], self._objects[self._goal.pick]
        shared = ["category"] * (wrong.category == target.category)
        shared += [a for a in ATTRIBUTES if cue(wrong, a) and cue(wrong, a) == cue(target, a)]
        said = self._spec.meaning and self._spec.meaning.pick
        if said and said.relation and wrong.category != said.anchor:
            anchors = [item for item in self._spec.objects if item.category == said.anchor]
            shared += ["relation"] * any(arguably(said.relation, wrong, a) for a in anchors)
        return tuple(shared)

    @property
    def _wrong_object(self) -> str | None:
        first = self._rule.first_reached
        return next(iter(self._rule.wrong_objects), None if first == self._goal.pick else first)

    def _container(self) -> str | None:
        """The one that the target has ended up over."""
        center = self._frames[self._goal.pick][None, :3, 3]
        for item in self._spec.objects:
            if (cavity := item.cavity) and item.id in self._frames:
                local = to_local(self._frames[item.id], center)[0]
                if cavity.spread(local, cavity.rim_size) <= 1:
                    return item.id
        return None
