"""Flat printed faces: dials, displays and the like."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import Mesh, arc, extrude
from instructmove_ros.objects.model import Draw
from instructmove_ros.objects.paint import Look, Mask, Rgb, patch, spot, text


def decal(outline: Array, z: float) -> Mesh:
    """A flat face that looks up, just far enough above a surface at `z` to be drawn over it."""
    return extrude(outline, z - 1, z + 0.3).between("z", z).printed()


def rings(*steps: tuple[float, str | Rgb], ground: str | Rgb) -> Look:
    """Circles about the middle, as (share of the full radius, colour), largest first."""
    look = Look(ground, 0.4)
    for share, color in steps:
        look = look.coat(color, spot(0.5, 0.5, share / 2, share / 2))
    return look


def _hand(turns: float, length: float, width: float) -> Mask:
    sin, cos = np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)

    def hand(u: Array, v: Array) -> Array:
        along, across = (u - 0.5) * sin - (v - 0.5) * cos, (u - 0.5) * cos + (v - 0.5) * sin
        return (along > -0.04) & (along < length) & (np.abs(across) < width)

    return hand


def dial(d: Draw) -> Look:
    marks = [spot(0.5 + x, 0.5 + y, 0.035, 0.035) for x, y in arc(0.41, 0.41, 0, 330, 12)]
    hands = _hand(d(0.6, 0.95), 0.25, 0.036), _hand(d(0.05, 0.4), 0.36, 0.028)
    return Look("white").coat("black", *marks, *hands)


def display(d: Draw) -> Look:
    time = text(f"{int(d(5, 10))}:{int(d(10, 60))}", 0.1, 0.16, 0.9, 0.84)
    return Look("silver").coat("black", patch(0.02, 0.04, 0.98, 0.96)).coat("white", time)
