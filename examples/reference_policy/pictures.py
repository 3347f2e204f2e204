"""What the colour pictures show of some points of the map."""

import numpy as np

from examples.reference_policy.height_map import FIXED_CAMERA, Array, Observation, shades_of

_MARGIN = 1.3  # A crop's side, over that of the points in the picture.


def crop(tops: Array, floor: float, observation: Observation) -> Array:
    """A square around what stands from the floor to these points, from the best camera."""
    points, options = np.vstack([tops, tops * (1, 1, 0) + (0, 0, floor)]), []
    for camera, image in observation.images.items():
        size, (pixels, ranges) = np.array(image.shape[1::-1]), _project(points, observation, camera)
        inside = ((pixels > 0) & (pixels < size - 1)).all(axis=1)
        depth = _sample(observation.depths[camera], pixels) / 1000
        shown = (inside & ((depth == 0) | (depth > 0.7 * ranges))).mean()
        low, high = pixels.min(axis=0) - 1, pixels.max(axis=0) + 2
        side = int(np.clip(_MARGIN * (high - low).max(), 16, size.min()))
        left, top = np.clip((low + high - side) / 2, 0, size - side).astype(int)
        options.append((shown**8 * side, image[top : top + side, left : left + side]))
    return max(options, key=lambda option: option[0])[1]


def shades_at(points: Array, observation: Observation) -> Array:
    """`shades_of` each point in the fixed camera."""
    pixels, _ = _project(points, observation, FIXED_CAMERA)
    return shades_of(_sample(observation.images[FIXED_CAMERA], pixels))


def color(points: Array, observation: Observation) -> Array:
    """Three numbers, each of about 1, for the points' usual colour."""
    shade = np.median(shades_at(points, observation), axis=0)
    return np.asarray((shade - (1 / 3, 1 / 3, 5.8)) / (0.12, 0.08, 0.5))


def _project(points: Array, observation: Observation, camera: str) -> tuple[Array, Array]:
    """The points' pixels (N, 2) and depths."""
    pose = observation.poses[camera]
    local = (points - pose[:3, 3]) @ pose[:3, :3]
    pixels = (local @ observation.intrinsics[camera].T)[:, :2] / np.maximum(local[:, 2:], 0.01)
    return pixels, local[:, 2]


def _sample(image: Array, pixels: Array) -> Array:
    columns, rows = np.clip(pixels.round().astype(int), 0, np.array(image.shape[1::-1]) - 1).T
    return np.asarray(image[rows, columns])
