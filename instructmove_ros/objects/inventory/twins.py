"""A simulated twin: its recipe, and the asset that the recipe makes.

A spec carries the recipe in place of a library's folder, so it never needs the inventory again.
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal, Self, TypeGuard
from urllib.parse import parse_qsl, urlencode

import numpy as np
import scipy  # It imports `spatial` on first use, so a list of the objects is spared that.
from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Asset, Cavity, VisualMesh, read_only
from instructmove_ros.objects.catalog import CATALOG, instances
from instructmove_ros.objects.finishes import finish
from instructmove_ros.objects.inventory import primitives
from instructmove_ros.objects.labels import UNKNOWN, Labels, Noun, friction_of
from instructmove_ros.objects.mass_properties import estimate_mass, is_valid_mass, mass_properties
from instructmove_ros.objects.model import Draw, Model, assemble
from instructmove_ros.objects.paint import COLORS, rgb
from instructmove_ros.utils.schema import StrictModel

PLAIN = "plain"
"""As `Twin.like`, it means a plain form of the object's shape."""

_SCHEME = "twin:"
_SIDES, _MIN_LENGTH = (0.001, 0.5), 0.01
_MAX_HEIGHT = 0.3  # The hands start 0.35 m above the table.
_MARKER_SIDES = 0.01, 0.2
_MIN_DENSITY = 5  # In kg/m^3 of its box. An empty plastic bottle has about 15.
_THINNEST_FLOOR = 0.002
_FORM_MILLIMETRES = 24  # Forms are drawn no smaller, since their walls and feet have fixed sizes.
_SHADES = np.linspace(0.5, 1.5, 21)
_SAME, _OTHER = 0.15, 0.3  # Distances in RGB from the nearest shade. Between them, paint fades.


def _check_like(like: str) -> str:
    if like != PLAIN and like not in instances():
        raise ValueError(f"the built-in library has no {like!r}")
    return like


class Twin(StrictModel):
    """The recipe for a lab object's simulated twin, in metres and kilograms."""

    format: Annotated[int, Field(ge=1, le=1)] = 1
    like: Annotated[str, AfterValidator(_check_like)] = PLAIN
    """The built-in asset that is stretched and repainted."""
    category: str
    color: str = UNKNOWN
    shape: str = UNKNOWN
    material: str = UNKNOWN
    split: str = "seen"
    length: float
    width: float
    height: float
    mass: float | None = None
    container: Literal["in", "on"] | None = None
    inner_depth: float | None = None
    marker_id: int | None = None
    marker_side: float | None = None

    @model_validator(mode="after")
    def _check_size_and_mass(self) -> Self:
        size, depth = self.size, self.inner_depth
        shown = " x ".join(f"{side * 1000:g}" for side in size) + " mm"
        if size.min() < _SIDES[0] or not _MIN_LENGTH <= size.max() <= _SIDES[1]:
            raise ValueError(f"{shown} is out of range; objects are 10 to 500 mm, and 1 mm thick")
        if self.height > _MAX_HEIGHT:
            raise ValueError(f"{shown} is too tall for the robot; keep to 300 mm, or lay it down")
        if self.mass is not None and not (
            is_valid_mass(self.mass, size.prod()) and self.mass >= _MIN_DENSITY * size.prod()
        ):
            raise ValueError(f"nothing of {shown} weighs {self.mass * 1000:g} g; check its unit")
        if depth and not self.container:
            raise ValueError("only a container has an inner depth; set container to in or on")
        if depth is not None and not 0 <= depth <= self.height:
            raise ValueError("the inner depth is more than the height; measure both again")
        if depth == 0 and self.container == "in":
            raise ValueError("nothing goes in what has no inner depth; set container to on")
        return self

    @model_validator(mode="after")
    def _check_marker(self) -> Self:
        if (self.marker_id is None) != (self.marker_side is None):
            raise ValueError("a marker needs both its id and its side; fill in the other")
        least, most = _MARKER_SIDES[0], min(_MARKER_SIDES[1], self.width)
        if self.marker_side is not None and not least <= self.marker_side <= most:
            raise ValueError("a marker's side is 10 to 200 mm, and no more than the object's width")
        return self

    @property
    def size(self) -> Array:
        return np.array([self.length, self.width, self.height])

    def labels(self, name: str, noun: Noun | None = None) -> Labels:
        """The twin's labels. The fingerprint covers the noun, since synonyms affect scenes too."""
        recipe = _SCHEME + urlencode(self.model_dump(exclude_none=True))
        fingerprint = hashlib.sha256(f"{recipe} {noun}".encode()).hexdigest()
        words = self.category, self.split, self.color, self.shape, self.material
        return Labels(name, *words, folder=recipe, fingerprint=fingerprint)


def is_recipe(folder: str | None) -> TypeGuard[str]:
    return folder is not None and folder.startswith(_SCHEME)


