"""The strict rule: the named object, and no other, is reached, held up and left in its place."""

import math
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array, box_distance, to_local
from instructmove_ros.judge.moment import PICK_STAGES, PLACE_STAGES, Hand, Moment
from instructmove_ros.tasks.spec import Goal, Spec

REACH = 0.015
"""From the point between the finger pads to an object's bounding box."""
LIFT, LIFT_TIME = 0.03, 0.5
_TAKE, TAKE_TIME = 0.01, 0.15
"""Less than a lift, so that a wrong object is noticed before the right one can score."""
_SLIP = 0.015
"""How far a held object may move in the hand."""
_ABOVE_RIM = 0.15
RELEASE = 0.008
"""How much wider than they held the object the fingers must open, unless they move away."""
_REST, REST_TIME = 0.004, 0.5

_EMPTY_HAND = 0.002
_UPRIGHT = np.cos(np.radians(25))

_HoldKey = tuple[str, int, float]
"""An object, a hand, and the height that it is held above."""


@dataclass
class _Steady:
    """Times how long a point has stayed within `tolerance` of where it was."""

    tolerance: float
    since: float = 0.0
    anchor: Array | None = None
    narrowest: float = np.inf
    """For a hold: the least that the fingers have been open."""

    def update(self, time: float, point: Array | None) -> float:
        if point is None or self.anchor is None or math.dist(point, self.anchor) > self.tolerance:
            self.since, self.anchor = time, point
        return time - self.since + 1e-6


class StrictRule:
    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._goal = goal
        self._objects = spec.by_id()
        self._sizes = {item.id: np.array(item.size) for item in spec.objects}
        # Fingers cannot reach a flat thing on a tray without coming as close to the tray.
        places = {candidate.place for candidate in spec.candidates}
        self._supports = {item.id for item in spec.objects if item.cavity} - places
        self._start_heights: dict[str, float] = {}
        self._holds: dict[_HoldKey, _Steady] = {}
        self._rest = _Steady(_REST)
        self._grip_width = np.inf
        self._over_container = self._placed = False
        self.reached: list[str] = []
        self.taken: list[str] = []
        self.lifted: list[str] = []
        """Each in the order that it happened."""

    @property
    def first_reached(self) -> str | None:
        return self.reached[0] if self.reached else None

    @property
    def wrong_objects(self) -> list[str]:
        return [name for name in self.taken if name not in (self._goal.pick, self._goal.place)]

    @property
    def holding(self) -> bool:
        """Whether the target is off the table and between closed fingers now."""
        return any(name == self._goal.pick for name, _, _ in self._holds)

    @property
    def stages(self) -> dict[str, bool]:
        """Each stage needs the one before it."""
        met = (
            self.first_reached == self._goal.pick,
            self._goal.pick in self.lifted and not self.wrong_objects,
            self._over_container,
            self._placed,
        )
        names = PLACE_STAGES if self._goal.place else PICK_STAGES
        return {name: all(met[: index + 1]) for index, name in enumerate(names)}

    @property
    def ruled_out(self) -> tuple[str, ...]:
        """The stages that nothing can earn any more."""
        if self.first_reached not in (None, self._goal.pick):
            return PLACE_STAGES
        return PLACE_STAGES[1:] if self.wrong_objects else ()

    def update(self, moment: Moment) -> None:
        frames = {name: frame for name, frame in moment.objects.items() if name in self._objects}
        fingers = [hand.frame[:3, 3].tolist() for hand in moment.hands]
        near = {name: self._within_reach(name, frame, fingers) for name, frame in frames.items()}
        for name in sorted(filter(near.get, near), key=lambda name: min(near[name].values())):
            if name not in self._supports:
                _note(self.reached, name)

        # A hold outlasts a moment in which its object is not tracked.
        holds = self._holds
        self._holds = {key: hold for key, hold in holds.items() if key[0] not in frames}
        for name, frame in frames.items():
            if near[name] or name not in self._start_heights:
                underside = frame[2, 3] - np.abs(frame[2, :3]) @ self._sizes[name] / 2
                rise = underside - self._start_heights.setdefault(name, underside)
                for index in near[name] if rise > _TAKE else ():
                    self._follow_hold(moment, name, index, rise, holds)
            if name == self._goal.pick and name in self.lifted:
                self._follow_placing(moment, [moment.hands[index] for index in near[name]])

    def _within_reach(
        self, name: str, frame: Array, fingers: list[list[float]]
    ) -> dict[int, float]:
        """The hands that are at an object, with their distances from it."""
        center, radius = frame[:3, 3].tolist(), math.hypot(*self._objects[name].size) / 2
        distances = {
            index: box_distance(to_local(frame, np.array([point])), self._sizes[name]).item()
            for index, point in enumerate(fingers)
            if math.dist(point, center) < radius + REACH
        }
        return {index: distance for index, distance in distances.items() if distance < REACH}

    def _follow_hold(
        self,
        moment: Moment,
        name: str,
        index: int,
        rise: float,
        holds: dict[_HoldKey, _Steady],
    ) -> None:
        """An object is held while it is off the table and rides between fingers closed on it."""
        hand, frame = moment.hands[index], moment.objects[name]
        width = np.abs(hand.frame[:3, 0] @ frame[:3, :3]) @ self._sizes[name]
        if not _EMPTY_HAND <= hand.opening <= width + RELEASE:
            return
        in_hand = to_local(hand.frame, frame[None, :3, 3])[0]
        for height, time, names in ((_TAKE, TAKE_TIME, self.taken), (LIFT, LIFT_TIME, self.lifted)):
            if rise <= height:
                return
            key = name, index, height
            hold = self._holds[key] = holds.get(key) or _Steady(_SLIP)
            held_for = hold.update(moment.time, in_hand)
            hold.narrowest = min(hold.narrowest, hand.opening)
            if (name, height) == (self._goal.pick, LIFT) and held_for >= TAKE_TIME:
                self._grip_width = hold.narrowest
            if held_for >= time:
                _note(names, name)

    def _follow_placing(self, moment: Moment, nearby: list[Hand]) -> None:
        """Unlike the other stages, `place` is lost again if the object does not stay."""
        name = self._goal.place
        if name not in moment.objects or (cavity := self._objects[name].cavity) is None:
            return
        container, target = moment.objects[name], moment.objects[self._goal.pick]
        center = to_local(container, target[None, :3, 3])[0]
        half_height = np.abs(container[:3, 2] @ target[:3, :3]) @ self._sizes[self._goal.pick] / 2
        above_rim = center[2] - half_height - cavity.rim_z
        over = (
            container[2, 2] > _UPRIGHT
            and cavity.spread(center, cavity.rim_size) <= 1
            and center[2] > cavity.floor_z
        )
        self._over_container |= bool(over and above_rim < _ABOVE_RIM)
        released = all(hand.opening > self._grip_width + RELEASE for hand in nearby)
        left_inside = over and above_rim < _REST and released
        self._placed = (
            self._rest.update(moment.time, target[:3, 3] if left_inside else None) >= REST_TIME
        )


def _note(names: list[str], name: str) -> None:
    if name not in names:
        names.append(name)
