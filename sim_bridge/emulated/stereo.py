"""The errors of a stereo camera's depth, fitted to real frames by `benchmarks/sensor_model.py`.

Errors are in disparity and widths are angles, so that one fit serves every baseline, range and
resolution. Both are given in the pixels of a matcher whose focal length is 430, as at 848x480.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import Intrinsics
from sim_bridge.emulated.camera_models import CameraModel

_MATCHER_FOCAL = 430
_WORKING_FOCAL = 200  # A matcher's window leaves no finer detail, so the work is done at this.
_SPARE = 64  # Each frame's noise is a window on a table that is larger by this many pixels.
_FIXED_SHARE = 0.6  # Of a random field's variance: the part that stays from frame to frame.
_EDGE = 2.0  # A step in disparity from which the matcher has full doubt of an edge.
_DARK, _CLIPPED = 50, 240  # Levels of grey under and over which the imagers see little texture.
_GLARE_RADIUS = 0.07  # Radians.
_FLATTER = 0.7  # Patches of noise are less tall than wide.
_FARTHEST = 16_000  # Millimetres.

RANGES = {
    "noise": (0.08, 0.24),
    "grain": (3.5, 7.5),
    "warp": (0.03, 0.14),
    "window": (2.0, 5.0),
    "fattening": (-0.9, 1.1),
    "smear": (1.2, 3.0),
    "smeared_step": (4.0, 9.0),
    "confidence": (2.0, 3.6),
    "edge_doubt": (0.0, 4.8),
    "dark_doubt": (0.0, 2.0),
    "glare_doubt": (0.5, 5.0),
    "glare_error": (-0.2, 0.12),
}
"""The least and the most of each of `Severity`'s fields."""


@dataclass(frozen=True)
class Severity:
    """How bad one camera's depth is, in its light and with its settings."""

    noise: float  # RMS of disparity.
    grain: float  # The width of the noise's patches, as a Gaussian's deviation.
    warp: float  # RMS of the smooth error that the factory's calibration leaves.
    window: float  # The matching window's radius.
    fattening: float  # How readily a near surface spreads by that much, in deviations.
    smear: float  # The blur across edges, as a Gaussian's deviation.
    smeared_step: float  # Larger steps in disparity stay sharp.
    confidence: float  # Deviations by which an easy match passes the threshold.
    edge_doubt: float  # Those of them that are lost at an edge,
    dark_doubt: float  # on black,
    glare_doubt: float  # and in a highlight or a lamp's reflection.
    glare_error: float  # False disparity in that reflection, for each square of its doubt.

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        return cls(**{name: rng.uniform(*ends) for name, ends in RANGES.items()})


class _Field:
    """Smooth noise of unit deviation, of which a part stays and a part changes with each frame."""

    def __init__(self, shape: tuple[int, int], grain: float, rng: np.random.Generator) -> None:
        self._fixed = self._smooth(shape, grain, rng) * _FIXED_SHARE**0.5
        larger = shape[0] + _SPARE, shape[1] + _SPARE
        self._changing = self._smooth(larger, grain, rng) * (1 - _FIXED_SHARE) ** 0.5

    def sample(self, rng: np.random.Generator) -> Array:
        (height, width), (top, left) = self._fixed.shape, rng.integers(_SPARE, size=2)
        return cv2.add(self._fixed, self._changing[top : top + height, left : left + width])

    @staticmethod
    def _smooth(shape: tuple[int, int], grain: float, rng: np.random.Generator) -> Array:
        margin = int(3 * grain) + 1
        white = rng.standard_normal(np.add(shape, 2 * margin), np.float32)
        field = cv2.GaussianBlur(white, (0, 0), grain, sigmaY=grain * _FLATTER)
        field = field[margin:-margin, margin:-margin]
        return field / field.std()


