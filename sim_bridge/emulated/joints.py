"""What lies between an emulated arm's encoders and its links: sag, play, slip and wrong zeros."""

import numpy as np

from instructmove_ros.geometry import Array

USUAL_SAG, HEAVY_SAG = 0.04, 0.15
"""Radians by which gravity pulls a loaded joint off its target. No real figure is published."""

_PLAY = np.append([0.002] * 6, 0)  # Radians, which the motors' encoders do not see.
_SLIP_SPEED = 1.0  # rad/s
_FULL_LOAD = np.array([1, 4, 3, 0.8, 0.8, 0.8])  # N m at which a joint has all of its sag.


class Joints:
    """Converts between true configurations and those that the firmware knows. Both are (7,)."""

    def __init__(self, *, ideal: bool) -> None:
        self.sag = 0.0 if ideal else USUAL_SAG
        self._play: Array = np.zeros(7) if ideal else _PLAY
        self.signs = np.ones(7)
        self.zeros = np.zeros(7)
        """What each encoder reads at the true zero."""
        self.slip = np.zeros(7)
        """How far each link has been forced past its encoder."""
        self._slipped, self._gap = np.zeros(7), np.zeros(7)
        self._last: Array | None = None

    def lose_power(self) -> None:
        """The encoders find the links again."""
        self.slip[:] = self._slipped[:] = 0

    def measured(self, true: Array) -> Array:
        return (true - self._slipped + self._gap) * self.signs + self.zeros

    def driven(self, setpoint: Array, gravity: Array, period: float) -> Array:
        """Where the links go for this setpoint, under the joints' (6,) torques from gravity."""
        motors = (setpoint - self.zeros) * self.signs
        if self._last is not None:
            self._gap = np.clip(self._gap + motors - self._last, -self._play / 2, self._play / 2)
        self._last = motors
        most = _SLIP_SPEED * period
        self._slipped += np.clip(self.slip - self._slipped, -most, most)
        sag = self.sag * np.clip(gravity / _FULL_LOAD, -1, 1)
        return motors - self._gap + self._slipped + np.append(sag, 0)
