"""Recognises a part of a marker, close to where it is expected.

A wrist camera looks past the fingers, so the edge of its image cuts through a held object's
marker, and no detector reads that.
"""

import cv2
import numpy as np

from instructmove_ros.geometry import Array, invert, rotation_about_z, to_parent, transform
from instructmove_ros.objects.markers import CELLS, CORNERS, label_cells
from instructmove_ros.rig.tracking.marker_detection import MarkerDetection
from instructmove_ros.rig.tracking.views import CameraView
from instructmove_ros.tasks.spec import Marker

_RANGE = 0.03, 0.2
_SHIFT = 0.015  # How far off it may be in its own plane.
_TURNS = np.radians([0, -7, 7, -14, 14])
_SAMPLES = 6  # Across a cell.
_MIN_SHOWN = 0.25  # Of the label.
_MIN_SCORE, _SURE_SCORE = 0.75, 0.9  # Correlations with the pattern.
_CONTRAST = 25  # The least standard deviation, in grey levels.


def detect_partial(view: CameraView, marker: Marker, expected: Array) -> MarkerDetection | None:
    """Matches a marker's pattern near `expected`, its world frame. Height and tilt are trusted."""
    local = invert(view.frame) @ expected
    if not _RANGE[0] < local[2, 3] < _RANGE[1] or local[:3, 2] @ local[:3, 3] > 0:
        return None
    pattern = label_cells(marker.id).repeat(_SAMPLES, 0).repeat(_SAMPLES, 1) / np.float32(255)
    step = marker.side / CELLS / _SAMPLES
    margin = round(_SHIFT / step)
    offsets = (np.arange(len(pattern) + 2 * margin) - margin - (len(pattern) - 1) / 2) * step
    plane = np.stack(np.broadcast_arrays(offsets, -offsets[:, None], 0), axis=-1).reshape(-1, 3)
    best, found = _MIN_SCORE, None
    for turned in local @ rotation_about_z(_TURNS):
        gray, shown = _sample_gray(view, to_parent(turned, plane).reshape(len(offsets), -1, 3))
        _, score, _, (column, row) = cv2.minMaxLoc(_correlations(gray, shown, pattern))
        if score > best:
            shift = np.array([column - margin, margin - row, 0]) * step
            best, found = score, turned @ transform(shift)
        if best > _SURE_SCORE or not shown.any():
            break
    if found is None:
        return None
    square = CORNERS * marker.side
    corners = to_parent(found, square)
    rays = corners / corners[:, 2:]
    return MarkerDetection(view, square, rays, 1 / view.full_intrinsics.fx, found)


def _sample_gray(view: CameraView, points: Array) -> tuple[Array, Array]:
    """The grey level at each point of the optical frame, and 1 where the image holds it."""
    intrinsics, ahead = view.full_intrinsics, points.copy()
    ahead[..., 2] = np.maximum(ahead[..., 2], 1e-3)
    pixels = intrinsics.project(ahead).astype(np.float32)
    color = cv2.remap(view.image.color, pixels, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    shown = intrinsics.sees(ahead).astype(np.float32)
    return (cv2.cvtColor(color, cv2.COLOR_RGB2GRAY) - np.float32(128)) * shown, shown


def _correlations(gray: Array, shown: Array, pattern: Array) -> Array:
    """For each shift of a pattern of zeros and ones, over just the part of it that is shown."""
    whole = np.ones_like(pattern)
    pairs = (shown, whole), (shown, pattern), (gray, whole), (gray * gray, whole), (gray, pattern)
    count, *sums = (cv2.matchTemplate(values, weights, cv2.TM_CCORR) for values, weights in pairs)
    white, mean, square, product = np.array(sums) / np.maximum(count, 1)
    variance = square - mean * mean
    usable = (count > _MIN_SHOWN * pattern.size) & (variance > _CONTRAST**2)
    spread = np.sqrt(np.maximum(variance * white * (1 - white), 1))
    return (product - mean * white) / spread * usable
