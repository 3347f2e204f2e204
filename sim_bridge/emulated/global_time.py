"""The RealSense SDK's global time, which a software camera has to work out for itself."""

from collections import deque

import numpy as np

from instructmove_ros.robot.snapshot import NANOSECONDS

_SAMPLES = 16  # One a second.


class GlobalTime:
    """A line fitted to recent readings of the camera's clock and the wall clock.

    So it follows a step of the wall clock slowly, and then overshoots.
    """

    def __init__(self, step: int) -> None:
        self._steps = deque([step] * _SAMPLES, maxlen=_SAMPLES)
        self._sampled = 0

    def of(self, stamp: int, step: int) -> int:
        """The global time of a stamp on `clock`, while the wall clock is `step` ahead of that."""
        if due := (stamp - self._sampled) // NANOSECONDS:
            self._steps.extend([step] * min(due, _SAMPLES))
            self._sampled = stamp
        if not any(self._steps):
            return stamp
        line = np.polyfit(range(1 - _SAMPLES, 1), np.array(self._steps, float), 1)
        return stamp + int(line @ ((stamp - self._sampled) / NANOSECONDS, 1))
