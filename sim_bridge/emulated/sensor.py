"""What a real camera makes of a rendered image. Emulated and modelled cameras share it."""

from dataclasses import replace
from typing import Self

import cv2
import numpy as np

from instructmove_ros.geometry import Array, invert
from instructmove_ros.robot.cameras import Camera, Intrinsics
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from sim_bridge import image_effects
from sim_bridge.emulated import optics
from sim_bridge.emulated.camera_models import D405, D455, CameraModel
from sim_bridge.emulated.stereo import StereoDepth

Motion = tuple[float, float]
"""How fast an image moves across and down, in radians a second."""
STILL = (0.0, 0.0)

_SPARE = 1 << 14  # Each frame's grain is a window, at one of this many offsets, on a fixed table.
_GAIN = 0.06  # Each camera has its own white balance.
_BLUR = (0.0008, 0.0016)  # Radians, as a Gaussian's deviation.
_SHARP = 0.35  # Pixels. Less blur changes nothing.
_EXPOSURE = (0.004, 0.016)  # Seconds.
_DROPS = (0.0, 0.02)  # The share of frames that never arrive.
_WORKING_RANGE = 0.2  # Metres from a wrist camera to what it looks at.


class ColorSensor:
    """One camera's lens and colour sensor, whose faults are drawn from `rng`."""

    def __init__(self, lens: Intrinsics, rng: np.random.Generator, *, ideal: bool = False) -> None:
        """An `ideal` one has only distortion and grain, so that a test can be exact."""
        self.lens, self._rng = lens, rng
        self._gains = np.diag(rng.uniform(1 - _GAIN, 1 + _GAIN, 3))
        self._blur, self._exposure = rng.uniform(*_BLUR) * lens.fx, rng.uniform(*_EXPOSURE)
        self._drops = rng.uniform(*_DROPS)
        if ideal:
            self._gains, self._blur, self._exposure, self._drops = np.eye(3), 0, 0, 0
        self._grain = rng.integers(0, 4, 3 * lens.width * lens.height + _SPARE, np.uint8)

    def drops_frame(self) -> bool:
        """Whether the next frame is lost on its way."""
        return self._rng.random() < self._drops

    def color(
        self, clean: Array, motion: Motion = STILL, rng: np.random.Generator | None = None
    ) -> Array:
        """What it makes of a pinhole colour image. The grain is from `rng`, or else its own."""
        color = optics.distort(clean, self.lens) if any(self.lens.distortion) else clean
        across, down = (2 * round(abs(v) * self._exposure * self.lens.fx / 2) + 1 for v in motion)
        if max(across, down) > 1:
            color = cv2.blur(color, (across, down))
        elif self._blur > _SHARP:
            color = image_effects.blurred(color, self._blur)
        color = cv2.transform(color, self._gains)
        more, less = (self._window(color, rng or self._rng) for _ in range(2))
        return cv2.subtract(cv2.add(color, more), less)

    def _window(self, like: Array, rng: np.random.Generator) -> Array:
        start = rng.integers(_SPARE)
        return self._grain[start : start + like.size].reshape(like.shape)


class DepthCamera(ColorSensor):
    """One RealSense. `lens` gains the model's distortion, unless it has its own."""

    def __init__(
        self, model: CameraModel, lens: Intrinsics, rng: np.random.Generator, *, ideal: bool = False
    ) -> None:
        if model.distorts and not any(lens.distortion):
            lens = replace(lens, distortion=optics.DISTORTION)
        self.stereo = StereoDepth(model, lens, rng, ideal=ideal)
        super().__init__(lens, rng, ideal=ideal)

    @classmethod
    def behind_lens(
        cls,
        camera: Camera,
        resolution: tuple[int, int],
        rng: np.random.Generator,
        model: CameraModel | None = None,
    ) -> Self:
        """For images that were drawn with their distortion. By default, the rig's usual model."""
        model = model or (D405 if camera.arm else D455)
        lens = camera.intrinsics(resolution).pinhole
        return cls(replace(model, distorts=False), lens, rng)

    def expose(
        self, clean: CameraImage, motion: Motion = STILL, rng: np.random.Generator | None = None
    ) -> CameraImage:
        """A pinhole image as the camera's driver would publish it."""
        color = self.color(clean.color, motion, rng)
        if not clean.has_depth:
            return CameraImage(color, intrinsics=self.lens)
        return CameraImage(color, self.stereo.measure(clean.depth, clean.color, rng=rng), self.lens)


def image_motion(robot: Robot, camera: str, snapshot: Snapshot) -> Motion:
    """That of the middle of a camera's image, as its arm moves it."""
    if not robot.cameras[camera].arm or not snapshot.velocity.any():
        return STILL
    moment = 0.01
    now, then = (
        robot.camera_frame(camera, snapshot.state + seconds * snapshot.velocity)
        for seconds in (0, moment)
    )
    x, y, z, _ = invert(then) @ now @ (0, 0, _WORKING_RANGE, 1)
    return x / z / moment, y / z / moment
