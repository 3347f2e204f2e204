"""A small modelling kit. Lengths are in millimetres and angles in degrees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from instructmove_ros.geometry import Array

_Profile = Sequence[tuple[float, float]] | Array

# Just above the 60 degrees between the sides of a six-sided rod, which should look round.
_CREASE = np.cos(np.radians(65))


@dataclass(frozen=True, eq=False)
class Mesh:
    """Loose triangles, wound outwards. `+` puts two meshes together."""

    corners: Array
    """Triangles x 3 x 3."""
    uv: Array
    """Triangles x 3 x 2."""

    def __add__(self, other: "Mesh") -> "Mesh":
        return join([self, other])

    @property
    def points(self) -> Array:
        return self.corners.reshape(-1, 3)

    def at(self, x: float = 0, y: float = 0, z: float = 0) -> "Mesh":
        return Mesh(self.corners + np.array([x, y, z]), self.uv)

    def scaled(self, x: float, y: float, z: float) -> "Mesh":
        return Mesh(self.corners * (x, y, z), self.uv)

    def turned(self, axis: str, angle: float) -> "Mesh":
        first, second = ("xyz".index(axis) + 1) % 3, ("xyz".index(axis) + 2) % 3
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        rotation = np.eye(3)
        rotation[first, first] = rotation[second, second] = cos
        rotation[first, second], rotation[second, first] = sin, -sin
        return Mesh(self.corners @ rotation, self.uv)

    def lying(self) -> "Mesh":
        """Tipped over, so that what pointed up points along +x."""
        return self.turned("y", 90)

    def warped(self, move: Callable[[Array, Array, Array], tuple[Array, Array, Array]]) -> "Mesh":
        return Mesh(np.stack(move(*np.moveaxis(self.corners, -1, 0)), axis=-1), self.uv)

    def between(self, axis: str, low: float = -np.inf, high: float = np.inf) -> "Mesh":
        """The triangles whose centres lie in this range."""
        centres = self.corners[..., "xyz".index(axis)].mean(axis=1)
        return self.only((low <= centres) & (centres < high))

    def only(self, keep: Array) -> "Mesh":
        return Mesh(self.corners[keep], self.uv[keep])

    def split(self, axis: str, *cuts: float) -> list["Mesh"]:
        ends = zip((-np.inf, *cuts), (*cuts, np.inf), strict=True)
        return [self.between(axis, low, high) for low, high in ends]

    def printed(self, across: str = "x", up: str = "y") -> "Mesh":
        """The mesh with its texture projected flat onto its bounding box."""
        return Mesh(self.corners, np.stack([self._along(across), 1 - self._along(up)], axis=-1))

    def banded(self) -> "Mesh":
        """The mesh with its texture's rows spaced evenly in height, as on a label."""
        return Mesh(self.corners, np.stack([self.uv[..., 0], 1 - self._along("z")], axis=-1))

    def boxed(self) -> "Mesh":
        """The mesh with its whole texture, upright, on each of its six sides."""
        x, y, z = map(self._along, "xyz")
        normals = _cross(self.corners)
        axis = np.abs(normals).argmax(axis=1)[:, None]
        across = np.choose(axis, [y, 1 - x, x])
        across = np.where(np.take_along_axis(normals, axis, 1) < 0, 1 - across, across)
        return Mesh(self.corners, np.stack([across, 1 - np.choose(axis, [z, z, y])], axis=-1))

    def tiled(self, across: float, down: float = 1) -> "Mesh":
        return Mesh(self.corners, self.uv * (across, down))

    def shaded(self) -> tuple[Array, Array, Array, Array]:
        """Shared vertices, faces, normals and uv, smooth everywhere but across creases."""
        cross = _cross(self.corners)
        facing = _unit(cross)
        ahead = _unit(np.roll(self.corners, -1, axis=1) - self.corners)
        angles = np.arccos(np.clip(-(ahead * np.roll(ahead, 1, axis=1)).sum(axis=-1), -1, 1))
        place = np.unique(self.points.round(3) + 0.0, axis=0, return_inverse=True)[1].ravel()
        own, other = np.nonzero(place[:, None] == place)
        smooth = (facing[own // 3] * facing[other // 3]).sum(axis=1) > _CREASE
        # Weighting by area keeps a wide face flat and leaves the rounding to its bevel.
        weights = angles.ravel()[other] * smooth
        normals = np.zeros_like(self.points)
        np.add.at(normals, own, cross[other // 3] * weights[:, None])
        rows = np.hstack([self.points, _unit(normals), self.uv.reshape(-1, 2)])
        _, first, faces = np.unique(rows.round(4), axis=0, return_index=True, return_inverse=True)
        return rows[first, :3], faces.reshape(-1, 3), rows[first, 3:6], rows[first, 6:]

    def _along(self, axis: str) -> Array:
        values = self.corners[..., "xyz".index(axis)]
        return (values - values.min()) / max(np.ptp(values), 1e-9)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _cross(corners: Array) -> Array:
    a, b = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return a[:, [1, 2, 0]] * b[:, [2, 0, 1]] - a[:, [2, 0, 1]] * b[:, [1, 2, 0]]


def _triangles(grid: Array) -> Array:
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, grid.shape[-1])


def join(meshes: Sequence[Mesh]) -> Mesh:
    return Mesh(np.vstack([m.corners for m in meshes]), np.vstack([m.uv for m in meshes]))


def loft(rings: ArrayLike, *, caps: bool = True) -> Mesh:
    """A surface over rings (rings x points x 3). Its texture starts at the last ring.

    Without caps, it faces outwards where anticlockwise rings rise.
    """
    grid = np.asarray(rings, float)
    if caps:
        ends = np.broadcast_to(grid[[0, -1]].mean(axis=1, keepdims=True), (2, *grid.shape[1:]))
        grid = np.concatenate([ends[:1], grid, ends[1:]])
    grid = np.concatenate([grid, grid[:, :1]], axis=1)
    along = np.r_[0, np.linalg.norm(np.diff(grid, axis=0), axis=-1).mean(axis=1).cumsum()]
    around = np.r_[0, np.linalg.norm(np.diff(grid, axis=1), axis=-1).mean(axis=0).cumsum()]
    uv = np.broadcast_arrays(around / around[-1], 1 - along[:, None] / along[-1])
    triangles = _triangles(np.dstack([grid, *uv]))
    cross = _cross(triangles)
    volume = (cross * (triangles[:, 0, :3] - grid.mean(axis=(0, 1)))).sum()
    triangles = triangles[(cross * cross).sum(axis=1) > 1e-8, :: -1 if caps and volume < 0 else 1]
    return Mesh(triangles[..., :3], triangles[..., 3:])


def circle(sides: int) -> Array:
    """A unit circle with a corner on the x axis."""
    angles = np.arange(sides) * (2 * np.pi / sides)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def rounded(length: float, width: float, radius: float, steps: int = 2) -> Array:
    """A rectangle with `steps` edges around each corner."""
    quarter = np.repeat(np.arange(4), steps + 1)
    angles = (quarter + np.tile(np.linspace(0, 1, steps + 1), 4)) * (np.pi / 2)
    centres = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])[quarter]
    arcs = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return centres * (length / 2 - radius, width / 2 - radius) + arcs


def ring(outline: ArrayLike, z: float) -> Array:
    """A plane outline, placed at a height."""
    points = np.asarray(outline, float)
    return np.column_stack([points, np.full(len(points), z)])


def lathe(profile: _Profile, sides: int = 16, *, caps: bool = True) -> Mesh:
    """A surface of revolution about the z axis, through (radius, z) points from the bottom up."""
    radius, z = np.asarray(profile, float).T[..., None, None]
    return loft(radius * ring(circle(sides), 0) + z * (0, 0, 1), caps=caps)


def rod(radius: float, bottom: float, top: float, sides: int = 12) -> Mesh:
    return lathe([(radius, bottom), (radius, top)], sides)


def ellipsoid(x: float, y: float, z: float, sides: int = 16, bands: int = 9) -> Mesh:
    """An ellipsoid with these radii, centred on the origin."""
    angles = np.linspace(0, np.pi, bands + 1)
    return lathe(np.column_stack([np.sin(angles), -np.cos(angles)]), sides).scaled(x, y, z)


def extrude(outline: ArrayLike, bottom: float, top: float) -> Mesh:
    """A prism. Every corner of the outline must be in sight of its centre."""
    return loft([ring(outline, bottom), ring(outline, top)])


def box(length: float, width: float, height: float, radius: float = 0, bevel: float = 0) -> Mesh:
    """A box that stands on the origin, with rounded upright edges and bevelled level ones."""
    outline = rounded(length, width, radius, 3 if radius > 6 else 2)
    if not bevel:
        return extrude(outline, 0, height)
    inset = outline * (1 - 2 * bevel / length, 1 - 2 * bevel / width)
    levels = [(inset, 0), (outline, bevel), (outline, height - bevel), (inset, height)]
    return loft([ring(*level) for level in levels])


def sweep(path: ArrayLike, radii: ArrayLike, sides: int = 8, *, depth: float = 1) -> Mesh:
    """A tube along (x, y) points. Its radius in z is `depth` times its radius in plan."""
    points = np.asarray(path, float)
    ahead = _unit(np.gradient(points, axis=0))
    left = ring(ahead[:, ::-1] * (-1, 1), 0)[:, None]
    cos, sin = circle(sides).T[..., None]
    section = (cos * left + sin * (0, 0, depth)) * np.reshape(radii, (-1, 1, 1))
    return loft(ring(points, 0)[:, None] + section)


def arc(x: float, y: float, start: float, stop: float, count: int = 7) -> Array:
    """Points on an ellipse with these radii."""
    angles = np.radians(np.linspace(start, stop, count))
    return np.column_stack([x * np.cos(angles), y * np.sin(angles)])


def fuselage(stations: Sequence[tuple[float, float, float, float]], section: Array) -> Mesh:
    """A body along x through (x, width, bottom, top) stations. `section` spans -1 to 1."""
    x, width, bottom, top = np.array(stations, float).T[..., None]
    y, z = section[:, 0] * width / 2, bottom + (section[:, 1] + 1) / 2 * (top - bottom)
    return loft(np.stack(np.broadcast_arrays(x, y, z), axis=-1))
