"""Stalks, leaves and other parts that several foods share."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import Mesh, circle, lathe, loft, ring, sweep
from instructmove_ros.objects.model import Draw
from instructmove_ros.objects.paint import Look, Mask, spot

STALK = Look((0.27, 0.16, 0.07), 0.1)
LEAF = Look((0.16, 0.48, 0.12))


def stalk(d: Draw, z: float, length: float, radius: float = 1.9) -> Mesh:
    path = [(0, 0), (d(0, 2), length / 2), (d(2, 6), length)]
    return sweep(path, [radius, radius, 1.25 * radius], 6).turned("x", 90).at(z=z)


def blade(length: float, width: float) -> Mesh:
    """A pointed leaf that stands on the origin and is thin in x."""
    side = np.array([(0, 0), (0.46, 0.25), (0.5, 0.55), (0, 1)])
    return lathe(side * (width, length), 4).scaled(0.22, 1, 1)


def leaf(d: Draw, z: float) -> Mesh:
    return blade(d(24, 30), 14).turned("y", d(68, 80)).turned("z", d(90, 270)).at(z=z)


def star(points: int, inner: float, outer: float) -> Array:
    return circle(2 * points) * np.tile([outer, inner], points)[:, None]


def calyx(points: int, radius: float, droop: float) -> Mesh:
    """A star of sepals about the origin, with tips that hang `droop` below it."""
    outline = star(points, 0.33 * radius, radius)
    sheet = loft([ring(outline, 0), ring(outline, 1), ring(outline / 2, 2)])
    return sheet.warped(lambda x, y, z: (x, y, z - droop * (x * x + y * y) / radius**2))


def lobed(body: Mesh, lobes: int, depth: float) -> Mesh:
    """The body with upright grooves that are this share of its radius deep."""

    def groove(x: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
        share = 1 - depth * (1 - np.abs(np.cos(lobes * np.arctan2(y, x) / 2)))
        return x * share, y * share, z

    return body.warped(groove)


def toppled(bottom: Mesh, top: Mesh, *rest: Mesh) -> list[Mesh]:
    """The parts of an upright thing, tipped over until the first two both touch the table."""
    angles = np.radians(np.arange(40, 140, 0.25))
    down = np.array([np.sin(angles), 0 * angles, -np.cos(angles)])
    gaps = (bottom.points @ down).max(axis=0) - (top.points @ down).max(axis=0)
    angle = np.degrees(angles[np.abs(gaps).argmin()])
    return [part.turned("y", angle) for part in (bottom, top, *rest)]


def bent(body: Mesh, length: float, angle: float) -> Mesh:
    """The body curved in plan, so that this length of the x axis turns through the angle."""
    reach = length / np.radians(angle)
    return body.warped(
        lambda x, y, z: ((reach + y) * np.sin(x / reach), (reach + y) * np.cos(x / reach), z)
    )


def quarters(body: Mesh) -> list[Mesh]:
    """Four solids that leave a ring's hole open."""
    return [part for side in body.split("x", 0) for part in side.split("y", 0)]


def staggered(mask: Mask, columns: int, rows: int) -> Mask:
    """A mask repeated in rows that are offset like bricks."""
    return lambda u, v: mask((u * columns + np.floor(v * rows) / 2) % 1, v * rows % 1)


def scattered(d: Draw, columns: int, rows: int, across: float, down: float) -> list[Mask]:
    """Spots of up to these radii, each somewhere in its own cell of a grid."""
    cells = [(x, y, d(0.6, 1)) for x in range(columns) for y in range(rows)]
    return [
        spot((x + d(0.2, 0.8)) / columns, (y + d(0.2, 0.8)) / rows, size * across, size * down)
        for x, y, size in cells
    ]
