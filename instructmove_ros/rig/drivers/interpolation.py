"""Spreads each command over the time until the next, so that 30 Hz targets are smooth at 200."""

import numpy as np

from instructmove_ros.geometry import Array

_LONGEST = 0.1  # Seconds. A command after a longer pause is left to the limiter.


class CommandInterpolator:
    """Joints that have had no command are NaN."""

    def __init__(self, size: int, period: float) -> None:
        self._period = self._interval = period
        self._start, self._end = np.full(size, np.nan), np.full(size, np.nan)
        self._began = -np.inf

    def aim(self, target: Array, now: float) -> None:
        gap = now - self._began
        self._start = np.where(np.isnan(self._end), target, self.at(now - self._period))
        self._end = np.where(np.isnan(target), self._end, target)
        if gap < _LONGEST:
            self._interval += 0.2 * (gap - self._interval)
        else:
            self._start = self._end
        self._began = now

    def at(self, now: float) -> Array:
        """Where the arm should be one period from now."""
        # Longer than the interval, so that a late command does not bring the arm to a halt.
        duration = max(2 * self._interval - self._period, self._period)
        progress = (now + self._period - self._began) / duration
        return self._end if progress >= 1 else self._start + (self._end - self._start) * progress
