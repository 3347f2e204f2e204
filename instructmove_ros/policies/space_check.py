"""Tells actions of another space from those of a policy that is merely bad.

A sensible action, read in its own space, asks for about where the arms are. So one that is far off
as declared, and near in another space, is of that space. A random action is that now and then, and
so only a very close match is certain. On six joints, the two kinds of delta cannot be told apart.
"""

from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot import rotations
from instructmove_ros.robot.action_spaces import (
    ACTION_SPACES,
    DELTA_SPACES,
    HAND_SPACES,
    ActionSpace,
    action_names,
    action_spans,
)
from instructmove_ros.robot.embodiment import Arm, Robot

_ENOUGH, _REPEAT = 12, 4  # Suspect actions in a row; what one like the last counts as.
_CERTAIN, _NEAR, _FAR = 0.05, 0.25, 0.5  # Radians.
_LEVER = 0.3  # Metres of a hand's travel that count as a radian.
_STRAY = 0.1  # Radians out of range, which a poor policy's joints may be.
_DOWNWARDS = -0.5  # The most that a working hand's direction has along z.
_KEPT_GRIP, _WIDE_GRIP = 0.15, 0.35  # Of a gripper's travel.
_QUATERNION_ROW = 8  # A position, a quaternion and an opening. So many are the Franka's joints.


class SpaceGuess(NamedTuple):
    """The spaces that an action seems to be of, in place of the declared one."""

    spaces: tuple[ActionSpace, ...]
    """Empty if it is like none of ours."""
    certain: bool

    def __str__(self) -> str:
        return " or ".join(self.spaces)

    @property
    def choice(self) -> str:
        """What to declare. It never picks one of several, since the wrong one would be played."""
        return " or ".join(f'"{space}"' for space in self.spaces)


class SuspectCounter:
    """Counts suspect actions in a row. Those that agree soon add up, and random ones do not."""

    def __init__(self) -> None:
        self._count, self._last = 0, np.empty(0)

    def clear(self) -> None:
        self._count = 0

    def add(self, action: Array) -> bool:
        """Returns whether there are now enough to be certain."""
        repeats = self._count and np.abs(action - self._last).max() < _NEAR
        self._count, self._last = self._count + (_REPEAT if repeats else 1), action.copy()
        return self._count >= _ENOUGH


def guess_other_space(
    action: Array, declared: ActionSpace, robot: Robot, *present: Array
) -> SpaceGuess | None:
    """The space of a finite action, if it is not `declared`. `present` are states or targets."""
    fitting = [space for space in ACTION_SPACES if len(action_names(robot, space)) == len(action)]
    readings = {space: _Reading(action, space, robot, present) for space in fitting}
    own = readings.pop(declared, None)
    if own and own.leap < _FAR:
        return None
    if _has_quaternions(action, robot, present[0]):
        return SpaceGuess((), certain=True)
    if own is None:
        likely = [space for space, each in readings.items() if each.leap < _FAR or each.is_usual]
        return SpaceGuess(tuple(likely), certain=True) if fitting else None
    found = {space: other for space, other in readings.items() if _is_likelier(other, own)}
    if not found:
        return None
    return SpaceGuess(tuple(found), any(each.is_within(_CERTAIN) for each in found.values()))


def describe_unknown_space(action: Array, declared: ActionSpace, robot: Robot) -> str:
    """The cause and remedy for an action whose `SpaceGuess` has no spaces."""
    names, pose = action_names(robot, declared), action_names(robot, "hand_poses")
    remedy = f"{declared} are {', '.join(names)}"
    if len(action) == _QUATERNION_ROW * len(robot.arms):
        remedy += f"; a pose takes a rotation vector and no quaternion, so it has {len(pose)}"
    return f"{len(action)} numbers that are of no action space; {remedy}"


def _has_quaternions(action: Array, robot: Robot, state: Array) -> bool:
    """Whether it has about each hand's position, and then four numbers of unit length."""
    if len(action) != _QUATERNION_ROW * len(robot.arms):
        return False
    parts = np.clip(action, -1e9, 1e9).reshape(-1, _QUATERNION_ROW)
    places = [arm.grasp_frame(state[arm.span])[:3, 3] for arm in robot.arms.values()]
    is_near = np.linalg.norm(parts[:, :3] - places, axis=1).max() < _NEAR * _LEVER
    return is_near and np.allclose(np.linalg.norm(parts[:, 3:-1], axis=1), 1, atol=0.01)


