"""Follows every predicate of a scene's goals over time, without knowing which goal is asked for."""

import math
from collections import defaultdict

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.judge.container_choice import LEFT, LEFT_TIME, REST, REST_TIME
from instructmove_ros.tasks.judge.object_choice import TAKE_TIME, ObjectChoiceDetector, StillTimer
from instructmove_ros.tasks.judge.occlusion import MAX_UNTRACKED_TIME
from instructmove_ros.tasks.judge.stages.geometry import StageGeometry
from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.stages import CONSTRAINTS, EVENTS, PLACEMENTS, Predicate

_MOVED, _SHOVED = 0.02, 0.05  # Metres from where an object was first seen.
_SURE_TIME = 0.3  # Seconds for which a change must last, to be no error of the tracker's.


class _Timer:
    """Times how long something has been true."""

    since: float | None = None

    def update(self, time: float, *, true: bool) -> float:
        self.since = (time if self.since is None else self.since) if true else None
        return -math.inf if self.since is None else time - self.since + 1e-6


class PredicateStatus:
    """Whether one predicate holds, and for how long. It freezes while its objects are unseen."""

    def __init__(self) -> None:
        self._left, self._rest, self._false = StillTimer(LEFT), StillTimer(REST), _Timer()
        self.holds = False  # For a placement, also let go.
        self.is_left = False  # It holds and is nearly still, so a wrong place is noticed early.
        self.rests = False  # It holds, and has been still for `REST_TIME`.
        self.is_broken = False  # It has not held for `_SURE_TIME`.

    def update(self, time: float, center: Array, *, holds: bool) -> None:
        self.holds, point = holds, center if holds else None
        self.is_left = self._left.update(time, point) >= LEFT_TIME
        self.rests = self._rest.update(time, point) >= REST_TIME
        self.is_broken = self._false.update(time, true=not holds) >= _SURE_TIME


class StageObserver:
    """Follows each predicate, and what is handled or moved. Update it with every state in order."""

    def __init__(self, spec: Spec) -> None:
        self.detector, self.geometry = ObjectChoiceDetector(spec), StageGeometry(spec.objects)
        predicates = dict.fromkeys(each for goal in spec.candidates for each in goal.predicates)
        self.statuses = {each: PredicateStatus() for each in predicates if each.kind not in EVENTS}
        self._events = [each for each in predicates if each.kind in EVENTS]
        self._grippers = [arm.gripper for arm in load_robot(spec.robot).arms.values()]
        self._timers: dict[object, _Timer] = defaultdict(_Timer)
        self._stays = {item.id: StillTimer(_MOVED) for item in spec.objects}
        self._first: dict[str, Array] = {}
        self._seen_at: dict[str, float] = {}
        self._happening: list[Predicate] = []
        self.frames = dict(self.geometry.start)  # As last seen.
        self.began: list[Predicate] = []  # The events that the latest state completed.
        self.moved: set[str] = set()
        self.shoved: set[str] = set()  # Moved further than a brush does.
        self.handled: dict[str, int | None] = {}
        """What has been gripped or pressed, in order, with the hand that did it."""

    def update(self, world: WorldState) -> None:
        self.detector.update(world)
        for name, hand in self.detector.gripping.items():
            self.handled.setdefault(name, hand)
        for name in self.frames.keys() & world.objects.keys():
            self._follow(name, world)
        happening = [each for each in self._events if self._is_happening(each, world)]
        self.began = [each for each in happening if each not in self._happening]
        self._happening = happening
        for each, status in self.statuses.items():
            if each.object in world.objects and (each.target or each.object) in world.objects:
                center = self.frames[each.object][:3, 3]
                status.update(world.time, center, holds=self._holds(each, world))

    def came_later(self, name: str, other: str) -> bool:
        """Whether one object came to its present place after another."""
        return name in self.moved and self._stays[name].since > self._stays[other].since

    def _follow(self, name: str, world: WorldState) -> None:
        self.frames[name], self._seen_at[name] = world.objects[name], world.time
        center = world.objects[name][:3, 3]
        self._stays[name].update(world.time, center)
        away = math.dist(center, self._first.setdefault(name, center))
        for names, limit in ((self.moved, _MOVED), (self.shoved, _SHOVED)):
            if self._timers[name, limit].update(world.time, true=away > limit) >= _SURE_TIME:
                names.add(name)

    def _holds(self, predicate: Predicate, world: WorldState) -> bool:
        name, detector = predicate.object, self.detector
        if predicate.kind == "untouched":
            return name not in self.moved and name not in self.handled
        # Bringing the target to the object is not putting the object there.
        if predicate.kind in PLACEMENTS and name not in self.moved:
            return False
        if predicate.kind not in CONSTRAINTS and (
            name in detector.gripping
            or (name in detector.taken and not detector.is_released(name, world))
        ):
            return False
        return self.geometry.holds(predicate, self.frames)

    def _is_happening(self, event: Predicate, world: WorldState) -> bool:
        name = event.object
        if event.kind == "lifted":
            return name in self.detector.lifted_now
        # The hand that presses a thing hides it, so its last pose serves for a moment.
        is_known = world.time - self._seen_at.get(name, -math.inf) <= MAX_UNTRACKED_TIME
        if not is_known and event not in self._happening:
            return False
        pressing, frame = False, self.frames[name]
        for hand, state in enumerate(world.hands):
            at = self.geometry.is_pressed(name, frame, self._fingertips(world, hand))
            at = at and not self.geometry.is_between_fingers(name, frame, state)
            if self._timers[event, hand].update(world.time, true=at) >= TAKE_TIME:
                self.handled.setdefault(name, hand)
                pressing = True
        return pressing

    def _fingertips(self, world: WorldState, index: int) -> Array:
        hand, gripper = world.hands[index], self._grippers[index]
        across = (hand.opening + gripper.tip) / 2
        local = np.array([(side * across, 0, gripper.pad / 2, 1) for side in (-1, 1)])
        return local @ hand.frame[:3].T
