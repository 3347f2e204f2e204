"""Fits an object's bounding box to the points seen of it.

Whatever is hidden, the box must hold the points. Of the poses that do, the one nearest to the
last is taken, so a partial view does not drag an object towards the part that shows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array, invert, rotation_about_z, to_local, transform

SupportHeights = Callable[[Array], Array]
"""The heights at which something may stand, at a place on the table."""

_STEPS = 48
_TURNS = np.linspace(-np.pi / 2, np.pi / 2, _STEPS, endpoint=False)
_TURN_COST = 0.003  # Metres of misfit that a turn of one radian must save.
_TIP_COST = 0.006  # The same, for tipping onto a side.
_SHORT_COST = 0.3  # Of a metre that is not seen, against one that sticks out.
_TAPER = 0.25  # The share of a side that may go unseen at no cost.
_LOOSE_COST = 0.1  # Of the rectangle around a whole object, which is least along its axes.
_HIDDEN_END = 0.05  # With this much missing, the points' middle and the last place count alike.
_AIRBORNE = 0.012  # A top this much too high means that the object is not standing.
_LYING = np.array(
    [np.eye(3), [[1, 0, 0], [0, 0, -1], [0, 1, 0]], [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]]
)
"""Rotations that leave a box upright, or lay it on either of its sides."""


class BoxFit(NamedTuple):
    """A fitted box's frame, and how badly the points fit it."""

    frame: Array
    excess: float  # By how much the points are too long, wide or high for the box.
    shortfall: float  # By how much they are too short, narrow or low.


def extents(values: Array) -> tuple[Array, Array]:
    """The least and the greatest of each column, but for an outlier or two."""
    skip = min(len(values) // 25, 1 + len(values) // 150)
    ordered = np.partition(values, (skip, len(values) - 1 - skip), axis=0)
    return ordered[skip], ordered[-1 - skip]


def overhang(frame: Array, size: Array, points: Array) -> float:
    """How far points stick out of a box."""
    low, high = extents(to_local(frame, points))
    return float((np.maximum(high, -low) - size / 2).max())


def shift_box(frame: Array, size: Array, points: Array) -> BoxFit:
    """Moves a box as little as will hold the points, without turning it."""
    low, high = extents(to_local(frame, points))
    moved = frame @ transform(_nearest(low, high, size, np.zeros(3)))
    spare = size - (high - low)
    return BoxFit(moved, max(-spare.min(), 0), max(spare.max(), 0))


def fit_standing(
    frame: Array,
    size: Array,
    points: Array,
    supports: SupportHeights,
    *,
    whole: bool,
    tips: bool = True,
    yaws: bool = True,
) -> BoxFit:
    """Fits a box that stands on one of its faces. `whole` says that nothing hides the object.

    Without `tips` it keeps its upper face, and without `yaws` its yaw while it is upright.
    """
    level = level_rotation(frame[:3, :3])
    directions = np.array([np.cos(_TURNS), np.sin(_TURNS)])
    heading = _heading(level)
    spin = rotation_about_z(heading)[:2, :2]
    low, high = extents(np.column_stack([points[:, :2] @ spin @ directions, points[:, 2]]))
    top, lengths = high[-1], (high - low)[:-1]
    seen = np.array([lengths, np.roll(lengths, _STEPS // 2)]).T
    below = supports(points.mean(axis=0))
    options = []
    for lying in _LYING if tips else _LYING[:1]:
        rotation = lying @ rotation_about_z(-heading)[:3, :3] @ level
        sides = np.abs(rotation) @ size
        ground = below[np.argmin(_cost(top - below - sides[2]))]
        misfits = np.column_stack([seen - sides[:2], np.full(_STEPS, top - ground - sides[2])])
        # Much of a side may be hidden, and turning the box would only make it seem longer.
        missing = np.maximum(-misfits - (*(_TAPER * sides[:2]), 0), 0)
        unseen = _SHORT_COST * np.array([1, 1, 1] if whole else [0.1, 0.1, 1])
        costs = (np.maximum(misfits, 0) + unseen * missing).sum(axis=1)
        costs += _TURN_COST * np.abs(_TURNS) + whole * _LOOSE_COST * seen.sum(axis=1)
        best = int(costs.argmin()) if yaws or abs(rotation[2, 2]) < 0.5 else _STEPS // 2
        cost = costs[best] + (0 if lying[2, 2] else _TIP_COST)
        options.append((cost, best, rotation, sides, ground, misfits[best]))
    _, best, rotation, sides, ground, misfit = min(options, key=lambda option: option[0])
    axes = rotation_about_z(heading + _TURNS[best])[:3, :3]
    low, high = extents(points @ axes)
    center = _nearest(low, high, sides, frame[:3, 3] @ axes)
    if whole:  # Holes may still take an end off it. The more is missing, the less its middle says.
        spare = np.maximum(sides - (high - low), 0) ** 2
        center += ((low + high) / 2 - center) * _HIDDEN_END**2 / (_HIDDEN_END**2 + spare)
    center[2] = top - sides[2] / 2 if misfit[2] > _AIRBORNE else ground + sides[2] / 2
    fitted = transform(axes @ center, axes @ rotation)
    return BoxFit(fitted, max(misfit.max(), 0), max(-misfit.min(), 0))


def level_rotation(rotation: Array) -> Array:
    """The nearest rotation that has one of its axes straight up or down."""
    up = int(np.abs(rotation[2]).argmax())
    first, second = (up + 1) % 3, (up + 2) % 3
    level = np.zeros((3, 3))
    level[2, up] = np.sign(rotation[2, up])
    level[:2, first] = rotation[:2, first] / np.linalg.norm(rotation[:2, first])
    level[:, second] = np.cross(level[:, up], level[:, first])
    return level


def frames_differ(first: Array, second: Array, distance: float, angle: float) -> bool:
    """Whether two frames are further apart, or more turned, than this."""
    change = invert(first) @ second
    turned = np.trace(change[:3, :3]) < 1 + 2 * np.cos(angle)
    return bool(turned or np.linalg.norm(change[:3, 3]) > distance)


def _heading(level: Array) -> float:
    axis = level[:, np.abs(level[2]).argmin()]
    return float(np.arctan2(axis[1], axis[0]))


def _cost(misfit: Array) -> Array:
    return np.where(misfit > 0, misfit, -_SHORT_COST * misfit)


def _nearest(low: Array, high: Array, size: Array, center: Array) -> Array:
    slack = np.maximum(size - (high - low), 0) / 2
    middle = (low + high) / 2
    return np.clip(center, middle - slack, middle + slack)
