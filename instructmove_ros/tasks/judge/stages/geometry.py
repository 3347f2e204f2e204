"""Whether objects' poses meet a predicate at one instant, and which predicates can coincide."""

from collections.abc import Mapping, Sequence

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tasks.judge.container_choice import REST, UPRIGHT, container_under
from instructmove_ros.tasks.judge.object_choice import BETWEEN
from instructmove_ros.tasks.judge.robofollow.goal_regions import (
    BESIDE,
    Z_TOLERANCE,
    is_beside,
    is_stacked,
)
from instructmove_ros.tasks.judge.world_state import HandState
from instructmove_ros.tasks.spec import SceneObject
from instructmove_ros.tasks.stages import Predicate

START_MARGIN = 0.04  # Metres. An operator may put each of two objects 2 cm from its place.

_GAP = 0.06  # Metres between the ends of two large objects that are beside each other.
_TOPPLED = np.cos(np.radians(60))
_BUTTON = 0.025  # Metres from the middle of an object's top, in plan.
_OVER, _UNDER = 0.008, 0.02  # How far from its top a fingertip that presses may seem to be.
_OFF_CENTRE = 0.015  # How far from the middle of the hand a thing that it grips may seem to be.
_SHUT = 0.003  # Fingers that are closer have nothing between them.
_GRID = np.mgrid[-1:1:41j, -1:1:41j].reshape(2, -1).T


class StageGeometry:
    """Tests the predicates that say where an object is, or how it stands."""

    def __init__(self, objects: Sequence[SceneObject]) -> None:
        self._sizes = {item.id: np.array(item.size) for item in objects}
        self._cavities = {item.id: item.cavity for item in objects if item.cavity}
        self.start = {item.id: item.pose.matrix for item in objects}
        """The frames that the spec gives."""

    def holds(self, predicate: Predicate, frames: Mapping[str, Array], margin: float = 0) -> bool:
        """Whether the frames meet it, at rest or not. `margin` widens `beside`, in metres."""
        name, target, frame = predicate.object, predicate.target, frames[predicate.object]
        match predicate.kind:
            case "upright":
                return bool(frame[2, 2] > UPRIGHT)
            case "toppled":
                return bool(frame[2, 2] < _TOPPLED)
            case "inside":
                under = container_under(frame, self._sizes[name], self._cavities, frames)
                return under is not None and under[0] == target and under[1] < REST
            case "on":
                return self._is_on(name, str(target), frames)
            case "beside":
                offset = (frame - frames[str(target)])[:2, 3]
                on_table = abs(self._level(name, frame, -1)) <= Z_TOLERANCE
                near = is_beside(offset, predicate.side, self._reach(predicate) + margin)
                # On a plate or a book, it is as low as on the table.
                return bool(on_table and near) and not self._is_over(name, str(target), frames)
        return False

    def is_pressed(self, name: str, frame: Array, fingertips: Array) -> bool:
        """Whether any of the fingertips (N, 3) is on the middle of an object's top."""
        over = fingertips[:, 2] - self._level(name, frame, 1)
        central = np.linalg.norm(fingertips[:, :2] - frame[:2, 3], axis=1) <= _BUTTON
        return bool((central & (over <= _OVER) & (over >= -_UNDER)).any())

    def is_between_fingers(self, name: str, frame: Array, hand: HandState) -> bool:
        """Whether the fingers are around it, or around a thin part, and so not on its top."""
        across = abs(to_local(hand.frame, frame[None, :3, 3])[0, 0])
        if hand.opening < _SHUT or across > max(hand.opening / 2, _OFF_CENTRE):
            return False
        is_deep = hand.frame[2, 3] < self._level(name, frame, 1) + BETWEEN
        return bool(is_deep or hand.opening >= min(self._sizes[name][:2]))

    def implies(self, done: Predicate, other: Predicate) -> bool:
        """Whether a robot that brings about one predicate can meet the other by the same motion."""
        if done == other or done.object != other.object:
            return done == other
        if other.kind == "lifted":
            return done.kind != "pressed"
        if not done.kind == other.kind == "beside":
            return False
        offsets = _GRID * self._reach(done)
        apart = (self.start[str(done.target)] - self.start[str(other.target)])[:2, 3]
        both = is_beside(offsets, done.side, self._reach(done))
        return bool((both & is_beside(offsets + apart, other.side, self._reach(other))).any())

    def _is_on(self, name: str, support: str, frames: Mapping[str, Array]) -> bool:
        underside = self._level(name, frames[name], -1)
        above_top = underside - self._level(support, frames[support], 1)
        if self._is_over(name, support, frames):
            return abs(above_top) <= Z_TOLERANCE
        apart = np.linalg.norm((frames[name] - frames[support])[:2, 3])
        return underside > Z_TOLERANCE and bool(is_stacked(apart, above_top))

    def _is_over(self, name: str, other: str, frames: Mapping[str, Array]) -> bool:
        """Whether one object's centre is within another's outline, in plan."""
        level = np.append(frames[name][:2, 3], frames[other][2, 3])
        local, size = to_local(frames[other], level[None])[0], self._sizes[other]
        if cavity := self._cavities.get(other):
            return bool(cavity.relative_radius(local, cavity.rim_size) <= 1)
        return bool((np.abs(local) <= size / 2).all())

    def _level(self, name: str, frame: Array, way: int) -> float:
        """The height of an object's top (`way` 1) or underside (-1)."""
        return float(frame[2, 3] + way * np.abs(frame[2, :3]) @ self._sizes[name] / 2)

    def _reach(self, beside: Predicate) -> float:
        return beside_reach(self._sizes[beside.object], self._sizes[str(beside.target)])


def beside_reach(size: Array, anchor_size: Array) -> float:
    """The most metres between the centres of an object and the anchor that it is beside."""
    return max(BESIDE, float(max(size[:2]) + max(anchor_size[:2])) / 2 + _GAP)
