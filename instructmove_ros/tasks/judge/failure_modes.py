"""Classifies how a trial failed under the strict rule."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tasks.attributes import ATTRIBUTES, cue
from instructmove_ros.tasks.judge.strict import StrictRule
from instructmove_ros.tasks.judge.word_choices import fits_relation
from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Goal, Spec

Failure = Literal[
    "wrong_object",
    "wrong_arm",
    "missed_grasp",
    "drop",
    "wrong_place",
    "wrong_action",
    "wrong_order",
    "disturbed",
    "no_motion",
    "no_reach",
    "unfinished",
    "bad_action",  # Never the judge's own: the policy gave an action that cannot be played.
]
FAILURES: tuple[Failure, ...] = get_args(Failure)

MOTION = 0.03  # Metres. A hand that stays this close to where it began has not moved.
FALL = 0.04  # Metres. An object that ends this far below where it was last held was dropped.


class MotionDetector:
    """Notes whether any hand has left the place where it began."""

    def __init__(self) -> None:
        self._first_hands: Array | None = None
        self.moved = False

    def update(self, world: WorldState) -> None:
        if not self.moved:
            hands = np.array([hand.frame[:3, 3] for hand in world.hands])
            self._first_hands = hands if self._first_hands is None else self._first_hands
            self.moved = bool(np.linalg.norm(hands - self._first_hands, axis=1).max() > MOTION)


class FailureClassifier:
    """Finds a trial's kind of failure. Update it with every state, after the rule."""

    def __init__(self, spec: Spec, goal: Goal, rule: StrictRule) -> None:
        self._spec, self._goal, self._rule = spec, goal, rule
        self._motion = MotionDetector()
        self._held_height = 0.0
        self._frames: dict[str, Array] = {}

    def update(self, world: WorldState) -> None:
        self._frames |= world.objects
        if self._rule.detector.is_held(self._goal.pick):
            self._held_height = self._frames[self._goal.pick][2, 3]
        self._motion.update(world)

    def classify(self, wrong_objects: Sequence[str]) -> Failure:
        rule, target = self._rule, self._goal.pick
        if wrong_objects:
            return "wrong_object"
        if rule.chosen != target:
            return "no_reach" if self._motion.moved else "no_motion"
        if rule.left_in not in (None, self._goal.place):
            return "wrong_place"
        if rule.detector.is_held(target):
            return "unfinished"
        if target not in rule.detector.taken:
            return "missed_grasp"
        container = self._container()
        if target not in rule.lifted or container is None:
            fell = self._held_height - self._frames[target][2, 3] > FALL
            return "wrong_place" if target in rule.lifted and not fell else "drop"
        return "unfinished" if container == self._goal.place else "wrong_place"

    def _container(self) -> str | None:
        """The container that the target has ended up over."""
        center = self._frames[self._goal.pick][None, :3, 3]
        for item in self._spec.objects:
            if (cavity := item.cavity) and item.id in self._frames:
                local = to_local(self._frames[item.id], center)[0]
                if cavity.relative_radius(local, cavity.rim_size) <= 1:
                    return item.id
        return None


def shared_cues(spec: Spec, goal: Goal, name: str) -> tuple[str, ...]:
    """What a wrong object had in common with the target."""
    wrong, target = spec.by_id()[name], spec.by_id()[goal.pick]
    shared = ["category"] if wrong.category == target.category else []
    shared += [a for a in ATTRIBUTES if cue(wrong, a) and cue(wrong, a) == cue(target, a)]
    if spec.meaning and fits_relation(spec, wrong, spec.meaning.pick):
        shared.append("relation")
    return tuple(shared)
