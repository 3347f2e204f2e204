"""Reads objects' markers in the cameras' images, at their full resolution."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from instructmove_ros.geometry import Array, rotation_about_z, to_local, to_parent, transform
from instructmove_ros.objects.markers import CORNERS, DICTIONARY
from instructmove_ros.rig.tracking.views import CameraView
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.tasks.spec import Marker

_CORNER_ERROR = 0.7  # Pixels.
_PRINT_ERROR = 0.02  # Of a side.
_BEST_SIZE = 48  # Pixels to a side. Markers are enlarged or shrunk towards it.
_MAX_ZOOM = 3
_SEARCH_MARGIN = 0.06  # How far from its last place a marker is looked for first.
_LEGIBLE = 0.03 * 320  # Side times focal length, measured by benchmarks/markers.py.


@dataclass(frozen=True, eq=False)
class MarkerDetection:
    """One marker as one camera sees it."""

    view: CameraView
    square: Array
    """The corners (4, 3) in the marker's own frame."""
    rays: Array
    """To the corners in the optical frame, with z = 1."""
    pixel: float
    """The angle that one pixel covers."""
    local: Array
    """The marker's frame in the optical one, by its outline alone. Range and tilt are rough."""

    @classmethod
    def of(cls, view: CameraView, marker: Marker, pixels: Array) -> Self:
        intrinsics, square = view.full_intrinsics, CORNERS * marker.side
        distortion = np.array(intrinsics.distortion, float)
        flat = cv2.undistortPoints(pixels[:, None], intrinsics.matrix, distortion)
        _, turn, place = cv2.solvePnP(square, flat, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
        local = transform(place.ravel(), cv2.Rodrigues(turn)[0])
        rays = np.column_stack([flat[:, 0], np.ones(4)])
        return cls(view, square, rays, 1 / intrinsics.fx, local)

    @property
    def frame(self) -> Array:
        return self.view.frame @ self.local

    @property
    def lateral_error(self) -> float:
        """How far a corner may be off across the line of sight."""
        return float(_CORNER_ERROR * self.pixel * self.local[2, 3])

    @property
    def range_error(self) -> float:
        """How far the marker may be off along the line of sight."""
        side = np.ptp(self.square[:, 0])
        return float(self.local[2, 3] * (_PRINT_ERROR + self.lateral_error / side))

    def residual(self, frame: Array) -> float:
        """How far the marker is from a frame in the world, beyond what the image leaves open."""
        corners = to_local(self.view.frame, to_parent(frame, self.square))
        across = np.linalg.norm(self.rays * corners[:, 2:] - corners, axis=1).max()
        along = abs(corners[:, 2].mean() - self.local[2, 3])
        return float(max(across - self.lateral_error, along - self.range_error, 0))

    def level_at(self, height: float) -> Array:
        """The marker's frame in the world, if it lay level at that height."""
        eye, rays = self.view.frame[:3, 3], self.rays @ self.view.frame[:3, :3].T
        corners = eye + rays * (height - eye[2]) / np.minimum(rays[:, 2:], -1e-6)
        yaw = np.angle(np.vdot(self.square @ (1, 1j, 0), corners @ (1, 1j, 0)))
        return transform(corners.mean(axis=0)) @ rotation_about_z(yaw)


def min_marker_side(camera: Camera, resolution: tuple[int, int]) -> float:
    """The side, in metres, of the smallest marker that the overhead camera reads everywhere."""
    return _LEGIBLE / camera.intrinsics(resolution).fx


def detect_near(view: CameraView, marker: Marker, place: Array) -> MarkerDetection | None:
    """Detects a marker near a place in the world. That is quick, and enlarges small markers."""
    intrinsics, local = view.full_intrinsics, to_local(view.frame, place[None])[0]
    if local[2] < 0.02:
        return None
    scale = intrinsics.fx / local[2]
    middle, reach = intrinsics.project(local), scale * (marker.side + _SEARCH_MARGIN)
    low, high = np.clip([middle - reach, middle + reach], 0, view.image.size).astype(int)
    if (high - low).min() < scale * marker.side / 2:
        return None
    window = view.image.color[low[1] : high[1], low[0] : high[0]]
    zoom = min(_BEST_SIZE / (scale * marker.side), _MAX_ZOOM)
    pixels = _detect_corners(window, zoom).get(marker.id)
    return None if pixels is None else MarkerDetection.of(view, marker, pixels + low)


def detect_anywhere(view: CameraView, markers: set[Marker]) -> dict[Marker, MarkerDetection]:
    """Detects any of these markers in the whole image, which is slow."""
    zoom = 1 if view.camera.arm else max(640 / view.full_intrinsics.fx, 1)
    found = _detect_corners(view.image.color, zoom)
    return {m: MarkerDetection.of(view, m, found[m.id]) for m in markers if m.id in found}


def _detect_corners(color: Array, zoom: float) -> dict[int, Array]:
    """The corners by id. An id that shows twice is left out, since either may be the object."""
    how = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
    gray = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    corners, ids, _ = _detector().detectMarkers(cv2.resize(gray, None, None, zoom, zoom, how))
    numbers = [] if ids is None else ids.ravel().tolist()
    return {
        number: (found.reshape(4, 2).astype(float) + 0.5) / zoom - 0.5
        for number, found in zip(numbers, corners, strict=True)
        if numbers.count(number) == 1
    }


@cache
def _detector() -> cv2.aruco.ArucoDetector:
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = 13
    settings.perspectiveRemovePixelPerCell, settings.perspectiveRemoveIgnoredMarginPerCell = 8, 0.25
    # Or the label's own outline, on a dark object, would be taken in place of the square's.
    settings.minMarkerDistanceRate = 0.05
    return cv2.aruco.ArucoDetector(DICTIONARY, settings)
