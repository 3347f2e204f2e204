"""Finds a container's cavity from its collision parts, since objects will rest on those."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Cavity

SHALLOW = 0.01
"""Nothing goes "in" a container that is less deep."""

_ANGLES = np.radians(np.arange(2.5, 360, 5))
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RADII = np.arange(0.001, 0.45, 0.001)
_CRACK = 0.0005  # Left between parts by cutting down their vertices.
_LEVEL = 0.003
_NARROWEST = 0.03


def find_cavity(hulls: Sequence[Array]) -> Cavity | None:
    """The hollow around the z axis, or else the flat top there."""
    heights = _heights(hulls, _RAYS[:, None] * _RADII[:, None])
    floor_z = float(np.median(heights[:, :10]))
    if not np.isfinite(floor_z):
        return None
    # A spout or a slot for a hand does not lower the whole rim.
    rim_z = float(np.sort(heights.max(axis=1))[len(_RAYS) // 8])
    if rim_z - floor_z < _LEVEL:
        rim_z = floor_z
        floor = rim = _reach(heights < floor_z - _LEVEL)
    else:
        crest = np.minimum(rim_z, heights.max(axis=1, keepdims=True))
        rim = _reach(heights >= crest - _LEVEL / 2)
        floor = np.minimum(_reach(heights > floor_z + _LEVEL), rim)
    oval, box = _inscribed(rim, is_round=True), _inscribed(rim, is_round=False)
    is_round = bool(np.prod(oval) * np.pi / 4 > np.prod(box))
    rim_size = oval if is_round else box
    floor_size = _inscribed(floor, is_round=is_round)
    if min(rim_size) < _NARROWEST:
        return None
    floor_size = min(floor_size[0], rim_size[0]), min(floor_size[1], rim_size[1])
    return Cavity(is_round, floor_size, rim_size, round(floor_z, 5), round(rim_z, 5))


def _heights(hulls: Sequence[Array], plan: Array) -> Array:
    """The height of the topmost surface over each (x, y) point, or -inf."""
    heights = np.full(plan.shape[:-1], -np.inf)
    for hull in hulls:
        near = (np.abs(plan - hull[:, :2].mean(axis=0)) <= np.ptp(hull[:, :2], axis=0)).all(axis=-1)
        planes = ConvexHull(hull).equations
        room = -(plan[near] @ planes[:, :2].T + planes[:, 3])
        upward = planes[:, 2] > 1e-6
        top = ((room[:, upward] + _CRACK) / planes[upward, 2]).min(axis=1)
        inside = (top[:, None] * planes[:, 2] <= room + 1.01 * _CRACK).all(axis=1)
        top = np.where(inside, np.minimum(top - _CRACK, hull[:, 2].max()), -np.inf)
        heights[near] = np.maximum(heights[near], top)
    return heights


def _reach(stopped: Array) -> Array:
    """How far each ray gets. One that a crack cuts short takes its neighbours' length."""
    radii = _RADII[stopped.argmax(axis=1)]
    return np.maximum(radii, np.minimum(np.roll(radii, 1), np.roll(radii, -1)))


def _inscribed(radii: Array, *, is_round: bool) -> tuple[float, float]:
    """The size of the largest ellipse or rectangle inside the ends of the rays."""
    ratios = np.geomspace(0.25, 4, 81)
    shapes = np.column_stack([ratios, 1 / ratios]) ** 0.5
    ends = np.abs(_RAYS * radii[:, None]) / shapes[:, None]
    spreads = (np.linalg.norm(ends, axis=-1) if is_round else ends.max(axis=-1)).min(axis=1)
    length, width = (2 * shapes[spreads.argmax()] * spreads.max()).round(5).tolist()
    return length, width
