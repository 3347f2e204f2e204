"""Couples a follower to its leader without ever commanding a step."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm

APPROACH_SPEED = 0.35
"""Radians a second."""
SILENCE = 1.0
"""Seconds after which an arm that has sent nothing counts as gone."""

_APPROACH_GRIPPER_SPEED = 0.05
_AGREEMENT = 0.04  # Radians; the gripper's opening counts in proportion to its speed.
_HAND_SPEED = 4.0  # Radians a second. A leader that seems faster has glitched, or been dropped.
_MAX_LAG = 0.6  # Radians behind its command at which a follower is no longer following.
_LONGEST_PAUSE = 0.15


class Engagement:
    """One leader's coupling to its follower. Until they agree, the follower creeps to it."""

    def __init__(self, arm: Arm, command: Array | None = None) -> None:
        """`command` is the follower's last one, if something else has been driving it."""
        self._arm = arm
        self._speeds = np.append([APPROACH_SPEED] * (len(arm.home) - 1), _APPROACH_GRIPPER_SPEED)
        self._command = command
        self._last = self._slack = 0.0
        self.engaged = False

    def release(self) -> None:
        """Start again from wherever the follower is next."""
        self._command, self.engaged = None, False

    def follow(self, leader: Array, follower: Array, time: float) -> Array:
        """The command for one reading of the leader, taken at `time` seconds."""
        leader = np.clip(leader, self._arm.lower, self._arm.upper)
        elapsed, self._last = time - self._last, time
        elapsed = elapsed if 0 < elapsed < _LONGEST_PAUSE else 0
        if self._command is None or np.abs(self._command - follower)[:-1].max() > _MAX_LAG:
            self._command, self.engaged = follower.copy(), False
        gap = leader - self._command
        if self.engaged:
            # Slack for jitter is earned at a hand's speed, so it cannot add up over readings.
            self._slack = (
                min(self._slack, _AGREEMENT) + _HAND_SPEED * elapsed - np.abs(gap[:-1]).max()
            )
            self.engaged = self._slack >= 0
        else:
            self._slack = _AGREEMENT
            self.engaged = np.abs(gap / self._speeds).max() <= _AGREEMENT / APPROACH_SPEED
        if not self.engaged:
            # Along a straight line in joint space, the way that a hand would have taken it.
            gap = gap * min(1, elapsed / max(np.abs(gap / self._speeds).max(), 1e-9))
        self._command = self._command + gap
        return self._command
