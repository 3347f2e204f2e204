"""Finds the table in a depth image, however far it is from where the camera's pose puts it."""

from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.calibration.picture_motion import small_view
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.snapshot import CameraImage

_RANGE = 0.16, 1.0  # Metres: beyond the fingers, and within a D405's useful range.
_POINTS, _GUESSES, _PLANES = 3000, 200, 3
_BANDS = 0.012, 0.008, 0.006  # Metres.
_LEAST_SHARE = 0.06  # Of the picture.
_LEAST_WIDTH = 0.025  # Metres, as a standard deviation. A narrower strip fixes no plane.


@dataclass(frozen=True, eq=False)
class Plane:
    """A plane as a camera sees it."""

    normal: Array
    """In the optical frame, pointing to the camera's side."""
    distance: float


def depth_points(image: CameraImage, camera: Camera) -> tuple[Array, int]:
    """The nearby points in the optical frame, and the number of pixels that were tried."""
    intrinsics, depth = small_view(image, camera)
    rows, columns = np.nonzero((depth > _RANGE[0]) & (depth < _RANGE[1]))
    return intrinsics.unproject(columns, rows) * depth[rows, columns, None], depth.size


def find_table(image: CameraImage, camera: Camera, frame: Array) -> Plane | None:
    """Of the large planes in view, the most nearly level one if the camera is at `frame`."""
    points, pixels = depth_points(image, camera)
    step = max(len(points) // _POINTS, 1)
    points, least = points[::step], _LEAST_SHARE * pixels / step
    rng, planes = np.random.default_rng(0), list[Plane]()
    while len(planes) < _PLANES and len(points) > least:
        plane, on = _largest_plane(points, rng)
        if on.sum() < least or plane is None:
            break
        planes.append(plane)
        points = points[np.abs(points @ plane.normal + plane.distance) > 3 * _BANDS[0]]
    return max(planes, key=lambda plane: plane.normal @ frame[2, :3], default=None)


def _largest_plane(points: Array, rng: np.random.Generator) -> tuple[Plane | None, Array]:
    """RANSAC, and then least squares. Also returns which points lie on the plane."""
    a, b, c = points[rng.integers(len(points), size=(3, _GUESSES))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    heights = (normals @ points.T - (normals * a).sum(axis=1, keepdims=True)) / (lengths + 1e-12)
    near = (np.abs(heights) < _BANDS[0]) & (lengths > 1e-6)
    on = near[near.sum(axis=1).argmax()]
    for band in _BANDS:
        if on.sum() < 3:
            return None, on
        middle = points[on].mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(points[on].T))
        normal = -axes[:, 0] * np.sign(axes[:, 0] @ middle)
        on = np.abs((points - middle) @ normal) < band
    is_wide = variances[1] > _LEAST_WIDTH**2
    return Plane(normal, float(-normal @ middle)) if is_wide else None, on
