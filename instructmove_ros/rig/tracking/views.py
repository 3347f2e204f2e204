"""One camera's image, downsampled, undistorted and placed in the world."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, box_distance, to_local, to_parent, transform
from instructmove_ros.robot.cameras import Camera, Intrinsics
from instructmove_ros.robot.snapshot import CameraImage

_AREA = np.array([(0.0, -0.7), (0.85, 0.7)])  # Two corners of the tracked part of the table.
# Focal lengths in pixels after downsampling: a pixel then covers 2 to 5 mm of what matters.
_FIXED_FOCAL, _WRIST_FOCAL = 160, 88
_TABLE_SAMPLES = 1200
_TABLE_BANDS = (0.04, 0.012, 0.004)
_RING = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)], np.float32)


class DepthEvidence(NamedTuple):
    """Masks of what depth shows at points. None of them means a hole."""

    present: Array  # The depth matches.
    gone: Array  # The camera sees past it.
    hidden: Array  # Something is in front of it, or it is out of view.
    pixels: Array


@dataclass(frozen=True, eq=False)
class CameraView:
    """A downsampled RGB-D image and its camera's frame. `image` is the original."""

    camera: Camera
    image: CameraImage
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
        full, focal = image.intrinsics_for(camera), downsampled_focal(camera)
        intrinsics, color_lookup = _downsampling(full, focal)
        # The RealSense SDK aligns depth to the colour camera as if that had no distortion.
        _, depth_lookup = _downsampling(full.pinhole, focal)
        depth = cv2.remap(image.depth, depth_lookup, None, cv2.INTER_NEAREST)
        color = cv2.remap(image.color, color_lookup, None, cv2.INTER_NEAREST)
        return cls(camera, image, intrinsics, depth * np.float32(0.001), color, frame, frame)

    @property
    def full_intrinsics(self) -> Intrinsics:
        """The intrinsics of `image`."""
        return self.image.intrinsics_for(self.camera)

    @cached_property
    def heights(self) -> Array:
        """Each pixel's height above the table."""
        up = self.frame[2].astype(np.float32)
        return (_rays(self.intrinsics) @ up[:3]).reshape(self.depth.shape) * self.depth + up[3]

    @property
    def horizontal_distances(self) -> Array:
        """Each pixel's distance from the vertical through the camera."""
        x, y = self.frame[:2, :3].astype(np.float32) @ _rays(self.intrinsics).T
        return np.sqrt(x * x + y * y).reshape(self.depth.shape) * self.depth

    def local_points(self, pixels: Array) -> Array:
        """Points in the optical frame, for indices into the flattened image."""
        return _rays(self.intrinsics)[pixels] * self.depth.ravel()[pixels, None]

    def rays(self, pixels: Array) -> Array:
        """Their directions in the world, each as long as one metre of depth."""
        return _rays(self.intrinsics)[pixels] @ self.frame[:3, :3].T

    def points(self, pixels: Array) -> Array:
        return to_parent(self.frame, self.local_points(pixels))

    def colors(self, pixels: Array) -> Array:
        return color_features(self.color.reshape(-1, 3)[pixels])

    def corrected(self, correction: Array) -> Self:
        return replace(self, frame=self.calibrated @ correction)

    def table_sample(self, frames: Array, sizes: Array) -> Array:
        """Some of the pixels that are near the table's height, and outside these boxes."""
        step = max(int(np.count_nonzero(self.depth)) // _TABLE_SAMPLES, 1) | 1
        pixels = np.flatnonzero(self.depth.ravel()[::step]) * step
        points = to_parent(self.calibrated, self.local_points(pixels))
        low = in_area(points) & (np.abs(points[:, 2]) < 2 * _TABLE_BANDS[0])
        near = box_distance(to_local(frames, points[low]), sizes[:, None]) < 0.02
        return pixels[low][~near.any(axis=0)]

    def find_table(self, sample: Array) -> Array | None:
        """The correction, in the optical frame, that levels the table in a `table_sample`.

        None if too little of it shows.
        """
        if len(sample) < 0.05 * _TABLE_SAMPLES:
            return None
        points = to_parent(self.calibrated, self.local_points(sample))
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
        level_frame = transform(eye - (0, 0, sunk), turn @ self.calibrated[:3, :3])
        return np.linalg.solve(self.calibrated, level_frame)

    def check_depth(self, local: Array, tolerance: float) -> DepthEvidence:
        """Tests points in the optical frame, each good to `tolerance`, against the depth image."""
        intrinsics, ranges = self.intrinsics, np.maximum(local[:, 2], 1e-3)
        reach = np.maximum(tolerance * intrinsics.fx / ranges, 1)
        focal, middle = (intrinsics.fx, intrinsics.fy), (intrinsics.cx, intrinsics.cy)
        centers = local[:, :2] / ranges[:, None] * focal + middle
        pixels = np.rint(centers[:, None] + reach[:, None, None] * _RING).astype(np.intp)
        within = (pixels >= 0) & (pixels < (intrinsics.width, intrinsics.height))
        inside = within[..., 0] & within[..., 1]
        flat = (pixels[..., 1] * intrinsics.width + pixels[..., 0]) * inside
        seen = self.depth.ravel()[flat] * inside
        beyond = seen - ranges[:, None]
        present = ((np.abs(beyond) <= tolerance) & (seen > 0)).any(axis=1)
        hidden = ~inside[:, 0] | ((beyond[:, 0] < -tolerance) & (seen[:, 0] > 0))
        return DepthEvidence(present, (beyond > tolerance).all(axis=1), hidden, flat[:, 0])


def downsampled_focal(camera: Camera) -> float:
    """The focal length, in pixels, to which a camera's images are reduced."""
    return _WRIST_FOCAL if camera.arm else _FIXED_FOCAL


def in_area(points: Array, area: Array = _AREA) -> Array:
    return ((points[:, :2] > area[0]) & (points[:, :2] < area[1])).all(axis=1)


def color_features(rgb: Array) -> Array:
    """Features (..., 4) of RGB colours, between which shade makes little distance and hue much."""
    lit = np.asarray(rgb, np.float32) + 12  # Noise would otherwise give black a hue.
    total = lit.sum(axis=-1, keepdims=True)
    return np.concatenate([lit / total, 0.08 * np.log(total)], axis=-1)


@lru_cache(maxsize=16)
def _downsampling(full: Intrinsics, focal: float) -> tuple[Intrinsics, Array]:
    step = max(round(full.fx / focal), 1)
    size = full.width // step, full.height // step
    intrinsics, distortion = full.subsampled(step, size), np.array(full.distortion, float)
    lookup, _ = cv2.initUndistortRectifyMap(
        full.matrix, distortion, None, intrinsics.matrix, size, cv2.CV_32FC2
    )
    return intrinsics, np.rint(lookup).astype(np.int16)


@lru_cache(maxsize=16)
def _rays(intrinsics: Intrinsics) -> Array:
    rows, columns = np.indices((intrinsics.height, intrinsics.width)).reshape(2, -1)
    return intrinsics.unproject(columns, rows).astype(np.float32)
