"""Samples top-down two-finger grasps of an asset, from its collision shape."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Asset
from instructmove_ros.robot.embodiment import Gripper

TIP_CLEARANCE = 0.004  # Metres between the fingertips and whatever the object stands on.

_POINTS = 2500
_KEPT = 600  # Of those points, for collision and visibility checks.
_NARROWEST = 0.006
_TOUCH = 0.001  # A pad touches the points that are this near to where it stops.
_MAX_SLANT = np.radians(20)  # Well inside the friction cone of the most slippery asset.
_OFFSETS = np.array([0, 0.012, -0.012, 0.026, -0.026, 0.042, -0.042])
_YAWS = np.arange(12) * np.pi / 12
_CLOSING = np.column_stack([np.cos(_YAWS), np.sin(_YAWS), np.zeros_like(_YAWS)])
_SIDEWAYS = np.column_stack([-np.sin(_YAWS), np.cos(_YAWS), np.zeros_like(_YAWS)])


@dataclass(frozen=True, eq=False)
class GraspCandidates:
    """Possible grasps of an asset, one to a row, in its own frame."""

    centers: Array  # (N, 3)
    yaws: Array  # Of the line along which the fingers close.
    widths: Array
    costs: Array  # About 0 for parallel faces in line with the centre of mass, 1 for a poor hold.


@lru_cache(maxsize=2048)
def sample_surface(asset: Asset) -> Array:
    """Points (N, 3) in the asset's frame, spread evenly over its hulls and in random order."""
    return _sample(asset)[0][:_KEPT].copy()


@lru_cache(maxsize=2048)
def hull_corners(asset: Asset) -> Array:
    """The vertices (M, 3) of the whole asset's convex hull."""
    whole = ConvexHull(np.vstack(asset.hulls))
    return whole.points[whole.vertices]


@lru_cache(maxsize=32)
def _sample(asset: Asset) -> tuple[Array, Array]:
    """Surface points (N, 3) and their normals."""
    hulls = [ConvexHull(vertices) for vertices in asset.hulls]
    triangles = np.vstack([hull.points[hull.simplices] for hull in hulls])
    normals = np.vstack([hull.equations[:, :3] for hull in hulls])
    edges = triangles[:, 1:] - triangles[:, :1]
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    rng = np.random.default_rng(0)
    chosen = np.searchsorted(areas.cumsum(), rng.uniform(0, areas.sum(), _POINTS))
    weights = np.diff(np.sort(rng.random((_POINTS, 2))), prepend=0, append=1)
    points = (weights[:, None] @ triangles[chosen])[:, 0]
    return points, normals[chosen]


@lru_cache(maxsize=2048)
def sample_grasps(asset: Asset, gripper: Gripper) -> GraspCandidates:
    """The best grasp in each of twelve directions, where there is one."""
    top, pad = asset.size[2] / 2, gripper.pad
    lowest = max(-top + pad / 2 + TIP_CLEARANCE, top - gripper.palm_depth + 0.008)
    heights = np.arange(lowest, max(lowest, top - 0.01) + 1e-6, 0.01)
    points, normals = _sample(asset)
    upper = points[:, 2] > lowest - pad / 2
    mass_center = asset.center_of_mass
    sides = _OFFSETS + _SIDEWAYS[:, None] @ mass_center
    contact = _contacts(points[upper], normals[upper], sides, heights, pad)
    # These and the cost are (heights, yaws, offsets).
    far, near, slant, depth = (values.reshape(len(heights), *sides.shape) for values in contact)
    width = far - near
    spanned = (width > _NARROWEST) & (width < gripper.widest)
    valid = spanned & (slant < _MAX_SLANT) & (depth > pad / 3)
    cost = (
        np.abs(_OFFSETS) / 0.03
        + (slant / _MAX_SLANT) ** 2
        + np.abs(heights - mass_center[2] - 0.005)[:, None, None] / 0.1
        + (1 - depth / pad)
        + np.maximum(width / gripper.widest - 0.7, 0) * 2.2
    )
    by_yaw = np.where(valid, cost, np.inf).swapaxes(0, 1).reshape(len(_YAWS), -1)
    yaw = np.flatnonzero(valid.any(axis=(0, 2)))
    level, offset = np.divmod(by_yaw[yaw].argmin(axis=1), len(_OFFSETS))
    best = level, yaw, offset
    centers = _CLOSING[yaw] * (far + near)[best][:, None] / 2
    centers += _SIDEWAYS[yaw] * sides[yaw, offset, None] + np.outer(heights[level], (0, 0, 1))
    return GraspCandidates(centers, _YAWS[yaw], width[best], cost[best])


