"""The recent joint targets, which decide what the next delta is added to."""

from collections import deque

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot

_LAG = 12  # Control periods by which an arm that follows may trail its targets.
_LEAD = 0.08  # Radians, twice what may be left of an arm's sag once it is corrected.


class TargetHistory:
    """The last few targets. `add` each period's, and ask `origin` where the next actions start."""

    def __init__(self, robot: Robot, held: Array) -> None:
        self._joints = [slice(arm.span.start, arm.span.stop - 1) for arm in robot.arms.values()]
        self._recent = deque([held] * _LAG, _LAG)
        self._low = self._high = held  # Of the targets since `origin` was last asked.

    @property
    def last(self) -> Array:
        return self._recent[-1]

    def add(self, target: Array) -> None:
        self._recent.append(target)
        self._low, self._high = np.minimum(self._low, target), np.maximum(self._high, target)

    def origin(self, state: Array) -> Array:
        """The last target, less any lead that has built up while an arm did not follow.

        Only recent steps are ever taken back, so an arm that sags under zero deltas does not sink.
        """
        origin, low, high = self.last.copy(), np.min(self._recent, 0), np.max(self._recent, 0)
        behind = np.maximum(low - state, state - high)
        low, high = np.minimum(low, self._low), np.maximum(high, self._high)
        for span in self._joints:
            if behind[span].max() > _LEAD:
                lead = origin[span] - state[span]
                near = state[span] + lead * _LEAD / np.abs(lead).max()
                origin[span] = np.clip(near, low[span], high[span])
        self._low = self._high = origin
        return origin
