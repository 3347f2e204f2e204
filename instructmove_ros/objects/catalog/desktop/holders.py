"""Things on a desk that hold or carry others."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.objects.containers import FLOOR, Wall, square_vessel
from instructmove_ros.objects.mesh import (
    Mesh,
    arc,
    box,
    circle,
    extrude,
    join,
    lathe,
    loft,
    ring,
    rounded,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    PLAIN,
    Look,
    Mask,
    band,
    grid,
    ink,
    metal,
    noise,
    patch,
    rgb,
    spot,
    text,
    wood,
)

_POINTER = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)]) / 20


def _polygon(corners: Array) -> Mask:
    """A polygon, filled by the even-odd rule so that it need not be convex."""

    def inside(u: Array, v: Array) -> Array:
        crossings = np.zeros_like(u)
        for (u0, v0), (u1, v1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if v0 != v1:
                crossings += ((v0 > v) != (v1 > v)) & (u < u0 + (v - v0) / (v1 - v0) * (u1 - u0))
        return crossings % 2

    return inside


def _flap(length: float, width: float, height: float) -> Mesh:
    """A flap folded out from the wall that faces +y. It droops, so that the rim stays the top."""
    return box(length, 22, 3).at(0, 11, -3).turned("x", -35).at(0, width / 2 + 4, height - 0.5)


@category(
    "box",
    "cuboid",
    {"paper": "brown white brown blue red green"},
    preposition="in",
    resembles=("gift box",),
    synonyms=("open box",),
    unseen_synonyms=("packing box",),
)
def open_box(d: Draw) -> Model:
    length, width, height = d(160, 195), d(152, 180), d(52, 78)
    flaps = d.cycle((0, 180), (0, 90, 180, 270), ())
    if flaps:
        length, width = d(158, 168), d(152, 158)
    vessel = square_vessel(length, width, Wall(height, 0, 4.2))
    card = d.tint((0.55, 0.35, 0.17) if d.color == "brown" else d.color)
    walls = Look(card, 0.05).coat(rgb(card, 0.75), noise(d.seed, 64, 2), opacity=0.35)
    label = walls.coat(ink(d.color), patch(0.56, 0.4, 0.9, 0.8))
    label = label.coat(card, grid(patch(0, 0, 0.5, 1), 7, 1, (0.6, 0.5, 0.86, 0.72)))
    label = label.coat("black", text("FRAGILE", 0.08, 0.5, 0.48, 0.72))
    taped = walls.coat(rgb(card, 0.75), patch(0, 0, 1, 1), opacity=0.6)
    taped = taped.coat(rgb(card, 1.3), band(0.4, 0.6)).coat(rgb(card, 0.4), band(0.495, 0.505))
    floor, rest = vessel.skin.split("z", FLOOR + 0.1)
    outer = rest.corners[..., 2].min(axis=1) == 0
    hung = [
        _flap(*((width, length) if turn % 180 else (length, width)), height).turned("z", turn)
        for turn in flaps
    ]
    inner = join([rest.only(~outer), *hung])
    looks = {label: rest.only(outer).boxed(), walls: inner, taped: floor.printed()}
    return Model(looks, [*vessel.hulls, *hung], d(155, 210), (), vessel.cavity)


@category(
    "mouse pad",
    "flat",
    {"fabric": ("black", "gray", *BRIGHT)},
    preposition="on",
    held_out=True,
    resembles=("placemat",),
    synonyms=("mouse mat",),
    unseen_synonyms=("computer mouse mat",),
)
def mouse_pad(d: Draw) -> Model:
    width, length, height = d(178, 196), d(208, 228), d(5.5, 7)
    # The wrist rest is drawn flush, so that things stand level anywhere on the pad.
    rest = arc(0.36 * width, 34, 180, 360, 9) - (0, length / 2 - 34)
    field = rounded(width, 0.85 * length, 38, 4)[:15] + np.array([0, 0.075 * length])
    oval = arc(width / 2, 0.45 * length, -15, 195, 17) + np.array([0, 0.05 * length])
    square = np.vstack([field[:11], rest, field[10:11] * (-1, 1)])
    outline = d.cycle(np.vstack([oval, rest]), square, rounded(width, length, d(16, 30), 4))
    pad, hem = extrude(outline * 0.96, 0.5, height), extrude(outline, 0, height - 0.3)
    color, line = d.tint(d.color), ink(d.color)
    cloth = Look(color, 0.05).coat(rgb(color, 0.7), noise(d.seed, 64, 64), opacity=0.4)
    cloth = cloth.coat(rgb(color, 0.35), spot(0.5, 0.855, 0.34, 0.135))
    for step in np.linspace(0, 1, 8):
        glint = spot(0.5, 0.845 - 0.02 * step, 0.32 - 0.13 * step, 0.115 - 0.085 * step)
        cloth = cloth.coat(rgb(color, 0.65 + 0.65 * step), glint)
    cloth = cloth.coat(line, spot(0.62, 0.43, 0.15, 0.2)).coat(color, spot(0.62, 0.43, 0.13, 0.182))
    buttons = patch(0.485, 0.39, 0.755, 0.405), patch(0.612, 0.1, 0.628, 0.4)
    cloth = cloth.coat(line, *buttons, spot(0.62, 0.32, 0.025, 0.04))
    cloth = cloth.coat(line, _polygon(_POINTER * (0.33, 0.28) + (0.2, d(0.16, 0.3))))
    cavity = Cavity(True, (160, 170), (160, 170), height, height)
    looks = {cloth: pad.printed(), Look(d.dark, 0.05): hem}
    return Model(looks, [extrude(outline, 0, height)], d(152, 185), (), cavity)


@category(
    "clipboard",
    "flat",
    {"wood": "brown", "plastic": ("black", *BRIGHT)},
    preposition="on",
    held_out=True,
    synonyms=("writing board",),
    unseen_synonyms=("form holder",),
)
def clipboard(d: Draw) -> Model:
    width, length, height = d(162, 174), d(212, 228), d(5.2, 6.5)
    board, end = box(width, length, height, d(6, 16)), length / 2
    # A small sheet leaves the board's colour the dominant one.
    sheet = box(0.6 * width, 0.64 * length, 0.3).printed().at(0, 0.18 * length - 32, height)
    rows, area = d.pick(5, 6, 7), (0.1, 0.22, 0.9, 0.95)
    form = Look("white", 0.05).coat("gray", grid(patch(0.22, 0.45, 1, 0.62), 1, rows, area))
    form = form.coat("black", grid(patch(0, 0.2, 0.14, 0.8), 1, rows, area))
    form = form.coat("white", grid(patch(0.03, 0.32, 0.11, 0.68), 1, rows, area))
    jaw = d(40, 48)
    lever = [(jaw, -46), (jaw, -30), (18, -22), *arc(15, 15, 0, 180) - (0, 17), (-18, -22)]
    lever += [(-jaw, -30), (-jaw, -46)]
    plan = d.cycle(np.array(lever), rounded(2 * jaw, 36, 7) - (0, 28))
    clip = extrude(plan, height, height + 0.9).printed().at(0, end)
    shadow = extrude(plan * (1.06, 1.06) + (0, 1.2), height, height + 0.6).at(0, end)
    hole = d.cycle(spot(0.5, 0.27, 0.07, 0.14), patch(0.12, 0.4, 0.88, 0.72))
    rivets = spot(0.14, *d.cycle((0.8, 0.035, 0.07), (0.2, 0.035, 0.08)))
    steel = metal(d.seed).coat("black", hole, rivets, lambda u, v: rivets(1 - u, v))
    face = wood(d.seed) if d.material == "wood" else Look(d.tint(d.color), 0.5)
    looks = {face: board.printed(), form: sheet, steel: clip, Look((0.2, 0.2, 0.22)): shadow}
    size = (width - 11, length - 11)
    return Model(looks, [board], d(170, 240), (), Cavity(False, size, size, height, height))


def _pens(d: Draw, half: float, rim: float) -> tuple[Look, Mesh]:
    """Pens and pencils that fan out. Each takes one column of the texture."""
    count, start = d.pick(3, 4, 5), d(0, 360)
    colors = ("yellow", "blue", "red", "green", "black")
    look, pens = Look("beige", 0.4), []
    for index in range(count):
        lean = np.arctan(0.8 * half / rim)
        # The palm stops 55 mm past the pads, and these must still reach the wall.
        length = (rim + d(24, 31) - 8) / np.cos(lean)
        pen = lathe([(3.8, 0), (3.8, length - 15), (0.5, length)], 6).banded()
        pen = Mesh(pen.corners, (pen.uv * (0.5, 1) + (index + 0.25, 0)) / (5, 1))
        pen = pen.turned("y", np.degrees(lean)).at(-0.25 * half, 4, 8)
        pens.append(pen.turned("z", start + index * 360 / count + d(-15, 15)))
        left, right = index / 5, (index + 1) / 5
        look = look.coat(colors[index], patch(left, 15 / length, right, 1))
        look = look.coat("black", patch(left, 0, right, 5 / length))
    return look, join(pens)


@category(
    "pen holder",
    "cylinder cuboid",
    {"metal": "silver golden", "wood": "brown", "plastic": (*BRIGHT, *PLAIN[:2])},
    resembles=("cup",),
    synonyms=("pencil holder",),
    unseen_synonyms=("pencil caddy", "desk tidy"),
)
def pen_holder(d: Draw) -> Model:
    is_round, height, wall = d.shape == "cylinder", d(68, 92), d(3.5, 6)
    half = d(28, 33) if is_round else d(27, 31)
    plan = circle(20) if is_round else np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    side = [(half, 0), (half, height), (half - wall, height), (half - wall, 6)]
    body = loft([ring(plan * radius, z) for radius, z in side])
    painted = Look(d.tint(d.color), 0.5)
    outside = {"metal": metal(d.seed, d.color), "wood": wood(d.seed)}.get(d.material, painted)
    look, pens = _pens(d, half, height)
    looks = {outside: body.tiled(2), look: pens}
    return Model(looks, [body, pens], d(80, 130), (1, 0.2))
