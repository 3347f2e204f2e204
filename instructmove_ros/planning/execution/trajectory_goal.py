"""A requested trajectory, with its feedback and result.

Messages are read by their fields' names, so rclpy's classes and decoded bytes both serve.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.snapshot import NANOSECONDS

# These two bound the time that reading and checking take from a driver's loop.
MAX_POINTS = 2000
MAX_DURATION = 120.0

_GOAL_TOLERANCE = 0.02  # Radians. The gripper has none, since it may close on something.
_GOAL_TIME = 2.0
_FINGERS_APART = 0.002  # Metres of opening by which two fingers' positions may disagree.
_FIELDS = ("positions", "velocities", "accelerations")


class ErrorCode(IntEnum):
    """The error codes of control_msgs/FollowJointTrajectory."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    INVALID_JOINTS = -2
    OLD_HEADER_TIMESTAMP = -3
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class TrajectoryError(InstructMoveError):
    """A trajectory was refused or abandoned, with the action's error code."""

    def __init__(self, reason: str, code: ErrorCode = ErrorCode.INVALID_GOAL) -> None:
        super().__init__(reason)
        self.code = code


class TrajectoryResult(NamedTuple):
    """How a trajectory ended."""

    code: ErrorCode
    message: str


class TrajectoryFeedback(NamedTuple):
    """A trajectory's progress. Each array is (2, arm's joints): positions, then velocities."""

    seconds: float
    desired: Array
    actual: Array


@dataclass(frozen=True, eq=False)
class Tolerances:
    """The errors allowed. Each array is (2, arm's joints): on position, then on velocity."""

    path: Array
    goal: Array
    goal_time: float  # Seconds past the end, for the arm to arrive.


class TrajectoryGoal:
    """A parsed trajectory. Another thread may read its progress, and set `cancelled`."""

    def __init__(self, arm: Arm, trajectory: Any, tolerances: Tolerances | None = None) -> None:
        """Refuses a trajectory_msgs/JointTrajectory that is malformed, wherever the arm may be."""
        points = trajectory.points
        check_point_count(len(points))
        self.names = list(trajectory.joint_names) if points else []
        self.stamp = _nanoseconds(trajectory.header.stamp)
        self.times = np.array([_nanoseconds(p.time_from_start) for p in points]) / NANOSECONDS
        self.tolerances = tolerances or read_tolerances(arm, (), (), None)
        self._indices, self._factors = _locate(arm, self.names)
        self.joints, first = np.unique(self._indices, return_index=True)
        """The joints that it names, as indices in the arm's order."""
        named = np.array([_read_field(points, f, len(self.names)) for f in _FIELDS]) * self._factors
        self.points = named[..., first]
        """Positions, velocities and accelerations (3, points, joints). Those left out are NaN."""
        if points:
            self._check(points, named[0])
        self.progress: TrajectoryFeedback | None = None
        self.measured_at = 0  # The stamp of the measurements in `progress`.
        self.outcome: TrajectoryResult | None = None
        self.cancelled = False

    def in_goal_order(self, values: Array) -> Array:
        """Values for every joint of the arm, in the order and units of `names`."""
        return values[..., self._indices] / self._factors

    def _check(self, points: Sequence[Any], named_positions: Array) -> None:
        times, (positions, velocities, accelerations) = self.times, np.isnan(self.points)
        if not self.names:
            raise TrajectoryError("it names no joints", ErrorCode.INVALID_JOINTS)
        for faulty, fault in (
            (positions[:, 0], "has no positions"),
            (velocities[:, 0] & ~accelerations[:, 0], "has accelerations but no velocities"),
            ([any(point.effort) for point in points], "has efforts, which the arm cannot follow"),
            (times < 0, "has a negative time_from_start"),
            (np.diff(times, prepend=-1) <= 0, "is no later than the point before it"),
        ):
            if np.any(faulty):
                raise TrajectoryError(f"point {np.argmax(faulty)} {fault}")
        if times[-1] > MAX_DURATION:
            raise TrajectoryError(f"it lasts {times[-1]:g} s; send at most {MAX_DURATION:g} s")
        taken = self.points[0][:, np.searchsorted(self.joints, self._indices)]
        if np.abs(named_positions - taken).max() > _FINGERS_APART:
            raise TrajectoryError("the fingers move as one; give them the same opening")


def refusal_result(error: InstructMoveError) -> TrajectoryResult:
    code = error.code if isinstance(error, TrajectoryError) else ErrorCode.INVALID_GOAL
    return TrajectoryResult(code, f"refused: {error}")


def check_point_count(points: int) -> None:
    if points > MAX_POINTS:
        raise TrajectoryError(f"it has {points} points; send at most {MAX_POINTS}")


def read_tolerances(arm: Arm, path: Sequence[Any], goal: Sequence[Any], time: Any) -> Tolerances:
    """Parse control_msgs/JointTolerance lists and a Duration. Zero asks for the default, and a
    negative bound for none. Accelerations are not measured, so bounds on them are ignored."""
    bounds = np.full((2, 2, len(arm.joint_names)), np.inf)
    bounds[1, 0, :-1] = _GOAL_TOLERANCE
    for kind, entries in zip(bounds, (path, goal), strict=True):
        indices, factors = _locate(arm, [entry.name for entry in entries])
        for entry, index, factor in zip(entries, indices, factors, strict=True):
            given = np.array([entry.position, entry.velocity]) * factor
            if np.isnan(given).any():
                raise TrajectoryError(f"a tolerance for {entry.name} is not a number")
            kind[:, index] = np.select([given > 0, given < 0], [given, np.inf], kind[:, index])
    seconds = _nanoseconds(time) / NANOSECONDS if time else 0
    goal_time = min(seconds, MAX_DURATION) if seconds > 0 else _GOAL_TIME
    return Tolerances(bounds[0], bounds[1], goal_time)


def _locate(arm: Arm, names: Iterable[str]) -> tuple[Array, Array]:
    """Each name's index in the arm, and its factor: a finger's travel is a share of the opening."""
    known = {name: (index, 1) for index, name in enumerate(arm.joint_names)}
    known |= {finger.joint: (len(known) - 1, len(arm.fingers)) for finger in arm.fingers}
    found = {}
    for name in names:
        if name not in known:
            raise TrajectoryError(str(unknown("joint", name[:40], known)), ErrorCode.INVALID_JOINTS)
        if name in found:
            raise TrajectoryError(f"{name} is named twice", ErrorCode.INVALID_JOINTS)
        found[name] = known[name]
    indices, factors = np.array(list(found.values()), int).reshape(-1, 2).T
    return indices, factors


def _read_field(points: Sequence[Any], field: str, width: int) -> Array:
    rows = [getattr(point, field) for point in points]
    lengths = np.array(list(map(len, rows)), int)
    if (wrong := (lengths != 0) & (lengths != width)).any():
        index = wrong.argmax()
        raise TrajectoryError(f"point {index} has {lengths[index]} {field} for {width} joints")
    values, given = np.full((len(rows), width), np.nan), lengths > 0
    if given.any():
        values[given] = np.concatenate(rows).reshape(-1, width)
    # No real value comes near this bound, and far larger ones would overflow in a spline.
    if (wrong := given & ~(np.abs(values) < 1e12).all(axis=1)).any():
        raise TrajectoryError(f"point {wrong.argmax()} has {field} that are not finite numbers")
    return values


def _nanoseconds(time: Any) -> int:
    return time.sec * NANOSECONDS + time.nanosec
