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
_SURE = 3.6  # Deviations by which the confidence of an easy match lies above its threshold.
_DARK, _CLIPPED = 70, 245  # Levels of colour under and over which the imagers see little texture.
_GLARE_RADIUS = 0.06  # Radians.
_FARTHEST = 20_000  # Millimetres.

RANGES = {
    "noise": (0.08, 0.22),
    "grain": (2.5, 5.0),
    "warp": (0.04, 0.16),
    "fattening": (1.0, 4.0),
    "smear": (1.5, 3.5),
    "smeared_step": (4.0, 9.0),
    "edge_doubt": (1.5, 4.0),
    "dark_doubt": (1.0, 3.0),
    "glare_doubt": (1.0, 4.0),
}
"""The least and the most of each of `Severity`'s fields."""


@dataclass(frozen=True)
class Severity:
    """How bad one camera's depth is, in its light and with its settings."""

    noise: float  # RMS of disparity.
    grain: float  # The width of the noise's patches, as a Gaussian's deviation.
    warp: float  # RMS of the smooth error that the factory's calibration leaves.
    fattening: float  # How far a near surface spreads over what is behind it.
    smear: float  # The blur across edges, as a Gaussian's deviation.
    smeared_step: float  # Larger steps in disparity stay sharp.
    edge_doubt: float  # Deviations of confidence that are lost at an edge,
    dark_doubt: float  # on black,
    glare_doubt: float  # and in a highlight or a lamp's reflection.

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        return cls(**{name: rng.uniform(*ends) for name, ends in RANGES.items()})


class _Field:
    """Smooth noise of unit deviation, of which a part stays and a part changes with each frame."""

    def __init__(self, shape: tuple[int, int], grain: float, rng: np.random.Generator) -> None:
        self._rng = rng
        self._fixed = self._smooth(shape, grain) * _FIXED_SHARE**0.5
        larger = shape[0] + _SPARE, shape[1] + _SPARE
        self._changing = self._smooth(larger, grain) * (1 - _FIXED_SHARE) ** 0.5

    def sample(self) -> Array:
        (height, width), (top, left) = self._fixed.shape, self._rng.integers(_SPARE, size=2)
        return cv2.add(self._fixed, self._changing[top : top + height, left : left + width])

    def _smooth(self, shape: tuple[int, int], grain: float) -> Array:
        margin = int(3 * grain) + 1
        white = self._rng.standard_normal(np.add(shape, 2 * margin), np.float32)
        field = cv2.GaussianBlur(white, (0, 0), grain)[margin:-margin, margin:-margin]
        return field / field.std()


class StereoDepth:
    """Turns true depth into what one stereo camera measures, from its colour lens's viewpoint."""

    def __init__(self, model: CameraModel, lens: Intrinsics, rng: np.random.Generator) -> None:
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
        y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        warp = np.tensordot(rng.standard_normal(5), [x, y, x * y, x * x, y * y], 1)
        self._warp = ((warp - warp.mean()) * severity.warp / warp.std()).astype(np.float32)
        across, down = rng.uniform(-0.8, 0.8, 2)
        away = np.hypot((x - across) * width, (y - down) * height) / (2 * focal * _GLARE_RADIUS)
        self._glare = (severity.glare_doubt * np.exp(-(away**2) / 2)).astype(np.float32)
        self._glare[self._glare < 0.01] = 0  # Denormal numbers are slow.
        ends = (severity.dark_doubt, 0, 0, severity.glare_doubt)
        self._doubts = np.interp(range(256), (20, _DARK, _CLIPPED, 255), ends).astype(np.float32)

    def measure(self, depth: Array, color: Array, unit: float = 0.001) -> Array:
        """From 16-bit millimetres to 16-bit `unit`s of a metre. `color` may be of any size."""
        # No reading wraps round to the farthest.
        true = self._at_1mm / ((depth - np.uint16(1)).astype(np.float32) + 1)
        true = cv2.resize(true, self._working, interpolation=cv2.INTER_LINEAR)
        disparity, edges = self._matched(true)
        red, green, blue = cv2.split(
            cv2.resize(color, self._working, interpolation=cv2.INTER_NEAREST)
        )
        doubt = cv2.LUT(cv2.max(cv2.max(red, green), blue), self._doubts) + self._glare
        # A doubtful match is wrong by more, before it is dropped.
        disparity += self._error.sample() * (1 + doubt * doubt / 2) * self.severity.noise
        disparity += self._warp
        seen = (
            cv2.scaleAdd(edges, self.severity.edge_doubt, doubt) < self._confidence.sample() + _SURE
        )
        least = self._at_1mm / min(_FARTHEST, 0xFFFF * unit * 1000)
        seen &= (np.minimum(true, disparity) > least) & (
            np.maximum(true, disparity) < self._greatest
        )
        seen &= self._unshadowed(true)
        disparity, seen = self._enlarged(np.maximum(disparity, least), seen.view(np.uint8))
        return (self._at_1mm / (unit * 1000) / disparity + 0.5).astype(np.uint16) * seen

    def _matched(self, true: Array) -> tuple[Array, Array]:
        """The disparity that a window finds, and how much of an edge each pixel is, up to 1."""
        severity, outline = self.severity, self._outline.sample()
        reach = severity.fattening * self._scale
        radius = int(reach) + 1
        window = np.ones((2 * radius + 1,) * 2, np.uint8)
        # Both are equal on a plane, however it slopes.
        bend = (cv2.dilate(true, window) - true) - (true - cv2.erode(true, window))
        taken = np.clip(outline + (3 * reach / radius - 1), 0, 1)
        fattened = true + np.maximum(bend, 0) * taken
        sigma = severity.smear * self._scale
        side = 2 * round(2 * sigma) + 1
        step = cv2.morphologyEx(fattened, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
        smeared = cv2.GaussianBlur(fattened, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)
        small = cv2.scaleAdd(outline, severity.smeared_step / 4, step) < severity.smeared_step
        cv2.copyTo(smeared, small.view(np.uint8), fattened)
        return fattened, np.minimum(np.abs(bend) / _EDGE, 1)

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

    def _enlarged(self, disparity: Array, seen: Array) -> tuple[Array, Array]:
        if self._working == self._size:
            return disparity, seen
        smooth, sharp = (
            cv2.resize(disparity, self._size, interpolation=method)
            for method in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
        )
        jumps = cv2.absdiff(smooth, sharp) > self.severity.smeared_step / 4
        cv2.copyTo(sharp, jumps.view(np.uint8), smooth)
        return smooth, cv2.resize(seen, self._size, interpolation=cv2.INTER_NEAREST)
