"""Cutlery and hand tools. Their handles are thick, so that fingers can take them off a table."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.finishes import BARE_METAL, finish, lengthwise
from instructmove_ros.objects.mesh import (
    Mesh,
    arc,
    box,
    extrude,
    fuselage,
    join,
    lathe,
    rod,
    rounded,
    sweep,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, band, fade, grid, metal, rgb, spot

_FLATWARE = {"metal": BARE_METAL, "wood": "brown", "plastic": BRIGHT}
_SECTION = rounded(2, 2, 0.6)
_THICK = 14.5


def _handle(d: Draw, length: float, width: float) -> Mesh:
    """A handle that ends at the origin, in a neck from 5 to 10 mm above the table."""
    widths = d.cycle((0.7, 1.1, 1.1, 0.65), (0.7, 0.85, 0.85, 0.85), (0.45, 0.75, 1.1, 0.75))
    tops = _THICK - 3, _THICK, _THICK, _THICK - 1
    plan = zip((-1, -0.94, -0.65, -0.22), widths, tops, strict=True)
    stations = [(x * length, share * width, 0.0, top) for x, share, top in plan]
    return fuselage([*stations, (0, 0.5 * width, 5, 10)], _SECTION)


def _scoop(radius: float, depth: float, wall: float) -> tuple[Mesh, Mesh]:
    """The outside of a bowl with its rim, and the inside."""
    curve = arc(radius, depth, -90, 0, 5) + np.array([0, depth])
    inner = arc(radius - wall, depth - wall, 0, -90, 5) + np.array([0, depth])
    return lathe([*curve, inner[0]], 16, caps=False), lathe(inner, 16, caps=False)


def _hollowed(d: Draw, look: Look) -> Look:
    """The look with a hollow's shade painted on, since light from above leaves it flat."""
    return look.coat(rgb(d.color, 0.5 if d.color != "black" else 1.2), fade(-0.2, 1.2), opacity=0.6)


def _grams(d: Draw, plastic: float) -> float:
    return plastic * d(1, 1.25) * {"metal": 2.6, "wood": 1.1}.get(d.material, 1)


@category(
    "spoon", "elongated", _FLATWARE, synonyms=("dessert spoon",), unseen_synonyms=("eating spoon",)
)
def spoon(d: Draw) -> Model:
    radius, oval = d(16, 20), d.pick(1.15, 1.35, 1.5)
    handle = _handle(d, d(82, 112), d(14, 16))
    outside, inside = (
        part.scaled(oval, 1, 1).at(oval * radius - 2.5) for part in _scoop(radius, 10, 2)
    )
    look = finish(d)
    looks = {look: lengthwise(d, handle + outside), _hollowed(d, look): inside}
    return Model(looks, [handle, outside], _grams(d, 16), (1, 0.35))


@category(
    "fork", "elongated", _FLATWARE, synonyms=("table fork",), unseen_synonyms=("eating fork",)
)
def fork(d: Draw) -> Model:
    count, width, reach = d.pick(3, 4, 4), d(29, 35), d(34, 44)
    handle = _handle(d, d(76, 108), d(14, 16))
    palm = fuselage([(-1, 7, 5, 10), (7, 0.75 * width, 4, 8), (18, width, 3, 6)], _SECTION)
    thick = width / (2 * count - 0.6)
    stations = [(17, thick, 3, 6), (18 + 0.6 * reach, 0.9 * thick, 4, 6.5), (18 + reach, 1.6, 8, 9)]
    tine = fuselage(stations, rounded(2, 2, 0)[::3])
    rows = np.linspace(-1, 1, count) * (width - thick) / 2
    head = join([palm, *(tine.at(y=y) for y in rows)])
    return Model({finish(d): lengthwise(d, handle + head)}, [handle, head], _grams(d, 16), (1, 0.3))


@category(
    "knife",
    "elongated",
    {"metal": "silver", "plastic": BRIGHT},
    synonyms=("kitchen knife",),
    unseen_synonyms=("cooking knife",),
)
def knife(d: Draw) -> Model:
    grip, length, depth = d(66, 78), d(90, 110), d(27, 35)
    # Chef's, santoku and carving blades: along the edge from the heel, and back along the spine.
    outline = d.cycle(
        [(0, -1), (0.45, -0.95), (0.78, -0.65), (1, -0.1), (0.7, 0)],
        [(0, -1), (0.6, -1), (1, -0.85), (0.92, -0.35), (0.72, 0)],
        [(0, -0.8), (0.5, -0.8), (0.82, -0.5), (1, 0.05), (0.6, 0)],
    )
    blade = extrude(np.array([*outline, (0, 0)]) * (length, depth), 6, 8).at(y=8)
    edge = blade.scaled(0.95, 1, 1).warped(lambda x, y, z: (x, 8 + (y - 8) * 0.84, 1.2 * z - 1.2))
    handle = box(grip, 16, _THICK, 4, 2).at(-grip / 2)
    steel = d.material == "metal"
    rivets = grid(spot(0.5, 0.5, 0.11, 0.15), 3, 1, (0.08, 0, 0.92, 1))
    looks = {
        Look("black" if steel else rgb(d.color, 0.8)).coat("silver", rivets): handle.printed(),
        finish(d): edge.printed(),
        Look("white", 0.9): blade,
    }
    return Model(looks, [handle, edge + blade], _grams(d, 28), (1, 0.5))


