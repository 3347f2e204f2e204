"""Finds, in one arm's commands, where it grasped, let go or pushed."""

from typing import NamedTuple

import numpy as np

from examples.reference_policy.hand_poses import Hand
from examples.reference_policy.steps import Skill, Turn

_LOW = 0.2  # Metres. A hand that stays above this does nothing.
_AWAY = 0.06  # Metres from its start, which is more than an idle arm strays.
_CLOSED = 0.01  # Metres. A gripper that is told less than this squeezes.
_CLOSING = 0.006  # Metres in a row. The fingers narrow more slowly on their way to an object.
_LEVEL = 0.004  # Metres above its lowest, within which a hand is on a push's stroke.
_NEAR = 0.03  # Metres from a grasp.
_APPROACH = 4  # Rows before the fingers close, in which every hand is near.
_SQUARE = np.radians(10)


class Motion(NamedTuple):
    """What one arm did. A push's grasp and release are the two ends of its stroke."""

    skill: Skill
    grasp: Hand
    grasp_row: int
    release: Hand | None
    release_row: int
    """With no release, the last row."""
    has_missed: bool = False
    """Whether the hand came to the object once before the grasp that held."""

    @property
    def turn(self) -> Turn:
        if self.skill != Skill.PLACE or self.release is None:
            return Turn.ANY
        turned = self.release.yaw - self.grasp.yaw
        if abs(np.sin(turned)) < _SQUARE:
            return Turn.NONE
        return Turn.QUARTER if abs(np.cos(turned)) < _SQUARE else Turn.ANY


def departure(commands: list[Hand]) -> int | None:
    """The row at which the arm is seen to have set out, or None if it is idle."""
    positions = np.array([command.position for command in commands])
    if positions[:, 2].min() > _LOW:
        return None
    return int((np.linalg.norm(positions - positions[0], axis=1) > _AWAY).argmax())


def motion_of(commands: list[Hand]) -> Motion:
    openings = np.array([command.opening for command in commands])
    squeezing = openings < _CLOSED
    closings = np.flatnonzero(squeezing[1:] & ~squeezing[:-1])
    if not closings.size:
        return _push(commands)
    start = int(closings[-1])
    while start and openings[start - 1] - openings[start] > _CLOSING:
        start -= 1
    grasp = Hand(commands[start + 1].frame, openings[max(start - 1, 0)])
    has_missed = _came_and_left(commands[:start], grasp)
    if squeezing[-1]:
        return Motion(Skill.HOLD, grasp, start + 1, None, len(commands) - 1, has_missed)
    end = int(np.flatnonzero(squeezing)[-1]) + 1
    release = Hand(commands[end].frame, openings[end : end + 3].max())
    return Motion(Skill.PLACE, grasp, start + 1, release, end, has_missed)


def _came_and_left(commands: list[Hand], grasp: Hand) -> bool:
    distances = np.array([np.linalg.norm(each.position - grasp.position) for each in commands])
    nearest = np.minimum.accumulate(distances)
    return bool((distances - nearest > _NEAR).any() and (nearest[:-_APPROACH] < _NEAR).any())


def _push(commands: list[Hand]) -> Motion:
    positions = np.array([command.position for command in commands])
    stroke = np.flatnonzero(positions[:, 2] < positions[:, 2].min() + _LEVEL)
    start = int(stroke[0])
    end = int(stroke[np.linalg.norm(positions[stroke] - positions[start], axis=1).argmax()])
    return Motion(Skill.PUSH, commands[start], start, commands[end], end)
