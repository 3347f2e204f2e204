"""Couples a follower to its leader without ever commanding a step."""

from collections.abc import Callable, Sequence

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.path_checks import closes_in
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.robot.embodiment import Arm

APPROACH_SPEED = 0.35
"""Radians a second."""

_APPROACH_GRIPPER_SPEED = 0.05
_AGREEMENT = 0.04  # Radians; the gripper's opening counts in proportion to its speed.
_HAND_SPEED = 4.0  # Radians a second. A leader that seems faster has glitched, or been dropped.
_MAX_LAG = 0.6  # Radians behind its command at which a follower is no longer following.
_LONGEST_PAUSE = 0.15

SeenObstacles = Callable[[], Sequence[Box]]
"""Gives what stands on the table now."""


class Engagement:
    """One leader's coupling to its follower. Until they agree, the follower creeps to it."""

    def __init__(
        self, arm: Arm, command: Array | None = None, obstacles: SeenObstacles = list
    ) -> None:
        """`command` is the follower's last one, if something else has been driving it."""
        self._arm, self._obstacles, self._blocked = arm, obstacles, False
        self._speeds = np.append([APPROACH_SPEED] * (len(arm.home) - 1), _APPROACH_GRIPPER_SPEED)
        self._command = command
        self._last = self._slack = 0.0
        self.engaged = False

    @property
    def hint(self) -> str:
        """What to tell the operator until it is engaged."""
        name = self._arm.name
        if self._blocked:
            return f"an object is in the {name} arm's way; bring its leader nearer, or higher"
        return f"wait until the {name} arm has caught up with its leader"

    def release(self) -> None:
        """Start again from wherever the follower is next."""
        self._command, self.engaged = None, False

    def disengage(self) -> None:
        """Approach the leader anew from the last command, which keeps a gripper's squeeze."""
        self.engaged = False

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
            step = self._command, self._command + gap
            if elapsed:
                self._blocked = closes_in(self._arm, *step, self._obstacles())
            if self._blocked:
                return self._command
        self._command = self._command + gap
        return self._command