@category(
    "spatula",
    "elongated",
    _FLATWARE,
    resembles=("trowel",),
    synonyms=("turner",),
    unseen_synonyms=("flipper", "fish slice"),
)
def spatula(d: Draw) -> Model:
    length, width, bars = d(58, 72), d(50, 64), d.pick(3, 4, 4, 5)
    handle = _handle(d, d(98, 114), d(15, 18))
    side = [(-3, -4), (10, -width / 2), (17, -width / 2)]
    heel = extrude([*side, *((x, -y) for x, y in reversed(side))], 0, 3)
    thick = 1.25 * width / (2 * bars - 1)
    slat = extrude(_rectangle(17, length - 12, thick), 0, 3)
    slats = [slat.at(y=y) for y in np.linspace(-1, 1, bars) * (width - thick) / 2]
    narrow, slant = d.pick(0.7, 0.85, 1), d.pick(0, 0, 0.18)
    head = join([heel, *slats, extrude(_rectangle(length - 12, length, width), 0, 3)]).warped(
        lambda x, y, z: (
            x + slant * y * x / length,
            y * (narrow + (1 - narrow) * x / length),
            z + 6 * (1 - x / length),
        )
    )
    return Model({finish(d): lengthwise(d, handle + head)}, [handle, head], _grams(d, 28), (1, 0.5))


def _rectangle(start: float, stop: float, width: float) -> Array:
    return np.array([(start, -width), (stop, -width), (stop, width), (start, width)]) * (1, 0.5)


@category(
    "ladle",
    "irregular",
    _FLATWARE,
    held_out=True,
    resembles=("spoon",),
    synonyms=("soup ladle",),
    unseen_synonyms=("dipper",),
)
def ladle(d: Draw) -> Model:
    radius, length = d(26, 32), d(100, 118)
    depth = radius * d.cycle(1, 0.85, 1.12)
    outside, inside = _scoop(radius, depth, 2.5)
    # It rests on its bowl and on the hook at the end of its handle.
    top = depth + d(8, 16)
    path = [(-1, depth - 6), (0.12 * length, top - 2), (0.3 * length, top)]
    path += [(0.6 * length, 0.7 * top), (length - 6, 17), (length, 10)]
    path += [(length - 3, 4), (length - 12, 4)]
    stem = sweep(path, 4, 6, depth=d(1.8, 2.2)).turned("x", 90).at(radius)
    stem = stem.at(z=-stem.points[:, 2].min())
    look = finish(d)
    looks = {look: lengthwise(d, stem + outside), _hollowed(d, look): inside}
    solids = [outside, *stem.split("x", radius + 0.3 * length, radius + length - 7)]
    return Model(looks, solids, _grams(d, 36), (0.3, 1, 1, 1))


@category(
    "rolling pin",
    "cylinder",
    {"wood": "brown", "stone": "white gray black", "plastic": BRIGHT},
    synonyms=("dough roller",),
    unseen_synonyms=("pastry roller",),
)
def rolling_pin(d: Draw) -> Model:
    radius, half, grip = d(16, 21), d(46, 58), d(30, 36)
    ends = [(radius - 2, half), (radius, half - 2)]
    barrel = lathe([*((r, -z) for r, z in ends), *ends[::-1]], 14).banded().turned("z", 180 / 14)
    widths = d.cycle((4.5, 5, 8, 9, 5), (7, 7, 7, 7, 6), (7, 5, 5, 9.5, 6))
    profile = np.column_stack([widths, half + grip * np.array([0, 0.15, 0.5, 0.82, 1])])
    handles = [lathe(profile, 10).turned("y", angle) for angle in (90, -90)]
    look = finish(d)
    looks = {look: barrel.lying(), look.coat("black", band(0, 1), opacity=0.2): join(handles)}
    grams = radius**2 * half / {"stone": 75, "wood": 200}.get(d.material, 260)
    return Model(looks, [barrel.lying(), *handles], grams)


@category(
    "pizza cutter",
    "elongated",
    {"plastic": (*BRIGHT, "black")},
    resembles=("knife", "magnifying glass"),
    synonyms=("pizza wheel",),
    unseen_synonyms=("pizza slicer",),
)
def pizza_cutter(d: Draw) -> Model:
    radius, length, width = d(25, 30), d(84, 104), d(25, 29)
    handle = _handle(d, length, width).scaled(1, 1, 1.2).at(6 - radius)
    wheel = lathe([(radius - 4, 7), (radius, 8), (radius - 4, 9)], 20)
    arm = box(radius + 12, 13, 7, 6).at(1 - radius / 2, 0, 6)
    hood = extrude(arc(radius + 3, radius + 3, 105, 255, 8), 4, 12)
    shield = sweep(arc(radius + 4, radius + 4, 125, 235), 4, 6, depth=1.7).at(z=8)
    guard = hood if d.pick(True, False) else shield
    steel = metal(d.seed).coat("white", lambda u, v: np.hypot(u - 0.5, v - 0.5) > 0.43)
    rivet = rod(3.5, 12, 14, 8)
    looks = {finish(d): handle + arm + guard, steel: (wheel + rivet).printed()}
    return Model(looks, [handle, wheel, arm + guard], d(55, 90), (1, 1, 0.4))
