"""From the photos to the scenery."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.calibration.scenery.mosaic import exposures, mosaic
from instructmove_ros.rig.calibration.scenery.photos import WORK_AREA, Photo
from instructmove_ros.rig.calibration.scenery.shape import distances_from, on_table, table_outline
from instructmove_ros.robot.scenery import Scenery, directions

_ORIGIN = np.array([0.2, 0, 0.5])  # For a rig with no fixed camera.
_LOWEST_ORIGIN = 0.1
_FINEST, _COARSEST = 0.00125, 0.004  # Metres to a texel of the table.
_MAX_TEXELS = 2048
_FIXED = 8  # How much more a fixed camera counts: no joint's error moves it, and no arm shades it.
_EDGE = 0.04  # The share by which the table may be larger than its outline.
_AT_ORIGIN = 1e4


def build_scenery(photos: Sequence[Photo]) -> tuple[Scenery, float]:
    """The scenery, and the share of the work area that was seen.

    The surroundings are mapped from the first fixed camera, which so sees them as they are even
    where their depth is wrong.
    """
    high = (p.position for p in photos if p.is_fixed and p.position[2] > _LOWEST_ORIGIN)
    origin = next(high, _ORIGIN).round(4)
    outline = table_outline(photos)
    distances = distances_from(origin, outline, photos)
    focal = max(photo.lens.fx for photo in photos)
    size = np.ptp(outline, axis=0)
    texel = max(np.clip(0.5 / focal, _FINEST, _COARSEST), size.max() / _MAX_TEXELS)
    top = _table_points(outline, texel)
    per_cell = int(np.clip(2 * np.pi * focal, 640, _MAX_TEXELS) // (distances.shape[1] - 1))
    surfaces = [
        (top, partial(_for_table, outline, texel)),
        (_panorama_points(origin, distances, per_cell), partial(_for_panorama, outline, origin)),
    ]
    gains = exposures(photos, surfaces)
    (table, seen), (surroundings, _) = (mosaic(photos, gains, *surface) for surface in surfaces)
    worked = ((top[..., :2] > (0.1, -0.4)) & (top[..., :2] < WORK_AREA[1, :2])).all(axis=-1)
    return Scenery(outline, table, origin, surroundings, distances), float(seen[worked].mean())


def _table_points(outline: Array, texel: float) -> Array:
    low, size = outline.min(axis=0), np.ptp(outline, axis=0)
    counts = (size / texel).astype(int)
    x, y = (low[i] + size[i] * (np.arange(counts[i]) + 0.5) / counts[i] for i in range(2))
    return np.dstack([*np.meshgrid(x, y), np.zeros(counts[::-1])]).astype(np.float32)


def _panorama_points(origin: Array, distances: Array, per_cell: int) -> Array:
    """Where each texel lies on the two triangles that each cell is drawn as."""
    grid = (origin + directions(*distances.shape) * distances[..., None]).astype(np.float32)
    steps = ((np.arange(per_cell) + 0.5) / per_cell).astype(np.float32)
    down, across = steps[:, None, None, None], steps[:, None]
    first, beside, below, last = (
        grid[rows, None, columns, None]
        for rows in (slice(-1), slice(1, None))
        for columns in (slice(-1), slice(1, None))
    )
    points = np.where(
        down + across < 1,
        first + across * (beside - first) + down * (below - first),
        last + (1 - across) * (below - last) + (1 - down) * (beside - last),
    )
    return points.reshape(len(points) * per_cell, -1, 3)


def _for_table(outline: Array, texel: float, photo: Photo, points: Array) -> Array:
    """The table's `Preference`: the sharpest view counts for most."""
    offsets = points - photo.position.astype(np.float32)
    square = np.einsum("...i,...i", offsets, offsets)
    pixels_per_texel = photo.lens.fx * texel * max(photo.position[2], 0) / square
    sharpness = np.minimum(pixels_per_texel, 1) ** 4
    return np.asarray(sharpness * on_table(points, outline) * (_FIXED if photo.is_fixed else 1))


def _for_panorama(outline: Array, origin: Array, photo: Photo, points: Array) -> Array:
    """The panorama's `Preference`: the view nearest the origin, unless the table hides it."""
    position = photo.position.astype(np.float32)
    share = position[2] / np.maximum(position[2] - points[..., 2:], 1e-6)
    wider = outline + _EDGE * (outline - outline.mean(axis=0))
    is_hidden = (points[..., 2] < 0) & on_table(position + (points - position) * share, wider)
    return np.asarray(~is_hidden / (np.square(position - origin).sum() + 1 / _AT_ORIGIN))
