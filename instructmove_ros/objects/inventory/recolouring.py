"""Gives a twin another colour, and leaves its print, trim and shading as they are."""

from dataclasses import replace

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.objects.paint import rgb

_SHADES = np.linspace(0.5, 1.5, 21)
_SAME, _OTHER = 0.15, 0.3  # Distances in RGB from the nearest shade. Between them, paint fades.


def repainted(surface: VisualMesh, old: str, new: str) -> VisualMesh:
    if old == new:
        return surface
    if surface.texture is None:
        red, green, blue = _swapped(np.array(surface.rgb), old, new).tolist()
        return replace(surface, rgb=(red, green, blue))
    texture = _swapped(surface.texture / 255, old, new)
    return replace(surface, texture=(texture * 255).round().astype(np.uint8))


def _swapped(colors: Array, old: str, new: str) -> Array:
    before = np.array([rgb(old, shade) for shade in _SHADES])
    # At its full depth, the shade of a dark purple would turn white into gray.
    after = np.array([rgb(new, (1 + shade) / 2) for shade in _SHADES])
    distances = np.linalg.norm(colors[..., None, :] - before, axis=-1)
    cover = np.clip((_OTHER - distances.min(axis=-1)) / (_OTHER - _SAME), 0, 1)
    return colors + cover[..., None] * (after[distances.argmin(axis=-1)] - colors)
