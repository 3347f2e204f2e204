"""Views: what a lens takes in, whatever its resolution. Each is given as `Intrinsics`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import Intrinsics

TOLERANCE = 0.05
"""Of a view's width or height. Two units of one camera differ by less, in scale and in centre."""
ASPECT_TOLERANCE = 0.02


class Crop(NamedTuple):
    """A rectangle of an image, in pixels."""

    left: int
    top: int
    width: int
    height: int

    def of_image(self, image: Array) -> Array:
        return image[self.top : self.top + self.height, self.left : self.left + self.width]

    def of_lens(self, lens: Intrinsics) -> Intrinsics:
        cx, cy = lens.cx - self.left, lens.cy - self.top
        return replace(lens, width=self.width, height=self.height, cx=cx, cy=cy)


def size_of(lens: Intrinsics) -> tuple[int, int]:
    return lens.width, lens.height


def scaled(lens: Intrinsics, size: tuple[int, int]) -> Intrinsics:
    """The lens of an image that is stretched to this size."""
    across, down = size[0] / lens.width, size[1] / lens.height
    return replace(
        lens,
        width=size[0],
        height=size[1],
        fx=lens.fx * across,
        fy=lens.fy * down,
        cx=(lens.cx + 0.5) * across - 0.5,
        cy=(lens.cy + 0.5) * down - 0.5,
    )


def alike(*lenses: Intrinsics) -> bool:
    """Whether all have one view, as units of one camera do, at any resolutions of one shape."""
    extents = np.array([_extent(lens) for lens in lenses])
    centres = np.array([_centre(lens) for lens in lenses])
    spread = np.maximum(np.ptp(extents, axis=0), np.ptp(centres, axis=0))
    return bool((spread <= TOLERANCE * extents.min(axis=0)).all()) and same_aspect(
        map(size_of, lenses)
    )


def same_aspect(sizes: Iterable[tuple[int, int]]) -> bool:
    ratios = [width / height for width, height in sizes]
    return max(ratios) <= (1 + ASPECT_TOLERANCE) * min(ratios)


def covers(lens: Intrinsics, view: Intrinsics) -> bool:
    """Whether a lens takes in the whole of a view."""
    cut = crop_to(lens, view).of_lens(lens)
    slack = TOLERANCE * _extent(cut) + 1 / np.array([lens.fx, lens.fy])  # Crops are whole pixels.
    errors = np.abs([_extent(cut) - _extent(view), _centre(cut) - _centre(view)])
    return bool((errors <= slack).all())


def crop_to(lens: Intrinsics, view: Intrinsics) -> Crop:
    """The part of a lens's image that is nearest to a view, and has its shape."""
    if alike(lens, view):
        return Crop(0, 0, lens.width, lens.height)
    whole, focal = np.array(size_of(lens)), np.array([lens.fx, lens.fy])
    wanted = _extent(view) * focal
    size = np.maximum(np.round(wanted / max(1, (wanted / whole).max())), 1)
    corner = _centre(view) * focal + (lens.cx, lens.cy) - (size - 1) / 2
    return Crop(*map(int, np.clip(np.round(corner), 0, whole - size)), *map(int, size))


def covering(view: Intrinsics, size: tuple[int, int]) -> Intrinsics:
    """The narrowest lens of this size that covers a view."""
    scale = min(size[0] / view.width, size[1] / view.height)
    # A lens's distortion holds only within its own image.
    return replace(
        view if same_aspect((size, size_of(view))) else view.pinhole,
        width=size[0],
        height=size[1],
        fx=view.fx * scale,
        fy=view.fy * scale,
        cx=(view.cx - (view.width - 1) / 2) * scale + (size[0] - 1) / 2,
        cy=(view.cy - (view.height - 1) / 2) * scale + (size[1] - 1) / 2,
    )


def shared_view(lenses: Iterable[Intrinsics]) -> Intrinsics | None:
    """The widest view that all of these cover, if any. Where it can be, it is one of them."""
    ordered = sorted(lenses, key=lambda lens: _extent(lens).prod())
    narrowest = ordered[0]
    if all(covers(lens, narrowest) for lens in ordered):
        return narrowest
    low, high = np.array([_edges(lens) for lens in ordered]).swapaxes(0, 1)
    crop = _between(narrowest, low.max(axis=0), high.min(axis=0))
    return crop.of_lens(narrowest) if min(crop.width, crop.height) > 0 else None


def joint_view(views: Sequence[Intrinsics]) -> Intrinsics:
    """The narrowest view that covers all of these, as sharp as the sharpest."""
    sharpest = max(views, key=lambda view: view.fx)
    if alike(*views):
        return sharpest
    low, high = np.array([_edges(view) for view in views]).swapaxes(0, 1)
    return _between(sharpest, low.min(axis=0), high.max(axis=0)).of_lens(sharpest.pinhole)


def describe(lens: Intrinsics) -> str:
    """Its field of view, such as `80x65 degrees`."""
    extent, centre = _extent(lens), _centre(lens)
    angles = np.degrees(np.ptp(np.arctan(_edges(lens)), axis=0))
    text = "{:.0f}x{:.0f} degrees".format(*angles)
    if (np.abs(centre) > TOLERANCE / 2 * extent).any():
        text += " ({:+.0f}, {:+.0f} off centre)".format(*np.degrees(np.arctan(centre)))
    return text


def _between(lens: Intrinsics, low: Array, high: Array) -> Crop:
    """The pixels of a lens between these edges, which may lie beyond its image."""
    focal = np.array([lens.fx, lens.fy])
    corner = np.round(low * focal + (lens.cx, lens.cy) + 0.5)
    return Crop(*map(int, corner), *map(int, np.round((high - low) * focal)))


def _edges(lens: Intrinsics) -> Array:
    return _centre(lens) + np.outer([-0.5, 0.5], _extent(lens))


def _extent(lens: Intrinsics) -> Array:
    """The view's width and height, on a plane at a distance of 1."""
    return np.array([lens.width / lens.fx, lens.height / lens.fy])


def _centre(lens: Intrinsics) -> Array:
    """The view's middle on that plane, from the optical axis."""
    return (np.subtract(size_of(lens), 1) / 2 - (lens.cx, lens.cy)) / (lens.fx, lens.fy)
