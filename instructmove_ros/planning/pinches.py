"""Where two fingers that come from above can hold an asset, found from its collision shape."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Asset
from instructmove_ros.robot.embodiment import Gripper

TIP_CLEARANCE = 0.004
"""Kept between the fingertips and whatever the object stands on."""

_POINTS = 2500
_NARROWEST = 0.006
_MAX_SLANT = np.radians(20)  # Well inside the friction cone of the most slippery asset.
_OFFSETS = np.array([0, 0.012, -0.012, 0.026, -0.026, 0.042, -0.042])


@dataclass(frozen=True, eq=False)
class Surface:
    """Points spread evenly and in random order over an asset's hulls."""

    points: Array
    normals: Array
    corners: Array
    """The vertices of the whole asset's convex hull."""


@dataclass(frozen=True, eq=False)
class Pinches:
    """Rows in the asset's frame."""

    centers: Array
    yaws: Array
    """Of the line along which the fingers close."""
    widths: Array
    costs: Array
    """About 0 for parallel faces on a line through the centre of mass, and 1 for a poor hold."""


@lru_cache(maxsize=512)
def surface(asset: Asset) -> Surface:
    hulls = [ConvexHull(vertices) for vertices in asset.hulls]
    triangles = np.vstack([hull.points[hull.simplices] for hull in hulls])
    normals = np.vstack([hull.equations[:, :3] for hull in hulls])
    edges = triangles[:, 1:] - triangles[:, :1]
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    rng = np.random.default_rng(0)
    chosen = np.searchsorted(areas.cumsum(), rng.uniform(0, areas.sum(), _POINTS))
    weights = np.diff(np.sort(rng.random((_POINTS, 2))), prepend=0, append=1)
    points = (weights[:, None] @ triangles[chosen])[:, 0]
    whole = ConvexHull(np.vstack(asset.hulls))
    return Surface(points, normals[chosen], whole.points[whole.vertices])


@lru_cache(maxsize=2048)
def pinches(asset: Asset, gripper: Gripper) -> Pinches:
    """The best pinch in each of twelve directions, where there is one."""
    found = (_best_pinch(asset, gripper, yaw) for yaw in np.arange(12) * np.pi / 12)
    rows = np.array([row for row in found if row is not None]).reshape(-1, 6)
    return Pinches(rows[:, :3], rows[:, 3], rows[:, 4], rows[:, 5])


def _best_pinch(asset: Asset, gripper: Gripper, yaw: float) -> Array | None:
    closing, sideways = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0]])
    skin, mass_center = surface(asset), asset.center_of_mass
    top, pad = asset.size[2] / 2, gripper.pad
    lowest = max(-top + pad / 2 + TIP_CLEARANCE, top - gripper.palm_depth + 0.008)
    offset, height = (
        grid.ravel()
        for grid in np.meshgrid(_OFFSETS, np.arange(lowest, max(lowest, top - 0.01) + 1e-6, 0.01))
    )
    side = offset + mass_center @ sideways
    upper = skin.points[:, 2] > lowest - pad / 2
    if not upper.any():
        return None
    points, normals = skin.points[upper], skin.normals[upper]
    along = points @ closing

    # Rows are pad positions. The fingers above the pads must not touch first.
    rise = points[:, 2] - height[:, None]
    swept = (np.abs(points @ sideways - side[:, None]) < pad / 2) & (rise > -pad / 2)
    on_pad = swept & (rise < pad / 2)
    far = np.where(swept, along, -1).max(axis=1)
    near = np.where(swept, along, 1).min(axis=1)
    touch_far = on_pad & (along > far[:, None] - 0.001)
    touch_near = on_pad & (along < near[:, None] + 0.001)
    square = np.minimum(
        _squareness(touch_far, normals, closing), _squareness(touch_near, normals, -closing)
    )
    slant, width = np.arccos(np.clip(square, -1, 1)), far - near
    bite = np.where(on_pad, rise, -pad / 2).max(axis=1) + pad / 2

    valid = (
        (slant < _MAX_SLANT) & (width > _NARROWEST) & (width < gripper.widest) & (bite > pad / 3)
    )
    if not valid.any():
        return None
    cost = (
        np.abs(offset) / 0.03
        + (slant / _MAX_SLANT) ** 2
        + np.abs(height - mass_center[2] - 0.005) / 0.1
        + (1 - bite / pad)
        + np.maximum(width / gripper.widest - 0.7, 0) * 2.2
    )
    best = np.where(valid, cost, np.inf).argmin()
    center = closing * (far + near)[best] / 2 + sideways * side[best] + (0, 0, height[best])
    return np.array([*center, yaw, width[best], cost[best]])


def _squareness(touching: Array, normals: Array, outward: Array) -> Array:
    """The cosine of each pad's slant to what it touches: one face, or the faces of a ridge."""
    facing = normals @ outward
    ridge = (touching & (facing > 0.5)) @ normals
    on_ridge = ridge @ outward / np.maximum(np.linalg.norm(ridge, axis=1), 1e-9)
    return np.maximum((touching * facing).max(axis=1), on_ridge)