def from_recipe(folder: str | None) -> Twin | None:
    """Parse the recipe in `Labels.folder`. None for a built-in or an imported asset."""
    if not is_recipe(folder):
        return None
    return Twin.checked(dict(parse_qsl(folder.removeprefix(_SCHEME))), "a twin's recipe")


def build(name: str, twin: Twin) -> Asset:
    like, model = _original(twin)
    original = assemble(model, like)
    scale = twin.size / original.size
    move = _stretch_function(original, scale, twin.inner_depth)
    hulls = tuple(read_only(move(hull)) for hull in original.hulls)
    if twin.like == PLAIN:
        solid = sum(scipy.spatial.ConvexHull(hull).volume for hull in hulls)
        estimate = estimate_mass(solid, twin.material)
    else:
        estimate = original.mass * float(scale.prod())
    mass = twin.mass or estimate
    center, inertia = mass_properties(hulls, model.densities or [1] * len(hulls), mass)
    color = _drawn_color(twin, like.color)
    marked = twin.marker_id is not None and twin.marker_side is not None
    return Asset(
        **vars(twin.labels(name)),
        size=read_only(twin.size),
        mass=mass,
        center_of_mass=read_only(center),
        inertia=read_only(inertia),
        friction=friction_of(twin.material),
        hulls=hulls,
        cavity=original.cavity and _moved_cavity(original.cavity, move),
        surfaces=lambda: tuple(
            _recolor(_moved_surface(surface, move, scale), like.color, color)
            for surface in original.surfaces()
        ),
        marker=(twin.marker_id or 0, twin.marker_side or 0) if marked else None,
    )


def _original(twin: Twin) -> tuple[Labels, Model]:
    if twin.like != PLAIN:
        like = instances()[twin.like]
        return like, CATALOG[like.category].model_of(like)
    # Wood is drawn brown whatever it is asked to be.
    color = "brown" if twin.material == "wood" else _drawn_color(twin, "gray")
    like = Labels(PLAIN, twin.category, twin.split, color, twin.shape, twin.material)
    form = primitives.solid
    if twin.container:
        form = primitives.vessel if twin.container == "in" or twin.inner_depth else primitives.slab
    size = np.maximum(twin.size * 1000, _FORM_MILLIMETRES)
    return like, form(twin.shape, size, finish(Draw(like, 0)))


def _drawn_color(twin: Twin, otherwise: str) -> str:
    """The colour to draw the twin in. Nothing is drawn transparent."""
    color = "silver" if twin.color == "transparent" else twin.color
    return color if color in COLORS else otherwise


def _stretch_function(
    original: Asset, scale: Array, depth: float | None
) -> Callable[[Array], Array]:
    """Moves points to the measured size, and a container's floor to its depth below the rim."""
    cavity = original.cavity
    if not (cavity and depth):
        return lambda points: points * scale
    top = original.size[2] / 2
    before = np.array([-top, cavity.floor_z, cavity.rim_z, max(top, cavity.rim_z)]) * scale[2]
    after = before.copy()
    lowest = before[0] + min(_THINNEST_FLOOR, top * scale[2])
    after[1] = max(before[2] - depth, lowest)

    def move(points: Array) -> Array:
        moved = points * scale
        moved[:, 2] = np.interp(moved[:, 2], before, after)
        return moved

    return move


def _moved_cavity(cavity: Cavity, move: Callable[[Array], Array]) -> Cavity:
    levels = np.array([(*cavity.floor_size, cavity.floor_z), (*cavity.rim_size, cavity.rim_z)])
    floor, rim = move(levels).round(6).tolist()
    return Cavity(cavity.round, tuple(floor[:2]), tuple(rim[:2]), floor[2], rim[2])


def _moved_surface(surface: VisualMesh, move: Callable[[Array], Array], scale: Array) -> VisualMesh:
    normals = surface.normals
    if normals is not None:
        normals = normals / scale / np.linalg.norm(normals / scale, axis=1, keepdims=True)
    return replace(surface, vertices=move(surface.vertices), normals=normals)


def _recolor(surface: VisualMesh, old: str, new: str) -> VisualMesh:
    """Give a surface another colour, and leave its print, trim and shading as they are."""
    if old == new:
        return surface
    if surface.texture is None:
        red, green, blue = _swap_color(np.array(surface.rgb), old, new).tolist()
        return replace(surface, rgb=(red, green, blue))
    texture = _swap_color(surface.texture / 255, old, new)
    return replace(surface, texture=(texture * 255).round().astype(np.uint8))


def _swap_color(colors: Array, old: str, new: str) -> Array:
    before = np.array([rgb(old, shade) for shade in _SHADES])
    # At its full depth, the shade of a dark purple would turn white into gray.
    after = np.array([rgb(new, (1 + shade) / 2) for shade in _SHADES])
    distances = np.linalg.norm(colors[..., None, :] - before, axis=-1)
    cover = np.clip((_OTHER - distances.min(axis=-1)) / (_OTHER - _SAME), 0, 1)
    return colors + cover[..., None] * (after[distances.argmin(axis=-1)] - colors)
