"""RoboFollow's plain solids. They load by name, and no library lists them."""

from dataclasses import replace
from itertools import product

from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.containers import Wall, round_vessel
from instructmove_ros.objects.labels import Labels
from instructmove_ros.objects.mesh import box, ellipsoid, rod
from instructmove_ros.objects.model import Model, assemble
from instructmove_ros.objects.paint import Look, rgb

COLORS = ("red", "green", "yellow", "blue")

# Each category's shape, and the lengths that it comes in, in millimetres.
_KINDS = {
    "cube": ("cube", (40, 48, 60)),
    "ball": ("sphere", (40, 48)),
    "cylinder": ("cylinder", (40, 48, 50, 60)),
    "slab": ("cuboid", (56,)),
    "square": ("flat", (70,)),
    "bowl": ("hemisphere", (110, 130)),
}
_FRICTION = 0.6  # The table's, which would override the published 0.1 in any case.
_BOWL_WALL = Wall(height=32, flare=12, thickness=4)


def asset_name(color: str, category: str, length: int) -> str:
    return f"robofollow_{color}_{category}_{length:03}"


LABELS = {
    name: Labels(name, category, "seen", color, shape, "plastic")
    for color, (category, (shape, lengths)) in product(COLORS, _KINDS.items())
    for name in (asset_name(color, category, length) for length in lengths)
}


def build_asset(name: str) -> Asset:
    labels = LABELS[name]
    model = _model(labels.category, labels.color, int(name[-3:]))
    return replace(assemble(model, labels), friction=_FRICTION)


def _model(category: str, color: str, length: int) -> Model:
    """The solid at its published size and mass. The bowls have none published."""
    radius, look = length / 2, Look(color)
    if category == "bowl":
        vessel = round_vessel(radius - _BOWL_WALL.thickness, _BOWL_WALL)
        return Model({look: vessel.skin}, vessel.hulls, 400, (), vessel.cavity)
    if category == "ball":
        ball = ellipsoid(radius, radius, radius, 20, 12)
        return Model({look: ball}, [ball], 50 if length == 40 else 100)
    if category == "square":
        # Paler than a slab, so that one of the same colour shows on it; heavy, so that it stays.
        square = box(69.5, 69.5, 2)
        return Model({Look(rgb(color, 1.2), 0): square}, [square.points], 150)
    solid, grams = {
        "cube": (box(length, length, length), 200),
        "cylinder": (rod(radius, 0, 70 if length == 60 else 50, 24), 200),
        "slab": (box(length, 36, 26), 180),
    }[category]
    return Model({look: solid}, [solid.points], grams)
