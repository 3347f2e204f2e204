"""Filters on a follower's commands: one smooths them, and one keeps a grip across a handover.

A gripper holds by being commanded narrower than what is in it. Whatever starts again from the
measured pose, be it a driver or a commander, would take that force away.
"""

import numpy as np

from instructmove_ros.geometry import Array

LOADED = 0.3
"""N m of reported effort at which a gripper presses. The least that can be configured is 0.5."""

_MAX_GAP = 0.1  # Seconds. A command after a longer pause is left to the limiter.
_SQUEEZE = 0.015  # Metres inside the object, at which the emulated fingers give their full force.
_ECHO = 0.003  # Metres from the measured opening, within which a target only repeats it.
_JUMP = 0.005  # Metres.


class CommandInterpolator:
    """Ramps to each target, so 30 Hz commands are smooth at 200. Joints without one are NaN."""

    def __init__(self, size: int, period: float) -> None:
        self._period = self._interval = period
        self._start, self._end = np.full(size, np.nan), np.full(size, np.nan)
        self._began = -np.inf

    def set_target(self, target: Array, now: float) -> None:
        gap = now - self._began
        self._start = np.where(np.isnan(self._end), target, self.at(now - self._period))
        self._end = np.where(np.isnan(target), self._end, target)
        if gap < _MAX_GAP:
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


def initial_opening(opening: float, effort: float, widest: float) -> float:
    """The opening to command at startup, in metres: narrower than measured if it is gripping.

    `widest` is the widest thing that it can grip. Beyond that, it presses on its own stop.
    """
    holds = abs(effort) > LOADED and opening < widest + _ECHO
    return max(opening - _SQUEEZE, 0) if holds else opening


class GripKeeper:
    """Filters gripper targets. Once they jump to the measured opening, it drops those that would
    loosen the grip without opening the fingers. A gradual release is not delayed."""

    def __init__(self) -> None:
        self._last = -np.inf
        self._keeping = False

    def filter(self, target: float, sent: float, opening: float) -> float:
        """Returns the target, or NaN to drop it. `sent` is the gripper's current target."""
        if np.isnan(target):
            return target
        jumps = min(target - self._last, opening - sent) > _JUMP and target > opening - _ECHO
        self._keeping = (self._keeping or jumps) and sent < target < opening + _ECHO
        self._last = target
        return np.nan if self._keeping else target
