"""A map of the heights on the table, which each look brings up to date.

It is from the fixed camera alone. A moving wrist camera's picture is late for its pose.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FIXED_CAMERA = "overhead"
CELL = 0.005  # Metres.
ORIGIN = np.array([0.12, -0.48])
SHAPE = (120, 192)  # Cells along x and y.

_HIGHEST = 0.22  # Metres. What is higher is an arm.
_STEEPEST = 6.0  # Of a true surface: its change in range, for each metre across the picture.
_LEAST_HEIGHT, _DEVIATIONS = 0.003, 4.0
_OTHER_COLOR = 5.0  # Standard deviations from the table's.
_SLOPE = 3.0  # Pixels' widths, down and away, within the skirt of an outline.
_SKIRT = np.ones((5, 5), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Observation(Protocol):
    """The fields of an observation that are used here, whether from a trial or an export."""

    instruction: str
    state: Array
    images: Mapping[str, Array]
    depths: Mapping[str, Array]
    intrinsics: Mapping[str, Array]
    poses: Mapping[str, Array]
    hands: Mapping[str, Array]


class HeightMap:
    """Each cell's height when it was last seen, which is 0 for the bare table."""

    def __init__(self, first: Observation) -> None:
        self.heights = np.zeros(SHAPE, np.float32)
        points, usable = _points(first)
        self._plane, deviation, bare = _fit_table(points[usable][::7])
        self.noise = max(_LEAST_HEIGHT, _DEVIATIONS * deviation)
        """Metres that the bare table may seem to rise."""
        self._is_noisy = self.noise > _LEAST_HEIGHT
        shades = shades_of(first.images[FIXED_CAMERA][usable][::7][bare])
        self._shade = np.median(shades, axis=0)
        self._spread = 1.5 * np.median(np.abs(shades - self._shade), axis=0) + (0.004, 0.004, 0.03)
        self.update(first)

    def update(self, observation: Observation) -> None:
        """Overwrites the cells that the camera sees."""
        points, usable = _points(observation)
        points[..., 2] -= points[..., :2] @ self._plane[:2] + self._plane[2]
        standing = self._stands_out(points[..., 2], observation.images[FIXED_CAMERA])
        if self._is_noisy:
            usable &= ~_smeared(points, standing & usable, observation)
        cells = np.ravel_multi_index(tuple(cells_of(points[usable]).T), SHAPE)
        tops = np.full(self.heights.size, -1, np.float32)
        np.maximum.at(tops, cells, (points[..., 2] * standing)[usable])
        tops = tops.reshape(SHAPE)
        # Far cells fall between the camera's pixels.
        tops = np.where(tops < 0, cv2.morphologyEx(tops, cv2.MORPH_CLOSE, _CROSS), tops)
        self.heights = np.where(tops < 0, self.heights, tops)

    def _stands_out(self, heights: Array, image: Array) -> Array:
        """A mask of what is not the table. Noisy depth hides a mat, and widens every outline."""
        unlike = (np.abs(shades_of(image) - self._shade) > _OTHER_COLOR * self._spread).any(axis=-1)
        colored = unlike & (heights > 0.001)
        widened = cv2.dilate(colored.view(np.uint8), _SKIRT) > 0
        return colored | ((heights > self.noise) & ~(widened & self._is_noisy))


def cells_of(places: Array) -> Array:
    """The indices (N, 2) of the cells that hold these places."""
    return np.floor((places[..., :2] - ORIGIN) / CELL).astype(int)


def places_of(cells: Array) -> Array:
    """The middles (N, 2) of these cells."""
    return np.asarray(ORIGIN + (cells + 0.5) * CELL)


def _points(observation: Observation) -> tuple[Array, Array]:
    """Each pixel's place in the world, and a mask of those in the map that are on no arm."""
    depth = observation.depths[FIXED_CAMERA].astype(np.float32) / 1000
    (fx, _, cx), (_, fy, cy), _ = observation.intrinsics[FIXED_CAMERA].astype(np.float32)
    pose = observation.poses[FIXED_CAMERA].astype(np.float32)
    rows, columns = np.indices(depth.shape, np.float32)
    local = np.dstack([(columns - cx) / fx * depth, (rows - cy) / fy * depth, depth])
    points = cv2.transform(local, pose[:3])
    nearest = cv2.erode(np.where(depth > 0, depth, np.float32(np.inf)), _CROSS)
    step = depth * _STEEPEST / fx
    flying = (depth - nearest > step) & (cv2.dilate(depth, _CROSS) - depth > step)
    usable = (depth > 0) & ~flying
    low, high = (*ORIGIN + 0.001, -0.05), (*ORIGIN + CELL * np.array(SHAPE) - 0.001, _HIGHEST)
    usable &= cv2.inRange(points, low, high) > 0
    openings = observation.state.reshape(len(observation.hands), -1)[:, -1]
    for hand, opening in zip(observation.hands.values(), openings, strict=True):
        if hand[2, 3] < _HIGHEST + 0.05:
            usable[usable] = ~_on_gripper(points[usable], hand, opening)
    return points, usable


def _smeared(points: Array, standing: Array, observation: Observation) -> Array:
    """A mask of the slopes that stereo depth draws from a top edge to the table behind it."""
    eye, heights = observation.poses[FIXED_CAMERA][:3, 3], points[..., 2]
    away = np.hypot(points[..., 0] - eye[0], points[..., 1] - eye[1]).astype(np.float32)
    slope = (
        _SLOPE
        * observation.depths[FIXED_CAMERA]
        / (1000 * observation.intrinsics[FIXED_CAMERA][0, 0])
    )
    below = cv2.dilate(heights * standing, _SKIRT) - heights > slope
    behind = away - cv2.erode(np.where(standing, away, np.float32(np.inf)), _SKIRT) > slope
    return np.asarray(standing & below & behind)


def _on_gripper(points: Array, hand: Array, opening: float) -> Array:
    """A mask of the points on the fingers, the palm or the wrist, with room for error."""
    across, sideways, ahead = ((points - hand[:3, 3]) @ hand[:3, :3]).T
    outwards, taper = np.abs(across) - opening / 2, -0.4 * np.minimum(ahead, 0)
    finger = (outwards > -0.005) & (outwards < 0.018 + taper) & (np.abs(sideways) < 0.018 + taper)
    wrist = (ahead < -0.045) & (np.hypot(across, sideways) < 0.13)
    return np.asarray((finger & (ahead < 0.016)) | wrist)


def _fit_table(points: Array) -> tuple[Array, float, Array]:
    """The plane z = ax + by + c, the points' deviation from it, and a mask of those on it."""
    terms, heights = np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2]
    errors = heights - np.median(heights)
    for _ in range(3):
        deviation = 1.48 * float(np.median(np.abs(errors)))
        bare = np.abs(errors) <= 2.5 * deviation + 0.0005
        plane = np.linalg.lstsq(terms[bare], heights[bare], rcond=None)[0]
        errors = heights - terms @ plane
    return plane, deviation, bare


def shades_of(colors: Array) -> Array:
    """The shares of red and green, and the logarithm of the brightness."""
    lifted = colors + np.float32(10)
    total = lifted @ np.ones((3, 1), np.float32)
    return np.concatenate([lifted[..., :2] / total, np.log(total)], axis=-1)
