"""Builds open containers, in millimetres: a visual mesh, collision hulls and the cavity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.objects.mesh import Mesh, circle, loft, ring, rounded

FLOOR = 6.0

# Walls stop short of the table, so that a container at rest touches it with one hull.
_WALL_LIFT = 1.0

_Outline = Callable[[float], Array]
"""The plan of a vessel, this many millimetres outside the edge of its floor."""


@dataclass(frozen=True)
class Vessel:
    """An open container. The texture of `skin` runs from mid-floor, over the rim, to the base."""

    skin: Mesh
    hulls: list[Array]
    cavity: Cavity


@dataclass(frozen=True)
class Wall:
    """A wall in section. `belly` curves it outwards, half way up."""

    height: float
    flare: float
    thickness: float = 5
    belly: float = 0

    def section(self) -> tuple[Array, Array]:
        """The profile's (offset, z) points up the inside, and those down the outside."""
        foot, top = np.array([0, FLOOR]), np.array([self.flare, self.height])
        out = np.array([self.height - FLOOR, -self.flare]) / np.linalg.norm(top - foot)
        middle = (foot + top) / 2 + self.belly * out
        lip = np.array([self.flare + self.thickness, self.height - self.thickness * -out[1]])
        waist = middle + (self.thickness + self.belly) * out
        keep = slice(None, None, 1 if self.belly else 2)
        inside, outside = [foot, middle, top], [lip, waist, np.array([self.thickness, 0])]
        return np.array(inside[keep]), np.array(outside[keep])


def round_vessel(rim: float, wall: Wall, *, oval: float = 1, segments: int = 12) -> Vessel:
    """A round or oval container. `rim` is its inner radius along y, and `oval` scales x."""
    plan = circle(2 * segments) * (oval, 1)
    floor = rim - wall.flare
    # A flat segment cuts a chord off the inside; moving it out halves the error.
    chord = np.cos(np.pi / segments)
    push = 2 / (1 + chord)
    spans = (2 * np.arange(segments)[:, None] + (-1, 0, 1)) % len(plan)
    skin, hulls = _shell(lambda offset: plan * (floor + offset), wall, spans, push)
    free = 2 * chord * push
    sizes = [(free * radius * oval, free * radius) for radius in (floor, rim)]
    return Vessel(skin, hulls, Cavity(True, sizes[0], sizes[1], FLOOR, wall.height))


def square_vessel(length: float, width: float, wall: Wall, corner: float = 0) -> Vessel:
    """A rectangular container. Sizes are inside the rim, whose corners have radius `corner`."""

    def outline(offset: float) -> Array:
        grown = offset - wall.flare
        radius = corner + max(grown, 0) if corner else 0
        return rounded(length + 2 * grown, width + 2 * grown, radius)

    sides = [(first + 2, (first + 3) % 12) for first in range(0, 12, 3)]
    corners = [(first, first + 1, first + 2) for first in range(0, 12, 3)] if corner else []
    spans = np.array([(a, a, b) for a, b in sides] + corners)
    skin, hulls = _shell(outline, wall, spans, 1)
    # A corner's hull is flat inside, and cuts half its radius off each side of the free room.
    sizes = [(length - corner - less, width - corner - less) for less in (2 * wall.flare, 0)]
    return Vessel(skin, hulls, Cavity(False, sizes[0], sizes[1], FLOOR, wall.height))


def _shell(outline: _Outline, wall: Wall, spans: Array, push: float) -> tuple[Mesh, list[Array]]:
    """The mesh and hulls. `spans` has each wall segment's first, middle and last plan corner."""
    inside, outside = (
        np.array([ring(outline(offset), z) for offset, z in side]) for side in wall.section()
    )
    skin = loft(np.concatenate([outside[::-1], inside[::-1]]))
    inside, outside = inside[[0, -1]] * (push, push, 1), outside * (push, push, 1)
    floor = np.vstack([outside[-1], outside[-1] + (0, 0, FLOOR)])
    outside[-1, :, 2] = _WALL_LIFT
    walls = [
        np.vstack([*inside[:, span[[0, 2]]], *outside[:, sorted(set(span))]]) for span in spans
    ]
    return skin, [floor, *walls]