def in_other_units(action: Array, space: ActionSpace, robot: Robot, state: Array) -> bool:
    """Whether an action would ask for about `state`, if it were in degrees or millimetres."""
    if space in DELTA_SPACES:
        return False
    for length, angle in ((1, np.pi / 180), (0.001, 1), (0.001, np.pi / 180)):
        scale = np.full(len(action), angle, float)
        for span in action_spans(robot, space).values() if space in HAND_SPACES else ():
            scale[span][:3] = length
        if (scale != 1).any() and _Reading(action * scale, space, robot, (state,)).leap < _NEAR:
            return True
    return False


class _Reading:
    """An action, read in one space."""

    def __init__(
        self, action: Array, space: ActionSpace, robot: Robot, present: tuple[Array, ...]
    ) -> None:
        self.space, self._present = space, present
        spans, action = action_spans(robot, space), np.clip(action, -1e9, 1e9)  # Or it overflows.
        self._parts = [(arm, action[spans[name]]) for name, arm in robot.arms.items()]
        self.leap = max(self._leap(arm, part[:-1]) for arm, part in self._parts)
        """How far it sends an arm, in radians."""

    def _leap(self, arm: Arm, motion: Array) -> float:
        if self.space in DELTA_SPACES:
            return np.abs(motion).max()
        if self.space == "joints":
            return min(np.abs(motion - each[arm.span][:-1]).max() for each in self._present)
        hands = arm.grasp_frame(np.array(self._present)[:, arm.span])
        cosines = ((hands[:, :3, :3] * rotations.matrices_of(motion[3:])).sum(axis=(1, 2)) - 1) / 2
        distances = np.linalg.norm(hands[:, :3, 3] - motion[:3], axis=1)
        return np.maximum(distances / _LEVER, np.arccos(np.clip(cosines, -1, 1))).min()

    def is_within(self, radians: float) -> bool:
        """A delta gets half as much, since small numbers are common by chance."""
        return self.leap < (radians / 2 if self.space in DELTA_SPACES else radians)

    @property
    def is_possible(self) -> bool:
        """Whether it is in the joints' ranges, or within reach above the table, or a short step."""
        if self.space in DELTA_SPACES:
            return self.leap < _FAR
        if self.space == "joints":
            return all(
                np.maximum(part - arm.upper, arm.lower - part)[:-1].max() < _STRAY
                for arm, part in self._parts
            )
        return all(
            part[2] > 0 and np.linalg.norm(part[:3] - arm.chain.base[:3, 3]) < arm.levers[0]
            for arm, part in self._parts
        )

    @property
    def is_usual(self) -> bool:
        """Whether it puts every hand above the table and pointing down, however far away."""
        if self.space in DELTA_SPACES or not self.is_possible:
            return False
        if self.space == "hand_poses":
            return all(rotations.matrices_of(p[3:6])[2, 2] < _DOWNWARDS for _, p in self._parts)
        hands = (arm.grasp_frame(part) for arm, part in self._parts)
        return all(hand[2, 3] > 0 and hand[2, 2] < _DOWNWARDS for hand in hands)

    @property
    def has_meant_grip(self) -> bool:
        """Whether each opening is about the present one, or too wide to be a zero."""
        return all(
            part[-1] > _WIDE_GRIP * arm.max_opening
            or min(abs(part[-1] - each[arm.span][-1]) for each in self._present)
            < _KEPT_GRIP * arm.max_opening
            for arm, part in self._parts
        )


def _is_likelier(other: _Reading, declared: _Reading) -> bool:
    if other.space not in DELTA_SPACES:
        return not declared.is_possible and (other.is_within(_NEAR) or other.is_usual)
    # A placeholder or an untrained network gives zeros too, but for the grippers as well.
    return other.is_within(_NEAR) and (other.has_meant_grip or declared.space == "hand_poses")
