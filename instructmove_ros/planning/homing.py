"""Takes an arm to a named pose on a live rig, around whatever is tracked."""

from collections.abc import Iterable

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Box, Obstacles
from instructmove_ros.planning.paths import resample
from instructmove_ros.planning.timing import travel
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import Limits

_PACE = 0.6  # Of the expert's, since people may be near.
_MAX_LEAD = 0.15  # Radians by which the target may run ahead of an arm that is held back.
_ARRIVED = 0.03
_PATIENCE = 5.0


class Homing:
    """The gripper stays as it is, so nothing is dropped."""

    def __init__(
        self,
        robot: Robot,
        arm: Arm,
        state: Array,
        joints: Array,
        boxes: Iterable[Box],
        limits: Limits,
    ) -> None:
        start = state[arm.span]
        obstacles = Obstacles(robot, arm, state, boxes)
        targets = travel(
            obstacles, start, np.append(joints, start[-1])[None], limits, np.random.default_rng(0)
        )
        if targets is None:
            raise InstructMoveError(f"the {arm.name} arm finds no clear path; move it clear first")
        self._targets = np.vstack([start, targets])
        self._times = np.arange(len(self._targets)) / CONTROL_RATE / _PACE
        self.duration = float(self._times[-1])
        self._progress = 0.0
        self._began: float | None = None
        self._last = 0.0
        self.failure = ""

    def target(self, now: float, commanded: Array, measured: Array) -> Array | None:
        """None once it is over. Arrival is measured, since firmware can misreport it."""
        if self._began is None:
            self._began = self._last = now
        target = resample(self._targets, self._times, np.array([self._progress]))[0]
        if np.abs(target - commanded).max() < _MAX_LEAD:
            self._progress += min(now - self._last, 0.1)
        self._last = now
        sent = np.abs(self._targets[-1] - commanded).max() < 1e-6
        if (
            self._progress > self.duration
            and sent
            and np.abs(target - measured)[:-1].max() < _ARRIVED
        ):
            return None
        if now - self._began > 2 * self.duration + _PATIENCE:
            self.failure = "did not arrive, and is holding"
            return None
        return target
