"""A model of a RealSense camera's noise in colour and depth."""

import cv2
import numpy as np

from instructmove_ros.geometry import Array
from sim_bridge.emulated.camera_models import D405, D455, CameraModel

__all__ = ["D405", "D455", "ColorNoise", "SensorNoise"]

_DISPARITY_NOISE = 0.08 / 430  # Radians: 0.08 pixels RMS at a focal length of 430.
_EDGE = 0.04  # A step of this share of the range, from one pixel to the next, casts a shadow.
_SPARE = 1 << 14  # Each frame's noise is a window, at one of this many offsets, on a fixed table.


class ColorNoise:
    """Adds a sensor's grain to clean colour images."""

    def __init__(self, size: tuple[int, int], rng: np.random.Generator) -> None:
        self._rng = rng
        self._grain = rng.integers(0, 4, 3 * size[0] * size[1] + _SPARE, np.uint8)

    def color(self, clean: Array) -> Array:
        brighter = cv2.add(clean, self._window(self._grain, clean))
        return cv2.subtract(brighter, self._window(self._grain, clean))

    def _window(self, table: Array, like: Array) -> Array:
        start = self._rng.integers(_SPARE)
        return table[start : start + like.size].reshape(like.shape)


class SensorNoise(ColorNoise):
    """Adds a stereo camera's noise to clean images. Depth goes from mm to its own units."""

    def __init__(self, model: CameraModel, size: tuple[int, int], rng: np.random.Generator) -> None:
        super().__init__(size, rng)
        pixels = size[0] * size[1]
        self._scale = 0.001 / model.depth_unit
        spread = self._scale * _DISPARITY_NOISE / model.baseline
        self._error = rng.normal(0, spread, pixels + _SPARE).astype(np.float32)
        self._nearest = model.nearest * max(size[0], 424) / 848
        self._farthest = min(0xFFFF / self._scale, 20_000)

    def depth(self, clean: Array) -> Array:
        z = clean.astype(np.float32)
        # A fixed error in disparity is one in depth that grows with the square of the range.
        raw = self._window(self._error, z) * z
        raw += self._scale
        raw *= z
        raw += 0.5
        # The second imager cannot see the background just to the left of anything nearer.
        seen = (z >= self._nearest) & (z < self._farthest) & (raw < 0xFFFF)
        seen[:, :-1] &= z[:, 1:] > z[:, :-1] * (1 - _EDGE)
        raw *= seen
        return raw.astype(np.uint16)
