"""Approximates a mesh by a few convex collision parts, in millimetres."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, KDTree, QhullError

from instructmove_ros.geometry import BOX_CORNERS, Array
from instructmove_ros.objects import mass_properties
from instructmove_ros.objects.importers.decimation import sample_surface, weld
from instructmove_ros.objects.importers.sources import MAX_MESHES
from instructmove_ros.objects.mesh import Mesh

_MAX_PARTS = 32  # As the scanned objects have. Fewer cut far into a bowl.

_DENT, _SPACING = 5.0, 2.0
_THINNEST = 1.0
_ABOVE_FOOT = 2.5
_FREE_GROWTH = 0.01  # Of the whole volume: parts that lose no more by it are always merged.


def nearly_convex(corners: Array) -> bool:
    """Whether nearly all of the hull is close to the mesh. The reverse test would pass a bowl."""
    hull = ConvexHull(corners.reshape(-1, 3))
    on_mesh, _ = sample_surface(corners, int(np.clip(hull.area / _SPACING**2, 100, 100_000)))
    on_hull, _ = sample_surface(hull.points[hull.simplices], 1000)
    gaps, _ = KDTree(on_mesh).query(on_hull, distance_upper_bound=_DENT)
    return bool(np.isinf(gaps).mean() < 0.03)


def supplied_parts(meshes: Sequence[Any], scale: float) -> list[Array]:
    """The connected pieces of collision meshes, or none unless all are convex solids."""
    parts: list[Array] = []
    for mesh in meshes:
        corners = mesh.triangles * scale
        # Welding joins parts that touch, so it is only for files whose faces share no vertices.
        pieces = _convex_pieces(corners, mesh.faces) or _convex_pieces(corners, weld(corners)[1])
        parts += pieces
        if not pieces or len(parts) > MAX_MESHES:
            return []
    return parts


def _convex_pieces(corners: Array, faces: Array) -> list[Array]:
    edges = faces[:, :2].ravel(), faces[:, 1:].ravel()
    links = coo_array((np.ones(2 * len(faces)), edges), (faces.max() + 1,) * 2)
    owners = connected_components(links)[1][faces[:, 0]]
    if len(found := np.unique(owners)) > MAX_MESHES:
        return []
    pieces = [corners[owners == owner] for owner in found]
    try:
        return [p.reshape(-1, 3) for p in pieces] if all(map(nearly_convex, pieces)) else []
    except QhullError:
        return []


def merge_parts(parts: Sequence[Array]) -> list[Array]:
    """Merge down to `_MAX_PARTS`, each time joining the two whose common hull adds least."""
    hulls = dict(enumerate(ConvexHull(_thicken(part)) for part in parts))
    volume, whole = sum(hull.volume for hull in hulls.values()), _joint_hull(*hulls.values())
    if volume > 0.95 * whole.volume:
        return [whole.points[whole.vertices]]

    def growth(first: int, second: int) -> float:
        one, other = hulls[first], hulls[second]
        return _joint_hull(one, other).volume - one.volume - other.volume

    costs = {pair: growth(*pair) for pair in combinations(hulls, 2)}
    while costs:
        first, second = cheapest = min(costs, key=costs.__getitem__)
        if len(hulls) <= _MAX_PARTS and costs[cheapest] > _FREE_GROWTH * volume:
            break
        hulls[first] = _joint_hull(hulls[first], hulls.pop(second))
        costs = {
            pair: growth(*pair) if first in pair else cost
            for pair, cost in costs.items()
            if second not in pair
        }
    return [hull.points[hull.vertices] for hull in hulls.values()]


def _joint_hull(*hulls: ConvexHull) -> ConvexHull:
    return ConvexHull(np.vstack([hull.points[hull.vertices] for hull in hulls]))


def _thicken(points: Array) -> Array:
    """Grow the points along any axis on which they are too thin to have a hull."""
    for axis in np.linalg.eigh(np.cov(points.T))[1].T:
        if (lack := _THINNEST - np.ptp(points @ axis)) > 0:
            points = np.vstack([points - axis * lack / 2, points + axis * lack / 2])
    return points


def simplify_part(part: Array, ground: float) -> Array:
    """The part with few vertices, and flat where it meets the ground."""
    if (lack := ground + _ABOVE_FOOT - part[:, 2].max()) > 0:
        part = np.vstack([part, part + np.array([0, 0, lack])])
    corners = part[ConvexHull(part).simplices]
    # Both windings, since `convex_hull` follows only the edges that rise.
    corners = np.vstack([corners, corners[:, ::-1]])
    few = mass_properties.convex_hull(Mesh(corners, corners[..., :2]), ground)
    return few if np.linalg.matrix_rank(few - few[0], tol=0.1) == 3 else _box_around(part)


def _box_around(points: Array) -> Array:
    """The corners of a bounding box, for a sliver too thin for `convex_hull`."""
    axes = np.linalg.eigh(np.cov(points.T))[1]
    along = points @ axes
    return (along.min(axis=0) + (BOX_CORNERS + 0.5) * np.ptp(along, axis=0)) @ axes.T
