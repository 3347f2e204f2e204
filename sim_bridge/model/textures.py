"""Textures for the table, and the faint patterns that randomisation lays over objects."""

import colorsys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import VisualMesh

_ROWS, _COLUMNS = 512, 320  # About 3 mm each; rows run along the table's long side.
_PATTERN_PIXELS = 128
_PATTERN_DEPTH = 0.3  # Any darker, and an object would no longer be the colour that it is called.


@cache
def default_table() -> Array:
    return _tinted((0.84, 0.7, 0.52), _grain(np.random.default_rng(0)), warmth=1)


def random_table(seed: int) -> Array:
    """An RGB texture of wood, stone, laminate or cloth, too dull to pass for an object's colour."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(5)
    if kind == 0:
        tone = colorsys.hsv_to_rgb(*rng.uniform((0.06, 0.25, 0.6), (0.12, 0.5, 0.92)))
        return _tinted(tone, _grain(rng) * rng.uniform(0.8, 2), warmth=1)
    tone = colorsys.hsv_to_rgb(*rng.uniform((0, 0.08, 0.66), (1, 0.26, 0.88)))
    rows, columns = np.indices((_ROWS, _COLUMNS))
    if kind == 1:
        veins = np.abs(_noise(rng, 9, 6) + 0.35 * _noise(rng, 30, 20))
        shade = 0.03 * _noise(rng, 14, 9) - 0.25 * np.exp(-veins * 14)
    elif kind == 2:
        shade = 0.06 * _noise(rng, 256, 160) + 0.03 * _noise(rng, 12, 8)
    elif kind == 3:
        size = rng.integers(6, 30)
        shade = rng.uniform(0.05, 0.14) * (1 - rows // size % 2 - columns // size % 2)
    else:
        shade = 0.012 * _noise(rng, 40, 25)
    return _tinted(tone, shade)


def enlarged(table: Array) -> Array:
    """A table's texture with twice the pixels each way, and nothing finer in it."""
    return cv2.resize(table, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)


def refined(table: Array) -> Array:
    """A table's texture with three times the pixels, and fine grain that runs as its own does."""
    rows, columns = 3 * _ROWS, 3 * _COLUMNS
    along, across = (np.abs(np.diff(table[..., 1].astype(int), axis=n)).mean() for n in (1, 0))
    cells = round(columns / 2 * min((along + 0.01) / (across + 0.01), 1) ** 1.2) + 1
    grain = np.random.default_rng(0).standard_normal((rows // 2, cells), np.float32)
    shade = cv2.resize(1 + 0.022 * grain, (columns, rows), interpolation=cv2.INTER_CUBIC)
    larger = cv2.resize(table, (columns, rows), interpolation=cv2.INTER_CUBIC)
    return cv2.multiply(larger, cv2.merge([shade] * 3), dtype=cv2.CV_8U)


def patterned(surface: VisualMesh, seed: int) -> VisualMesh:
    """The surface with blotches, stripes or specks of shade over it, and another gloss."""
    rng = np.random.default_rng(seed)
    texture, uv = surface.texture, surface.uv
    if texture is None or uv is None:
        texture = np.full((_PATTERN_PIXELS, _PATTERN_PIXELS, 3), 255, np.uint8)
        uv = surface.vertices @ np.array([(8, 0), (0, 8), (5, 5)]) + 0.5
    cells = rng.choice([2, 6, 16, 40], 2)
    blotches = cv2.resize(rng.random(cells), texture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    depth = np.clip((blotches - 0.5) * rng.uniform(1, 6) + 0.5, 0, 1) * rng.uniform(0.4, 1)
    return replace(
        surface,
        texture=(texture * (1 - _PATTERN_DEPTH * depth[..., None])).astype(np.uint8),
        uv=uv,
        gloss=float(np.clip(surface.gloss + rng.uniform(-0.15, 0.15), 0, 1)),
    )


def _noise(rng: np.random.Generator, rows: int, columns: int) -> Array:
    values = rng.normal(size=(rows, columns))
    return np.asarray(cv2.resize(values, (_COLUMNS, _ROWS), interpolation=cv2.INTER_CUBIC))


def _grain(rng: np.random.Generator) -> Array:
    """Wood grain, which runs along the table's short side."""
    return 0.03 * _noise(rng, 14, 2) + 0.025 * _noise(rng, 70, 4) + 0.02 * _noise(rng, 260, 10)


def _tinted(tone: tuple[float, float, float], shade: Array, warmth: float = 0) -> Array:
    """A colour times a shading. With `warmth`, what is darker is also redder, as in wood."""
    factors = 1 + shade[..., None] * (1 + warmth * np.array([0, 0.25, 0.6]))
    return (255 * factors * tone).clip(0, 255).astype(np.uint8)
