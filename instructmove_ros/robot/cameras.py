"""Pinhole cameras and where they are mounted."""

from dataclasses import dataclass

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
    """OpenCV's `plumb_bob` coefficients, which `project` leaves out."""

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: Array) -> Array:
        """Pixel coordinates (..., 2) of points in the optical frame."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def sees(self, points: Array) -> Array:
        """Whether each point (..., 3) of the optical frame lies inside the image."""
        pixels = self.project(points)
        inside = (pixels >= 0) & (pixels <= np.array([self.width, self.height]) - 1)
        return inside.all(axis=-1) & (points[..., 2] > 0)


@dataclass(frozen=True, eq=False)
class Camera:
    """One of a robot's cameras, with its nominal mount and focal length."""

    name: str
    arm: str | None
    """The arm whose flange carries the camera, or None if it is fixed in the world."""
    mount: Pose
    """The pose of the optical frame: z forward, y down."""
    focal_length: float
    """In pixels, at the native resolution."""

    def intrinsics(self, resolution: tuple[int, int]) -> Intrinsics:
        """Nominal intrinsics with square pixels, scaled to hold the whole native view."""
        width, height = resolution
        focal = self.focal_length * min(width / NATIVE_RESOLUTION[0], height / NATIVE_RESOLUTION[1])
        return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
