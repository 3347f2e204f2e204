"""Pinhole cameras, their lenses, and where they are mounted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from instructmove_ros.geometry import Array, Pose

NATIVE_RESOLUTION = (1280, 720)


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera's intrinsics, in pixels, with (0, 0) at the top left pixel's centre."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0, 0, 0, 0, 0)
    """OpenCV's `plumb_bob` coefficients, which `project` and `unproject` leave out."""

    @classmethod
    def centred(cls, width: int, height: int, focal_length: float) -> Self:
        return cls(width, height, focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    def at(self, resolution: tuple[int, int]) -> Self:
        """The same lens in another mode. As a RealSense does, it scales to fill, and crops."""
        width, height = resolution
        scale = max(width / self.width, height / self.height)
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * scale,
            fy=self.fy * scale,
            cx=(self.cx - (self.width - 1) / 2) * scale + (width - 1) / 2,
            cy=(self.cy - (self.height - 1) / 2) * scale + (height - 1) / 2,
        )

    def subsampled(self, step: int, size: tuple[int, int]) -> "Intrinsics":
        """Those of an image of this size, made of every `step`th pixel. They have no distortion."""
        return Intrinsics(*size, self.fx / step, self.fy / step, self.cx / step, self.cy / step)

    @property
    def pinhole(self) -> Self:
        """The same lens without its distortion."""
        return replace(self, distortion=(0,) * 5)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: Array) -> Array:
        """Pixel coordinates (..., 2) of points in the optical frame."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, columns: Array, rows: Array) -> Array:
        """The points (..., 3) at a depth of 1 that `project` takes to these pixels."""
        x, y = (columns - self.cx) / self.fx, (rows - self.cy) / self.fy
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def sees(self, points: Array) -> Array:
        """Whether each point (..., 3) of the optical frame lies inside the image."""
        pixels = self.project(points)
        inside = (pixels >= 0) & (pixels <= np.array([self.width, self.height]) - 1)
        return inside.all(axis=-1) & (points[..., 2] > 0)


LENSES = {
    "d405": Intrinsics.centred(1280, 800, 655),
    "d415": Intrinsics.centred(1920, 1080, 1380),
    "d435": Intrinsics.centred(1920, 1080, 1385),
    "d455": Intrinsics.centred(1280, 800, 633.3),
}
"""The whole colour sensor of each RealSense model, with a typical unit's focal length."""

_PUBLISHED_FOCAL_LENGTHS = {
    "dual_piperx": {"overhead": 640, "left_wrist": 710.79, "right_wrist": 710.79},
    "franka": {"ext1": 500, "ext2": 531.86, "wrist": 666.67},
}
PUBLISHED_LENSES = {
    robot: {camera: Intrinsics.centred(*NATIVE_RESOLUTION, focal) for camera, focal in own.items()}
    for robot, own in _PUBLISHED_FOCAL_LENGTHS.items()
}
"""The InstructMove benchmark's, by robot and camera. Its scenes are laid out for them."""

WEBCAM = "webcam"
WEBCAM_FIELD_OF_VIEW = 70.0
"""Degrees, where the configuration gives none. Most webcams are within 10 of it."""


def webcam_lens(field_of_view: float | None) -> Intrinsics:
    """A lens that sees this many degrees across an image of 4:3, or of any wider shape."""
    half = np.radians(field_of_view or WEBCAM_FIELD_OF_VIEW) / 2
    return Intrinsics.centred(1280, 960, float(640 / np.tan(half)))


@dataclass(frozen=True, eq=False)
class Camera:
    """One of a robot's cameras, with its mount and its lens."""

    name: str
    arm: str | None
    """The arm whose flange carries the camera, or None if it is fixed in the world."""
    mount: Pose
    """The pose of the optical frame: z forward, y down."""
    lens: Intrinsics
    """Its widest known view, of which every resolution is a crop."""
    has_depth: bool = True
    delay: float = 0
    """Seconds by which its pictures are older than their stamps, as calibration measured."""

    def intrinsics(self, resolution: tuple[int, int]) -> Intrinsics:
        return self.lens.at(resolution)
