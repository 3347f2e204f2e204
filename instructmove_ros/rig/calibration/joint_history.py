"""Tells from an arm's measured joints whether it stood still."""

from collections import deque

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import NANOSECONDS

STILL_TIME = NANOSECONDS // 2
"""Nanoseconds an arm must be still before an image counts. It also covers late camera stamps."""

_MAX_MOTION = 0.001  # Radians: about half a pixel.
_LONGEST_GAP = 0.2  # Seconds between two readings.
_MAX_READINGS = 2000  # Ten seconds at the fastest rate.


class JointHistory:
    """The recent configurations of one arm, with their stamps."""

    def __init__(self) -> None:
        self._readings: deque[tuple[int, Array]] = deque(maxlen=_MAX_READINGS)

    def add(self, stamp: int, configuration: Array) -> None:
        if stamp > self.stamp and np.isfinite(configuration).all():
            self._readings.append((stamp, configuration))

    @property
    def stamp(self) -> int:
        """The latest reading's stamp in nanoseconds, or zero."""
        return self._readings[-1][0] if self._readings else 0

    @property
    def latest(self) -> Array:
        return self._readings[-1][1]

    def since(self, stamp: int) -> tuple[Array, Array]:
        """The later readings: the seconds from `stamp` to each, and their configurations."""
        later = [reading for reading in self._readings if reading[0] >= stamp]
        seconds = np.array([(taken - stamp) / NANOSECONDS for taken, _ in later])
        return seconds, np.array([configuration for _, configuration in later])

    def before(self, stamp: int, seconds: Array) -> Array:
        """The configurations (N, joints) at these times before `stamp`, interpolated."""
        start = stamp - round((seconds.max() + _LONGEST_GAP) * NANOSECONDS)
        times, rows = self.since(min(start, self.stamp))
        wanted = (stamp - min(start, self.stamp)) / NANOSECONDS - seconds
        return np.column_stack([np.interp(wanted, times, joint) for joint in rows.T])

    def still_at(self, stamp: int) -> Array | None:
        """The configuration at `stamp`, if readings on both sides show that the arm had settled."""
        stamps = np.array([taken for taken, _ in self._readings])
        first = int(np.searchsorted(stamps, stamp - STILL_TIME, "right")) - 1
        last = int(np.searchsorted(stamps, stamp))
        if first < 0 or last == len(stamps):
            return None
        span = np.array([self._readings[index][1] for index in range(first, last + 1)])
        return span[-1] if np.ptp(span[:, :-1], axis=0).max() <= _MAX_MOTION else None
