"""Keeps hold of an object when control changes hands.

A gripper holds by being commanded narrower than what is in it. Whatever starts again from the
measured pose, be it a driver or a commander, would take that force away.
"""

import numpy as np

_LOADED = 0.3  # N m of reported effort. The least that can be configured is 0.5.
_SQUEEZE = 0.015  # Metres inside the object, at which the emulated fingers give their full force.
_ECHO = 0.003  # Metres from the measured opening, within which a target only repeats it.
_LEAP = 0.005


def first_target(opening: float, effort: float, widest: float) -> float:
    """For a driver that cannot know the arm's last target."""
    holds = abs(effort) > _LOADED and opening < widest - _ECHO
    return max(opening - _SQUEEZE, 0) if holds else opening


class GripKeeper:
    """Once the commands leap to the measured opening, it passes over those that would loosen the
    grip without opening the fingers. A release that is commanded gradually is not delayed."""

    def __init__(self) -> None:
        self._last = -np.inf
        self._keeping = False

    def passed(self, target: float, sent: float, opening: float) -> float:
        """The target, or NaN to leave it out. `sent` is the one that the gripper has."""
        if np.isnan(target):
            return target
        leaps = min(target - self._last, opening - sent) > _LEAP and target > opening - _ECHO
        self._keeping = (self._keeping or leaps) and sent < target < opening + _ECHO
        self._last = target
        return np.nan if self._keeping else target
