"""Detects what the hands do to the objects, and which they choose, without knowing the goal."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tasks.judge.world_state import HandState, WorldState
from instructmove_ros.tasks.spec import Spec

REACH = 0.015  # Metres from the point between the finger pads to an object's bounding box.
BETWEEN = 0.005  # The same, for an object between the pads and not just under or beside them.
LIFT, LIFT_TIME = 0.03, 0.5  # Metres and seconds.
TAKE, TAKE_TIME = 0.01, 0.15
"""Less than a lift, so that a wrong object is noticed before the right one can score."""
RELEASE = 0.008  # How much wider than their grip the fingers must open, unless they move away.
STALLED = 0.002  # Fingers whose opening changes less than this have stopped.

_SLIP = 0.015  # How far a held object may move in the hand.
_EMPTY_HAND = 0.002

_HoldKey = tuple[str, int, float]  # An object, a hand, and the height that it is held above.


class Choice(NamedTuple):
    """The id of an object that was chosen, and the index of the hand that chose it."""

    name: str
    hand: int


@dataclass
class StillTimer:
    """Times how long a point has stayed within `tolerance` of where it was."""

    tolerance: float
    since: float = 0.0
    anchor: Array | None = None

    def update(self, time: float, point: Array | None) -> float:
        if point is None or self.anchor is None or math.dist(point, self.anchor) > self.tolerance:
            self.since, self.anchor = time, point
        return time - self.since + 1e-6


@dataclass
class _Hold:
    in_hand: StillTimer
    narrowest: float = np.inf
    seconds: float = 0.0


@dataclass
class _Visit:
    """One stay of a hand at an object."""

    stall: StillTimer
    widest: float = 0.0
    is_grip: bool = False


class ObjectChoiceDetector:
    """Follows reaches, grips and lifts. Update it with every state, in order."""

    def __init__(self, spec: Spec) -> None:
        self._sizes = {item.id: np.array(item.size) for item in spec.objects}
        self._halves = {name: (size / 2).tolist() for name, size in self._sizes.items()}
        # Fingers cannot reach a flat thing on a tray without coming as close to the tray.
        self._things = {item.id for item in spec.objects if item.cavity is None}
        self._things |= {goal.pick for goal in spec.candidates}
        self._start_heights: dict[str, float] = {}
        self._holds: dict[_HoldKey, _Hold] = {}
        self._grip_widths: dict[str, dict[float, float]] = defaultdict(dict)
        self._visits: dict[Choice, _Visit] = {}
        self._seconds_at: dict[Choice, float] = defaultdict(float)
        self._near: dict[str, dict[int, float]] = {}
        self._closed_at: Choice | None = None
        self._time = 0.0
        self.gripped: Choice | None = None  # The first thing that fingers closed on, or took.
        self.reached: set[str] = set()
        self.lifted: set[str] = set()
        self.taken: list[str] = []  # What has been held off the table, in order.

    @property
    def choice(self) -> Choice | None:
        """The first thing gripped, else the first closed at, else the one visited longest.

        Only the first is final. There is one choice in a trial, so trying more earns nothing.
        """
        longest = max(self._seconds_at, key=self._seconds_at.__getitem__, default=None)
        return self.gripped or self._closed_at or longest

    @property
    def gripping(self) -> dict[str, int]:
        """What the fingers are closed on now, on the table or off it, with the hand's index."""
        held = {key[0]: key[1] for key, hold in self._holds.items() if hold.seconds >= TAKE_TIME}
        return held | {at.name: at.hand for at, visit in self._visits.items() if visit.is_grip}

    @property
    def lifted_now(self) -> set[str]:
        """The objects that are lifted now."""
        holds = self._holds.items()
        return {key[0] for key, hold in holds if key[2] == LIFT and hold.seconds >= LIFT_TIME}

    def is_held(self, name: str) -> bool:
        """Whether it is off the table and between closed fingers now."""
        return any(held == name for held, _, _ in self._holds)

    def is_released(self, name: str, world: WorldState) -> bool:
        """Whether the fingers have let go of an object that was taken, and is tracked now."""
        widths = self._grip_widths[name]
        widest = widths.get(LIFT, widths[TAKE]) + RELEASE
        return not any(_EMPTY_HAND <= world.hands[i].opening <= widest for i in self._near[name])

    def update(self, world: WorldState) -> None:
        frames = {name: frame for name, frame in world.objects.items() if name in self._sizes}
        fingers = [hand.frame[:3, 3].tolist() for hand in world.hands]
        self._near = {name: self._hands_at(name, frame, fingers) for name, frame in frames.items()}
        self._follow_visits(world)
        self._time = world.time

        # A hold outlasts a state in which its object is not tracked.
        holds = self._holds
        self._holds = {key: hold for key, hold in holds.items() if key[0] not in frames}
        for name, frame in frames.items():
            if self._near[name] or name not in self._start_heights:
                underside = frame[2, 3] - np.abs(frame[2, :3]) @ self._sizes[name] / 2
                rise = underside - self._start_heights.setdefault(name, underside)
                for index in self._near[name] if rise > TAKE else ():
                    self._follow_hold(world, name, index, rise, holds)

    def _hands_at(self, name: str, frame: Array, fingers: list[list[float]]) -> dict[int, float]:
        """The hands that are at an object, with their distances from it."""
        center, halves = frame[:3, 3].tolist(), self._halves[name]
        hands, radius = {}, math.hypot(*halves)
        for index, point in enumerate(fingers):
            if math.dist(point, center) < radius + REACH:
                local = ((point - frame[:3, 3]) @ frame[:3, :3]).tolist()
                # As `box_distance`, which is made for many points and slow for one.
                excess = [abs(x) - half for x, half in zip(local, halves, strict=True)]
                distance = math.hypot(*(max(x, 0) for x in excess)) + min(max(excess), 0)
                if distance < REACH:
                    hands[index] = distance
        return hands

    def _follow_visits(self, world: WorldState) -> None:
        """A hand that is at several things visits the nearest."""
        nearest: dict[int, str] = {}
        for name, hands in self._near.items():
            for index, distance in hands.items() if name in self._things else ():
                self.reached.add(name)
                if index not in nearest or distance < self._near[nearest[index]][index]:
                    nearest[index] = name
        visits = self._visits
        self._visits = {at: visit for at, visit in visits.items() if at.name not in self._near}
        for index, name in nearest.items():
            at, hand = Choice(name, index), world.hands[index]
            visit = self._visits[at] = visits.get(at) or _Visit(StillTimer(STALLED))
            self._seconds_at[at] += world.time - self._time
            visit.widest = max(visit.widest, hand.opening)
            closed = hand.opening <= visit.widest - RELEASE
            on_it = closed and self._fills(hand, name, world.objects[name], index)
            opening = np.array([hand.opening]) if on_it else None
            if closed:
                self._closed_at = self._closed_at or at
            visit.is_grip = visit.stall.update(world.time, opening) >= TAKE_TIME
            if visit.is_grip:
                self.gripped = self.gripped or at

    def _fills(self, hand: HandState, name: str, frame: Array, index: int) -> bool:
        """Whether the object is between the pads, and wide enough to have stopped them."""
        size, across = self._sizes[name], np.abs(hand.frame[:3, 0] @ frame[:3, :3])
        width = min((size / np.maximum(across, 1e-9)).min(), size.max())
        return self._near[name][index] < BETWEEN and _EMPTY_HAND <= hand.opening <= width + STALLED

    def _follow_hold(
        self, world: WorldState, name: str, index: int, rise: float, holds: dict[_HoldKey, _Hold]
    ) -> None:
        """An object is held while it is off the table and rides between fingers closed on it."""
        hand, frame = world.hands[index], world.objects[name]
        width = np.abs(hand.frame[:3, 0] @ frame[:3, :3]) @ self._sizes[name]
        if not _EMPTY_HAND <= hand.opening <= width + RELEASE:
            return
        in_hand = to_local(hand.frame, frame[None, :3, 3])[0]
        for height in (TAKE, LIFT) if rise > LIFT else (TAKE,):
            key = name, index, height
            hold = self._holds[key] = holds.get(key) or _Hold(StillTimer(_SLIP))
            held_for = hold.seconds = hold.in_hand.update(world.time, in_hand)
            hold.narrowest = min(hold.narrowest, hand.opening)
            if held_for < TAKE_TIME:
                continue
            self._grip_widths[name][height] = hold.narrowest
            if height == LIFT and held_for >= LIFT_TIME:
                self.lifted.add(name)
            if height == TAKE and name not in self.taken:
                self.taken.append(name)
            if name in self._things:
                self.gripped = self.gripped or Choice(name, index)