class StereoDepth:
    """Turns true depth into what one stereo camera measures, from its colour lens's viewpoint."""

    def __init__(
        self, model: CameraModel, lens: Intrinsics, rng: np.random.Generator, *, ideal: bool = False
    ) -> None:
        """An `ideal` camera has a least and a greatest range, and no error."""
        self._ideal, self._rng = ideal, rng
        self.severity = severity = Severity.drawn(rng)
        self._model, self._size = model, (lens.width, lens.height)
        step = max(round(lens.fx / _WORKING_FOCAL), 1)
        self._working = width, height = max(lens.width // step, 1), max(lens.height // step, 1)
        focal = lens.fx * width / lens.width
        self._scale = focal / _MATCHER_FOCAL
        self._at_1mm = _MATCHER_FOCAL * model.baseline
        self._greatest = self._at_1mm / (model.nearest * max(lens.width, 424) / 848)
        self._columns = np.tile(np.arange(width, dtype=np.float32), (height, 1))
        self._error, self._outline, self._confidence = (
            _Field((height, width), severity.grain * self._scale, rng) for _ in range(3)
        )
        self._bias, self._glare = self._fixed_errors(focal, rng)
        ends = (severity.dark_doubt, 0, 0, severity.glare_doubt / 2)
        self._doubts = np.interp(range(256), (10, _DARK, _CLIPPED, 255), ends).astype(np.float32)

    def measure(
        self,
        depth: Array,
        color: Array,
        unit: float = 0.001,
        rng: np.random.Generator | None = None,
    ) -> Array:
        """From 16-bit millimetres to 16-bit `unit`s of a metre. `color` may be of any size.

        This frame's noise is drawn from `rng`, or else from the camera's own.
        """
        severity, per_millimetre, rng = self.severity, 0.001 / unit, rng or self._rng
        least = self._at_1mm / min(_FARTHEST, 0xFFFE / per_millimetre)
        if self._ideal:
            in_range = (depth > self._at_1mm / self._greatest) & (depth < self._at_1mm / least)
            return (depth * in_range * per_millimetre + 0.5).astype(np.uint16)
        wrapped = cv2.resize(depth - np.uint16(1), self._working)  # No reading is the farthest.
        true = self._at_1mm / (wrapped.astype(np.float32) + 1)
        disparity, edges = self._matched(true, self._outline.sample(rng))
        grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
        doubt = cv2.LUT(cv2.resize(grey, self._working), self._doubts) + self._glare
        # A doubtful match is wrong by more, before it is dropped.
        disparity += self._error.sample(rng) * ((doubt + 3) * (severity.noise / 3)) + self._bias
        doubt = cv2.scaleAdd(edges, severity.edge_doubt, doubt)
        seen = doubt - self._confidence.sample(rng) < severity.confidence
        seen &= (cv2.min(true, disparity) > least) & (cv2.max(true, disparity) < self._greatest)
        seen &= self._unshadowed(true)
        return self._enlarged(self._at_1mm * per_millimetre / np.maximum(disparity, least), seen)

    def _fixed_errors(self, focal: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """The disparity that warp and a lamp's reflection add, and the reflection's doubt."""
        severity, (width, height) = self.severity, self._working
        y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        warp = np.tensordot(rng.standard_normal(5), [x, y, x * y, x * x, y * y], 1)
        across, down = rng.uniform(-0.8, 0.8, 2)
        away = np.hypot((x - across) * width, (y - down) * height) / (2 * focal * _GLARE_RADIUS)
        doubt = severity.glare_doubt * np.exp(-(away**2) / 2) * (away < 4)
        bias = (warp - warp.mean()) * severity.warp / warp.std() + severity.glare_error * doubt**2
        return bias.astype(np.float32), doubt.astype(np.float32)

    def _matched(self, true: Array, outline: Array) -> tuple[Array, Array]:
        """The disparity that a window finds, and how much of an edge each pixel is, up to 1."""
        severity = self.severity
        reach = severity.window * self._scale
        radius = max(round(reach), 1)
        window, covered = np.ones((2 * radius + 1,) * 2, np.uint8), min(reach / radius, 1)
        # How much more it rises than falls within the window: nothing on a plane of any slope.
        bend = cv2.scaleAdd(true, -2, cv2.dilate(true, window) + cv2.erode(true, window))
        fattened = true + np.maximum(bend, 0) * (outline < severity.fattening + 2 * (covered - 1))
        sigma = severity.smear * self._scale
        side = 2 * round(2 * sigma) + 1
        step = cv2.morphologyEx(fattened, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
        smeared = cv2.GaussianBlur(fattened, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)
        small = cv2.scaleAdd(outline, severity.smeared_step / 4, step) < severity.smeared_step
        cv2.copyTo(smeared, small.view(np.uint8), fattened)
        edges = cv2.morphologyEx(np.abs(bend), cv2.MORPH_CLOSE, None)  # It is 0 halfway up a step.
        return fattened, np.minimum(edges, _EDGE) * (covered / _EDGE)

    def _unshadowed(self, true: Array) -> Array:
        """Where both imagers see what the colour lens does."""
        model, seen = self._model, np.ones(true.shape, bool)
        # The left imager's case is the right one's in a mirror.
        for way, offset in ((-1, model.baseline - model.color_offset), (1, model.color_offset)):
            if offset > 0:
                shift = offset / model.baseline * self._scale
                columns = cv2.scaleAdd(np.ascontiguousarray(true[:, ::way]), shift, self._columns)
                visible = columns > np.maximum.accumulate(columns, axis=1) - 0.25
                if not model.wide_imagers:
                    visible &= columns < true.shape[1]
                seen &= visible[:, ::way]
        return seen

    def _enlarged(self, depth: Array, seen: Array) -> Array:
        """At full size. It is interpolated, but neither into a hole nor across a sharp step."""
        depth = (depth + 0.5).astype(np.uint16) * seen
        if self._working == self._size:
            return depth
        smooth, sharp = (
            cv2.resize(depth, self._size, interpolation=method)
            for method in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
        )
        jumps = cv2.absdiff(smooth, sharp) > sharp >> 6
        return cv2.copyTo(sharp, jumps.view(np.uint8), smooth)
