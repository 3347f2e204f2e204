"""One camera's image, thinned, undistorted and placed in the world."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, box_distance, to_local, transform
from instructmove_ros.robot.cameras import Camera, Intrinsics
from instructmove_ros.robot.snapshot import CameraImage

_AREA = np.array([(0.0, -0.7), (0.85, 0.7)])
"""The corners of the part of the table in which objects are followed."""

# Focal lengths in pixels after thinning: a pixel then covers 2 to 5 mm of what matters.
_FIXED_FOCAL, _WRIST_FOCAL = 160, 88
_TABLE_SAMPLES = 1200
_TABLE_BANDS = (0.04, 0.012, 0.004)
_RING = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)], np.float32)


class DepthEvidence(NamedTuple):
    """For each point. One that is neither is hidden, out of view or in a hole."""

    there: Array
    gone: Array
    """The camera sees past it."""
    pixels: Array


@dataclass(frozen=True, eq=False)
class CameraView:
    camera: Camera
    image: CameraImage
    """As it came."""
    intrinsics: Intrinsics
    depth: Array
    """In metres; 0 where there is no reading."""
    color: Array
    calibrated: Array
    """The optical frame, by calibration and joint angles alone."""
    frame: Array
    """The same, corrected so that the table lies at z = 0."""

    @classmethod
    def of(cls, camera: Camera, image: CameraImage, frame: Array) -> Self:
        intrinsics, lookup = _thinning(
            image.intrinsics_for(camera), _WRIST_FOCAL if camera.arm else _FIXED_FOCAL
        )
        depth, color = (
            cv2.remap(plane, lookup, None, cv2.INTER_NEAREST)
            for plane in (image.depth, image.color)
        )
        return cls(camera, image, intrinsics, depth * np.float32(0.001), color, frame, frame)

    @property
    def full_intrinsics(self) -> Intrinsics:
        """That of `image`."""
        return self.image.intrinsics_for(self.camera)

    @cached_property
    def heights(self) -> Array:
        up = self.frame[2].astype(np.float32)
        return (_rays(self.intrinsics) @ up[:3]).reshape(self.depth.shape) * self.depth + up[3]

    def local_points(self, pixels: Array) -> Array:
        """In the optical frame, for indices into the flattened image."""
        return _rays(self.intrinsics)[pixels] * self.depth.ravel()[pixels, None]

    def points(self, pixels: Array) -> Array:
        return self.local_points(pixels) @ self.frame[:3, :3].T + self.frame[:3, 3]

    def colors(self, pixels: Array) -> Array:
        return shade_free(self.color.reshape(-1, 3)[pixels])

    def corrected(self, correction: Array) -> Self:
        return replace(self, frame=self.calibrated @ correction)

    def find_table(self, frames: Array, sizes: Array) -> Array | None:
        """The correction, in the optical frame, that levels the table outside these boxes.

        None if too little of it shows.
        """
        step = max(self.depth.size // _TABLE_SAMPLES, 1) | 1
        pixels = np.flatnonzero(self.depth.ravel()[::step]) * step
        points = self.local_points(pixels) @ self.calibrated[:3, :3].T + self.calibrated[:3, 3]
        points = points[in_area(points) & (np.abs(points[:, 2]) < 2 * _TABLE_BANDS[0])]
        if len(frames):
            near = box_distance(to_local(frames, points), sizes[:, None]) < 0.02
            points = points[~near.any(axis=0)]
        if len(points) < 0.05 * _TABLE_SAMPLES:
            return None
        middle = np.median(points, axis=0)
        terms = np.column_stack([points[:, :2] - middle[:2], np.ones(len(points))])
        plane = np.array([0, 0, middle[2]])
        for band in _TABLE_BANDS:
            on = np.abs(terms @ plane - points[:, 2]) < band
            if on.mean() < 0.3:
                return None
            # The ridge keeps a narrow strip of table from tilting it.
            normal = terms[on].T @ terms[on] + np.diag([0.01, 0.01, 0])
            plane = np.linalg.solve(normal, terms[on].T @ points[on, 2])
        turn = Rotation.from_rotvec((-plane[1], plane[0], 0)).as_matrix()
        eye = self.calibrated[:3, 3]
        sunk = (turn @ ((*middle[:2], plane[2]) - eye) + eye)[2]
        levelled = transform(eye - (0, 0, sunk), turn @ self.calibrated[:3, :3])
        return np.linalg.solve(self.calibrated, levelled)

    def testify(self, local: Array, tolerance: float) -> DepthEvidence:
        """On points in the optical frame, each of which may be off by `tolerance`."""
        intrinsics, ranges = self.intrinsics, np.maximum(local[:, 2], 1e-3)
        reach = np.maximum(tolerance * intrinsics.fx / ranges, 1)
        centers = local[:, :2] / ranges[:, None] * (intrinsics.fx, intrinsics.fy) + (
            intrinsics.cx,
            intrinsics.cy,
        )
        pixels = np.rint(centers[:, None] + reach[:, None, None] * _RING).astype(np.intp)
        inside = ((pixels >= 0) & (pixels < (intrinsics.width, intrinsics.height))).all(axis=2)
        flat = (pixels[..., 1] * intrinsics.width + pixels[..., 0]) * inside
        seen = self.depth.ravel()[flat] * inside
        beyond = seen - ranges[:, None]
        there = ((np.abs(beyond) <= tolerance) & (seen > 0)).any(axis=1)
        return DepthEvidence(there, (beyond > tolerance).all(axis=1), flat[:, 0])


def in_area(points: Array, area: Array = _AREA) -> Array:
    return ((points[:, :2] > area[0]) & (points[:, :2] < area[1])).all(axis=1)


def shade_free(rgb: Array) -> Array:
    """Colours as points, between which shade makes little distance and hue much."""
    lit = np.asarray(rgb, np.float32) + 12  # Noise would otherwise give black a hue.
    total = lit.sum(axis=-1, keepdims=True)
    return np.concatenate([lit / total, 0.08 * np.log(total)], axis=-1)


def color_distance(colors: Array, palette: Array) -> Array:
    """From each colour to the nearest in the palette."""
    squares = (palette * palette).sum(axis=1) - 2 * colors @ palette.T
    return np.sqrt(np.maximum(squares.min(axis=1) + (colors * colors).sum(axis=1), 0))


@lru_cache(maxsize=16)
def _thinning(full: Intrinsics, focal: float) -> tuple[Intrinsics, Array]:
    step = max(round(full.fx / focal), 1)
    fx, fy, cx, cy = (value / step for value in (full.fx, full.fy, full.cx, full.cy))
    intrinsics = Intrinsics(full.width // step, full.height // step, fx, fy, cx, cy)
    lookup, _ = cv2.initUndistortRectifyMap(
        full.matrix,
        np.array(full.distortion, float),
        None,
        intrinsics.matrix,
        (intrinsics.width, intrinsics.height),
        cv2.CV_32FC2,
    )
    return intrinsics, np.rint(lookup).astype(np.int16)


@lru_cache(maxsize=16)
def _rays(intrinsics: Intrinsics) -> Array:
    rows, columns = np.indices((intrinsics.height, intrinsics.width)).reshape(2, -1)
    rays = (
        (columns - intrinsics.cx) / intrinsics.fx,
        (rows - intrinsics.cy) / intrinsics.fy,
        np.ones(len(rows)),
    )
    return np.column_stack(rays).astype(np.float32)
