"""A simulated twin: its recipe, and the asset that the recipe makes.

A spec carries the recipe in place of a library's folder, so it never needs the inventory again.
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlencode

import numpy as np
from pydantic import AfterValidator, Field, model_validator
from scipy.spatial import ConvexHull

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Asset, Cavity, VisualMesh, read_only
from instructmove_ros.objects.catalog import CATALOG, instances
from instructmove_ros.objects.finishes import finish
from instructmove_ros.objects.inventory import primitives
from instructmove_ros.objects.inventory.recolouring import repainted
from instructmove_ros.objects.labels import UNKNOWN, Labels, Noun, friction_of
from instructmove_ros.objects.mass_properties import estimate_mass, is_possible, mass_properties
from instructmove_ros.objects.model import Draw, Model, assemble
from instructmove_ros.objects.paint import COLORS
from instructmove_ros.utils.schema import StrictModel

PLAIN = "plain"
"""Stands for a plain form of the object's shape."""

_SCHEME = "twin:"
_SIDES, _LEAST_LENGTH = (0.001, 0.5), 0.01
_TALLEST = 0.3  # The hands start 0.35 m above the table.
_MARKER_SIDES = 0.01, 0.2
_LEAST_DENSITY = 5  # In kg/m^3 of its box. An empty plastic bottle has about 15.
_THINNEST_FLOOR = 0.002
_FORM_MILLIMETRES = 24  # Forms are drawn no smaller, since their walls and feet have fixed sizes.


def _known(like: str) -> str:
    if like != PLAIN and like not in instances():
        raise ValueError(f"the built-in library has no {like!r}")
    return like


class Twin(StrictModel):
    """Metres and kilograms."""

    format: Annotated[int, Field(ge=1, le=1)] = 1
    like: Annotated[str, AfterValidator(_known)] = PLAIN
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
    def _is_possible(self) -> Self:
        size, depth = self.size, self.inner_depth
        shown = " x ".join(f"{side * 1000:g}" for side in size) + " mm"
        if size.min() < _SIDES[0] or not _LEAST_LENGTH <= size.max() <= _SIDES[1]:
            raise ValueError(f"{shown} is out of range; objects are 10 to 500 mm, and 1 mm thick")
        if self.height > _TALLEST:
            raise ValueError(f"{shown} is too tall for the arms; keep to 300 mm, or lay it down")
        if self.mass is not None and not (
            is_possible(self.mass, size.prod()) and self.mass >= _LEAST_DENSITY * size.prod()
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
    def _has_room_for_its_marker(self) -> Self:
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
        """The fingerprint covers the noun, whose other names decide scenes and wording too."""
        recipe = _SCHEME + urlencode(self.model_dump(exclude_none=True))
        fingerprint = hashlib.sha256(f"{recipe} {noun}".encode()).hexdigest()
        words = self.category, self.split, self.color, self.shape, self.material
        return Labels(name, *words, folder=recipe, fingerprint=fingerprint)


def is_recipe(folder: str | None) -> bool:
    return folder is not None and folder.startswith(_SCHEME)


def from_recipe(folder: str | None) -> Twin | None:
    """None for a built-in or an imported asset."""
    if folder is None or not is_recipe(folder):
        return None
    return Twin.checked(dict(parse_qsl(folder.removeprefix(_SCHEME))), "a twin's recipe")


def build(name: str, twin: Twin) -> Asset:
    like, model = _original(twin)
    original = assemble(model, like)
    scale = twin.size / original.size
    move = _stretching(original, scale, twin.inner_depth)
    hulls = tuple(read_only(move(hull)) for hull in original.hulls)
    if twin.like == PLAIN:
        estimate = estimate_mass(sum(ConvexHull(hull).volume for hull in hulls), twin.material)
    else:
        estimate = original.mass * float(scale.prod())
    mass = twin.mass or estimate
    center, inertia = mass_properties(hulls, model.densities or [1] * len(hulls), mass)
    color = _paint(twin, like.color)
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
            repainted(_moved_surface(surface, move, scale), like.color, color)
            for surface in original.surfaces()
        ),
        marker=(twin.marker_id or 0, twin.marker_side or 0) if marked else None,
    )


def _original(twin: Twin) -> tuple[Labels, Model]:
    if twin.like != PLAIN:
        like = instances()[twin.like]
        return like, CATALOG[like.category].model_of(like)
    # Wood is drawn brown whatever it is asked to be.
    color = "brown" if twin.material == "wood" else _paint(twin, "gray")
    like = Labels(PLAIN, twin.category, twin.split, color, twin.shape, twin.material)
    hollow = twin.container == "in" or twin.inner_depth
    form = (
        primitives.thing if not twin.container else primitives.vessel if hollow else primitives.slab
    )
    size = np.maximum(twin.size * 1000, _FORM_MILLIMETRES)
    return like, form(twin.shape, size, finish(Draw(like, 0)))


def _paint(twin: Twin, otherwise: str) -> str:
    """Nothing is drawn transparent."""
    color = "silver" if twin.color == "transparent" else twin.color
    return color if color in COLORS else otherwise


def _stretching(original: Asset, scale: Array, depth: float | None) -> Callable[[Array], Array]:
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
