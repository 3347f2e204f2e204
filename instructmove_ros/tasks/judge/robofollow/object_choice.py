"""Detects which object a trial went for, and with which arm, without knowing the goal."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.tasks.judge.object_choice import BETWEEN, STALLED, TAKE_TIME
from instructmove_ros.tasks.judge.robofollow.trace import Trace, first

AT_OBJECT = 0.03  # Metres from between the pads to the bounding box of what a hand is at.
MOVED = 0.02  # Metres, beyond which an object has been taken or disturbed.


class Approach(NamedTuple):
    """One arm's grasp of, push of or visit to an object, and the frame in which it began."""

    arm: str
    thing: str
    start: int


@dataclass(frozen=True, eq=False)
class GraspAttempt:
    """A closing of the fingers at an object. One in mid-air does not count."""

    act: Approach
    held: Array  # The frames in which the object was between the closed fingers.
    firm: bool  # Whether the fingers stopped on the object or lifted it, and did not miss it.


class ObjectChoices:
    """A trial's grasp attempts, firm grips and pushes, each in the order that they happened."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.grasps = sorted(self._grasps(), key=lambda grasp: grasp.act.start)
        self.grips = [grasp.act for grasp in self.grasps if grasp.firm]
        self.pushes = sorted(self._pushes(), key=lambda act: act.start)

    @property
    def choice(self) -> Approach | None:
        """The first thing gripped, else pushed, else closed at, else the one visited longest.

        There is one choice in a trial, so trying more earns nothing. It is that of the arm which
        acted first, so that a sequence whose first grasp misses keeps its intent.
        """
        acts = [*self.grips, *self.pushes, *(grasp.act for grasp in self.grasps)]
        if not acts:
            return self._longest_stay()
        arm = min(acts, key=lambda act: act.start).arm
        return next(act for act in acts if act.arm == arm)

    def lifted(self, name: str, held: Array) -> int | None:
        """The first frame by which an object had been held up for `TAKE_TIME`, if any."""
        up = held & (self._trace.objects[name].rise > MOVED)
        return first(self._trace.lasted(up, TAKE_TIME))

    def moved(self, name: str) -> int | None:
        """The first frame by which an object had been out of its place for `TAKE_TIME`, if any."""
        centers = self._trace.objects[name].centers
        away = np.linalg.norm(centers - centers[0], axis=1) > MOVED
        return first(self._trace.lasted(away, TAKE_TIME))

    def _grasps(self) -> list[GraspAttempt]:
        trace, grasps = self._trace, []
        frames = np.arange(trace.end + 1)
        for arm, hand in trace.hands.items():
            before = np.interp(trace.times - TAKE_TIME, trace.times, hand.openings)
            stalled = np.abs(hand.openings - before) < STALLED
            for closing in hand.closings():
                gap, name = min((gaps[closing.start], name) for name, gaps in hand.gaps.items())
                if gap >= AT_OBJECT:
                    continue
                filled = hand.openings > min(trace.things[name].item.size) / 2
                closed = (frames >= closing.start) & (frames <= closing.last)
                held = closed & filled & (hand.gaps[name] < AT_OBJECT)
                pinched = trace.lasted(held & (hand.gaps[name] < BETWEEN), TAKE_TIME) & stalled
                firm = bool(pinched.any()) or self.lifted(name, held) is not None
                grasps.append(GraspAttempt(Approach(arm, name, closing.start), held, firm))
        return grasps

    def _pushes(self) -> list[Approach]:
        """The things that moved while they were the nearest to a hand."""
        trace, pushes = self._trace, []
        for name in trace.things:
            if (moved := self.moved(name)) is None:
                continue
            began = max(int(np.searchsorted(trace.times, trace.times[moved] - TAKE_TIME)) - 1, 0)
            arms = (arm for arm in trace.hands if self._visits(arm, name)[began : moved + 1].any())
            pushes += [Approach(arm, name, moved) for arm in arms]
        return pushes

    def _longest_stay(self) -> Approach | None:
        stays = {}
        for arm, name in product(self._trace.hands, self._trace.things):
            if len(frames := np.flatnonzero(self._visits(arm, name))):
                stays[Approach(arm, name, int(frames[0]))] = len(frames)
        return max(stays, key=stays.__getitem__, default=None)

    def _visits(self, arm: str, name: str) -> Array:
        """The frames in which a hand is at this thing, and nearer to it than to any other."""
        gaps = self._trace.hands[arm].gaps
        return (gaps[name] < AT_OBJECT) & (gaps[name] == np.min([*gaps.values()], axis=0))
