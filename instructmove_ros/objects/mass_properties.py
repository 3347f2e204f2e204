"""Collision hulls and mass properties, from meshes in millimetres."""

from collections.abc import Sequence

import numpy as np
import scipy  # It imports `spatial` on first use, so a list of the objects is spared that.

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import Mesh, circle, ring

_MAX_VERTICES = 48

# The lowest 2 mm of a shape become a flat foot, so that round things stay where they are put.
FOOT = 2.0
_TOLERANCE = 0.4

# In kg/m^3, over the whole shape: most things are hollow, so these are below the materials' own.
_DENSITIES = {"metal": 1200, "stone": 2000, "ceramic": 1200, "glass": 1000, "organic": 800}
_USUAL_DENSITY = 400
_DENSEST = 12_000  # Lead.
_LIGHTEST, _HEAVIEST = 0.001, 50
_ESTIMATE_RANGE = 0.005, 0.5


def _spiral(count: int) -> Array:
    z = np.linspace(-1, 1, count)
    angles = np.arange(count) * np.pi * (3 - np.sqrt(5))
    radii = np.sqrt(1 - z * z)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), z])


_DIRECTIONS = _spiral(400)
# Off the axes, where the corners of a symmetric outline would tie and rounding would choose.
_COMPASS = circle(72)[1::9]


def convex_hull(mesh: Mesh, ground: float) -> Array:
    """At most `_MAX_VERTICES` points that span the mesh, flat where it meets the ground."""
    points, level = mesh.points, ground + FOOT
    ends = np.roll(mesh.corners, 1, axis=1).reshape(-1, 3)
    rising = (points[:, 2] < level) & (ends[:, 2] >= level)
    low, high = points[rising], ends[rising]
    footprint = (low + (high - low) * (level - low[:, 2:]) / (high - low)[:, 2:])[:, :2]
    footprint = np.vstack([footprint, points[points[:, 2] < level, :2]])
    foot = ring(footprint, ground)
    points = _unique_points(np.vstack([foot, points[points[:, 2] >= level]]))
    if len(foot):
        spread = (footprint / np.maximum(np.ptp(footprint, axis=0), _TOLERANCE)) @ _COMPASS.T
        foot = _unique_points(foot[spread.argmax(axis=0)])
    return _outermost(points, list(foot))


def _unique_points(points: Array) -> Array:
    return points[np.unique((points @ (1, np.e, np.pi**2)).round(5), return_index=True)[1]]


def _outermost(points: Array, kept: list[Array]) -> Array:
    """`kept`, and then each time the point that sticks out furthest beyond those so far."""
    # A long shape needs most of its directions nearly square to its length.
    directions = _DIRECTIONS / np.ptp(points, axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    reach = directions @ points.T
    furthest = reach.argmax(axis=1)
    full = reach[np.arange(len(reach)), furthest]
    kept = kept or [points[furthest[0]]]
    missing = full - (np.array(kept) @ directions.T).max(axis=0)
    while len(kept) < _MAX_VERTICES and missing[worst := missing.argmax()] > _TOLERANCE:
        kept.append(points[furthest[worst]])
        missing = np.minimum(missing, full - reach[:, furthest[worst]])
    return _inflate(np.array(kept), missing.max() / 3 if len(kept) == _MAX_VERTICES else 0)


def _inflate(points: Array, by: float) -> Array:
    """Grow a hull that ran out of vertices, and so lies inside its shape, to balance the error."""
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    anchor = low + size * (0.5, 0.5, 0)
    return points + (points - anchor) / size * (2 * by, 2 * by, by)


def mass_properties(
    hulls: Sequence[Array], densities: Sequence[float], mass: float
) -> tuple[Array, Array]:
    """The centre of mass and the inertia about it, given the hulls' relative densities."""
    faces = [points[scipy.spatial.ConvexHull(points).simplices] for points in hulls]
    counts = [len(triangles) for triangles in faces]
    apexes = np.repeat([points.mean(axis=0) for points in hulls], counts, axis=0)[:, None]
    tetrahedra = np.concatenate([np.vstack(faces), apexes], axis=1)
    shares = np.abs(np.linalg.det(tetrahedra[:, :3] - apexes)) * np.repeat(densities, counts)
    shares /= shares.sum()
    center = shares @ tetrahedra.mean(axis=1)
    # A tetrahedron's second moment is that of its corners and their sum, over 20.
    arms = tetrahedra - center
    arms = np.concatenate([arms, arms.sum(axis=1, keepdims=True)], axis=1)
    moment = (arms * shares[:, None, None]).reshape(-1, 3).T @ arms.reshape(-1, 3) * mass / 20
    return center, np.trace(moment) * np.eye(3) - moment


def estimate_mass(volume: float, material: str) -> float:
    """A likely mass in kilograms, for a volume in cubic metres."""
    return float(np.clip(volume * _DENSITIES.get(material, _USUAL_DENSITY), *_ESTIMATE_RANGE))


def is_valid_mass(mass: float, volume: float) -> bool:
    """Whether an object of this volume, in cubic metres, could weigh this many kilograms."""
    return _LIGHTEST <= mass <= min(_HEAVIEST, max(_DENSEST * volume, _LIGHTEST))