def _contacts(
    points: Array, normals: Array, sides: Array, heights: Array, pad: float
) -> tuple[Array, Array, Array, Array]:
    """Where the two pads stop, the worse one's slant to what it touches, and how much of their
    height is used. Each is (heights, strips), with a strip of points for each yaw and side."""
    across = (points @ _SIDEWAYS[..., None]).swapaxes(1, 2)
    within = (across > sides[..., None] - pad / 2) & (across < sides[..., None] + pad / 2)
    strip, index = _nonzero(within.reshape(sides.size, len(points)))
    along = (points @ _CLOSING[..., None])[strip // len(_OFFSETS), index, 0]
    # A point is on the pads from its `first` level to its `last`. Before, it is by the fingers.
    levels, rise = np.arange(len(heights))[:, None], points[:, 2] - heights[:, None]
    first, last = (rise >= pad / 2).sum(axis=0)[index], (rise > -pad / 2).sum(axis=0)[index] - 1

    def most(values: Array, level: Array) -> Array:
        """The greatest of the values at each level of each strip, or -1. One level is spare."""
        greatest = np.full((len(heights) + 1) * sides.size, -1.0)
        np.maximum.at(greatest, level * sides.size + strip, values)
        return greatest.reshape(-1, sides.size)[:-1]

    def stop(sign: int) -> tuple[Array, Array]:
        """Where one pad stops, and the cosine of its slant to what it touches."""
        out = sign * along
        # The fingers above the pads must not touch first.
        reach = np.maximum.accumulate(most(out, last)[::-1])[::-1]
        outer = np.flatnonzero(out > reach[last, strip] - _TOUCH)
        on_pad = (first[outer] <= levels) & (levels <= last[outer])
        level, touches = _nonzero(on_pad & (out[outer] > reach[:, strip[outer]] - _TOUCH))
        at = outer[touches]
        outwards = np.tile(sign * _CLOSING.repeat(len(_OFFSETS), axis=0), (len(heights), 1))
        square = _squareness(normals[index[at]], level * sides.size + strip[at], outwards)
        return sign * reach, square.reshape(reach.shape)

    (far, far_square), (near, near_square) = stop(1), stop(-1)
    slant = np.arccos(np.minimum(np.minimum(far_square, near_square), 1))
    highest = np.maximum.accumulate(most(points[:, 2][index], first))
    return far, near, slant, np.maximum(highest - heights[:, None], -pad / 2) + pad / 2


def _squareness(normals: Array, pads: Array, outwards: Array) -> Array:
    """The cosine of each pad's slant to a face, or to a ridge's faces.

    `pads` says which pad touches each of the normals, and `outwards` which way each pad opens.
    """
    facing, face = np.einsum("ij,ij->i", normals, outwards[pads]), np.zeros(len(outwards))
    np.maximum.at(face, pads, facing)
    ridge = np.array([np.bincount(pads, n * (facing > 0.5), len(outwards)) for n in normals.T])
    length = np.maximum(np.linalg.norm(ridge, axis=0), 1e-9)
    return np.maximum(face, np.einsum("ji,ij->i", ridge, outwards) / length)


def _nonzero(mask: Array) -> tuple[Array, Array]:
    """As `nonzero`, which is several times slower on two axes."""
    flat = np.flatnonzero(mask)
    rows = flat // mask.shape[1]
    return rows, flat - rows * mask.shape[1]
