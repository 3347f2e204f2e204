"""The space that an arm occupies, from its URDF collision shapes.

Corners are exact against a plane, so they guard the table. Spheres, which cover the shapes with a
little to spare, guard against everything else. The hand also has an outline, for work inside
a container, where spheres are too coarse.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from instructmove_ros.geometry import Array, invert, to_parent
from instructmove_ros.robot.swept_volume import SweptVolume, separation, sphere_gaps
from instructmove_ros.robot.urdf import Geometry, Link

_LARGEST_CELL = 0.05  # Metres. Smaller cells hug the shapes better, with more spheres to check.
_OUTLINE_SPACING = 0.01
_CREASE = 0.1  # Radians between two faces, beyond which they meet in an edge.


@dataclass(frozen=True, eq=False)
class CollisionShape:
    """A collision shape on a link of the chain."""

    shape: Geometry
    link: int
    """The link's index in the chain; 0 is the base."""
    frame: Array
    """The shape's pose in that link, with the gripper closed."""
    slide: Array
    """How far the shape moves in that link for each metre of gripper opening."""


def collision_shapes(
    chain: Sequence[Link], links: Mapping[str, Link], flange: Array
) -> list[CollisionShape]:
    """The collision shapes of a chain and of everything that hangs from it.

    Those of the last link are placed in `flange`, which is a frame in that link.
    """
    placed = {link.name: (index, np.eye(4)) for index, link in enumerate(chain)}
    placed[chain[-1].name] = len(chain) - 1, invert(flange)
    parts = []
    for link in links.values():
        if link.name not in placed and link.parent in placed:
            index, frame = placed[link.parent]
            placed[link.name] = index, frame @ link.origin
        if link.name in placed:
            index, frame = placed[link.name]
            slide = frame[:3, 2] / 2 if link.kind == "prismatic" else np.zeros(3)
            for shape in link.collisions:
                parts.append(CollisionShape(shape, index, frame @ shape.origin, slide))
    return parts


class _Points:
    """Points fixed to an arm's parts, all placed by one matrix product."""

    def __init__(self, groups: Iterable[tuple[CollisionShape, Array]], links: int) -> None:
        fixed, sliding = [], []
        for part, points in groups:
            weights = np.zeros((2, len(points), links, 4))
            weights[0, :, part.link, :3] = to_parent(part.frame, points)
            weights[0, :, part.link, 3] = 1
            weights[1, :, part.link, :3] = part.slide
            fixed.append(weights[0].reshape(len(points), -1))
            sliding.append(weights[1].reshape(len(points), -1))
        # Only the last link has parts that slide.
        self._weights = np.hstack([np.vstack(fixed), np.vstack(sliding)[:, -4:]]).T.copy()

    def place(self, rows: Array, opening: Array) -> Array:
        """World coordinates (..., R, points), from R rows (..., links, R, 4) of the frames."""
        rows = rows.swapaxes(-2, -3)
        slid = rows[..., -1:, :] * opening[..., None, None, None]
        terms = np.concatenate([rows, slid], axis=-2).reshape(-1, len(self._weights))
        return (terms @ self._weights).reshape(*rows.shape[:-2], self._weights.shape[1])


class CollisionModel:
    """An arm's spheres and corners. Methods take frames (..., links, 4, 4) and openings (...)."""

    def __init__(self, parts: list[CollisionShape]) -> None:
        links = 1 + max(part.link for part in parts)
        covers = [(part, *_cover(part.shape)) for part in sorted(parts, key=lambda p: p.link)]
        self._spheres = _Points(((part, centers) for part, centers, _ in covers), links)
        counts = [len(centers) for _, centers, _ in covers]
        self.radii = np.repeat([radius for _, _, radius in covers], counts)
        self.links = np.repeat([part.link for part, _, _ in covers], counts)
        self.on_finger = np.repeat([part.slide.any() for part, _, _ in covers], counts)
        # The base and the first link can never get any closer to the table.
        moving = [(part, part.shape.vertices) for part in parts if part.link > 1]
        self._corners = _Points(moving, links)
        self.trunk = slice(0, int((self.links <= 1).sum()))
        """The spheres of the base and the first link."""
        self._hand = slice(int((self.links < links - 2).sum()), len(self.links))
        edges = [(part, _edge_points(part.shape)) for part in parts if part.link == links - 1]
        self._outline = np.vstack([to_parent(part.frame, points) for part, points in edges])
        self._slides = np.vstack([np.tile(part.slide, (len(points), 1)) for part, points in edges])

    def hand_outline(self, opening: float) -> Array:
        """Points along every edge of the hand, in the flange's frame."""
        return self._outline + opening * self._slides

    def centers(self, frames: Array, opening: Array) -> Array:
        return self._spheres.place(frames[..., :3, :], opening).swapaxes(-1, -2)

    def corner_heights(self, frames: Array, opening: Array) -> Array:
        return self._corners.place(frames[..., 2:3, :], opening)[..., 0, :]

    def self_gap(self, sweep: SweptVolume, limit: float) -> Array:
        """For each pose, the gap between the hand and the arm's own base, up to `limit`."""
        hand, trunk, centers = self._hand, self.trunk, sweep.centers
        if separation(sweep.bounds(hand), sweep.bounds(trunk)) >= limit:
            return np.full(len(centers), limit)
        gaps = sphere_gaps(centers[:, hand], self.radii[hand], centers[:, trunk], self.radii[trunk])
        return gaps.min(axis=(1, 2), initial=limit)


def cover_box(size: Array, largest_cell: float) -> tuple[Array, float]:
    """Centres and the radius of equal spheres that cover a box centred on the origin."""
    counts = np.ceil(size / min(float(np.median(size)), largest_cell) - 0.1).clip(1)
    cell = size / counts
    grid = np.indices(tuple(counts.astype(int))).reshape(3, -1).T
    return (grid + 0.5) * cell - size / 2, float(np.linalg.norm(cell)) / 2


def _edge_points(shape: Geometry) -> Array:
    hull = ConvexHull(shape.vertices)
    normals = hull.equations[:, :3]
    creased = np.einsum("fi,fni->fn", normals, normals[hull.neighbors]) < np.cos(_CREASE)
    # A face's nth neighbour lies across the edge opposite its nth corner.
    edges = hull.simplices[:, [[1, 2], [2, 0], [0, 1]]][creased]
    ends = shape.vertices[np.unique(np.sort(edges), axis=0)]
    lines = [np.linspace(a, b, 2 + int(np.linalg.norm(b - a) / _OUTLINE_SPACING)) for a, b in ends]
    return np.unique(np.vstack(lines).round(6), axis=0)


def _cover(shape: Geometry) -> tuple[Array, float]:
    if shape.kind == "cylinder":
        diameter, _, length = shape.size
        count = int(np.ceil(length / _LARGEST_CELL))
        heights = (np.arange(count) + 0.5) * length / count - length / 2
        return np.outer(heights, (0, 0, 1)), float(np.hypot(diameter, length / count)) / 2
    centers, radius = cover_box(shape.size, _LARGEST_CELL)
    return centers + shape.vertices.min(axis=0) + shape.size / 2, radius
