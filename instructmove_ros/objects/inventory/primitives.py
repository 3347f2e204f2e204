"""Plain forms, in millimetres, for objects that the built-in library has nothing like."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.objects.containers import FLOOR, Wall, round_vessel, square_vessel
from instructmove_ros.objects.mesh import Mesh, box, ellipsoid, join, lathe, rod
from instructmove_ros.objects.model import Model
from instructmove_ros.objects.paint import Look, band

_ROUND = ("sphere", "hemisphere", "ellipsoid", "cylinder", "cone", "disk", "ring")
_SIDES = 20
_GRAMS = 1  # A twin is weighed once it has its size.


def solid(shape: str, size: Array, look: Look) -> Model:
    parts = _convex_parts(shape, size)
    return Model({look: join(parts).printed()}, parts, _GRAMS)


def slab(shape: str, size: Array, look: Look) -> Model:
    """A flat support."""
    length, width, height = size
    mesh = rod(0.5, 0, height, _SIDES).scaled(length, width, 1) if shape in _ROUND else box(*size)
    room = (0.95 * length, 0.95 * width)
    cavity = Cavity(shape in _ROUND, room, room, height, height)
    return Model({look: mesh.printed()}, [mesh], _GRAMS, (), cavity)


def vessel(shape: str, size: Array, look: Look) -> Model:
    length, width, height = size
    wall = Wall(height, flare=width * (0.2 if shape in ("hemisphere", "cone") else 0.02))
    inner = length - 2 * wall.thickness, width - 2 * wall.thickness
    if shape in _ROUND:
        made = round_vessel(inner[1] / 2, wall, oval=inner[0] / inner[1])
    else:
        made = square_vessel(*inner, wall)
    # Under light from above, only a darker floor sets the rim apart.
    floor, rest = made.skin.printed().split("z", FLOOR + 0.1)
    looks = {look.coat("black", band(0, 1), opacity=0.2): floor, look: rest}
    return Model(looks, made.hulls, _GRAMS, (), made.cavity)


def _convex_parts(shape: str, size: Array) -> list[Mesh]:
    length, width, height = size
    if shape in ("L-shape", "T-shape"):
        head = min(length, width) / 3
        aside = (width - head) / 2 if shape == "L-shape" else 0
        handle = box(length - head, head, height).at(-head / 2, aside)
        return [handle, box(head, width, height).at((length - head) / 2)]
    if shape in ("sphere", "ellipsoid"):
        return [ellipsoid(length / 2, width / 2, height / 2, _SIDES)]
    if shape not in (*_ROUND, "elongated"):
        return [box(length, width, height, width / 12, min(width, height) / 20)]
    mesh = lathe(_profile(shape), _SIDES, caps=shape != "ring")
    # The axis runs along the side that is least like the other two.
    lying = shape in ("cylinder", "cone") and length / width > max(width / height, height / width)
    return [(mesh.lying() if lying or shape == "elongated" else mesh).scaled(*size)]


def _profile(shape: str) -> list[tuple[float, float]]:
    """Radius and height, within a unit cube."""
    if shape == "hemisphere":
        return [(np.cos(angle) / 2, np.sin(angle)) for angle in np.linspace(0, 1.5, 6)]
    if shape == "ring":
        return [(0.32, 0), (0.5, 0), (0.5, 1), (0.32, 1), (0.32, 0)]
    return [(0.5, 0), (0.08 if shape == "cone" else 0.5, 1)]
