"""Things for teeth, hair and face."""

import numpy as np

from instructmove_ros.objects.mesh import (
    Mesh,
    arc,
    box,
    circle,
    ellipsoid,
    extrude,
    fuselage,
    join,
    lathe,
    loft,
    ring,
    rod,
    rounded,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    Look,
    Mask,
    band,
    grid,
    metal,
    patch,
    rgb,
    spot,
    text,
    wood,
)

_SECTION = rounded(2, 2, 0.6)
_SQUARE = rounded(2, 2, 0)[::3]


def _finish(d: Draw) -> Look:
    if d.material == "wood":
        return wood(d.seed, (0.54, 0.3, 0.13))
    return metal(d.seed, d.color) if d.material == "metal" else Look(d.tint(d.color), 0.5)


def _handle(d: Draw, length: float, width: float, neck: float) -> Mesh:
    """A handle that ends at the origin, 14.5 mm thick so that fingers can take it off a table."""
    widths = d.cycle((0.6, 1.1, 1.1, 0.8), (0.8, 0.9, 0.9, 0.9), (0.5, 0.8, 1.15, 1))
    plan = zip((-1, -0.93, -0.6, -0.3), widths, (11, 14.5, 14.5, 14), strict=True)
    stations = [(x * length, share * width, 0.0, top) for x, share, top in plan]
    return fuselage([*stations, (0, neck, 2, 9)], _SECTION)


def _swoosh(row: float) -> Mask:
    return lambda u, v: np.abs(v - row - 0.03 * np.sin(9 * u)) < 0.028


@category(
    "toothpaste",
    "elongated",
    {"plastic": "white blue green red purple orange"},
    synonyms=("tube of toothpaste",),
    unseen_synonyms=("toothpaste tube",),
)
def toothpaste(d: Draw) -> Model:
    color, accent = d.color, d.pick("blue", "red") if d.color == "white" else "white"
    length, width, cap = d.cycle(d(100, 120), d(130, 160)), d(24, 33), d(13, 19)
    seam, flat = length - cap, 1.5 * width
    stations = [(0, flat, 0.0, 1.5), (8, flat, 0, 2), (0.4 * seam, 1.28 * width, 0, 0.64 * width)]
    stations += [(seam - 7, width, 0, width), (seam, 12, width / 2 - 6, width / 2 + 6)]
    tube = fuselage(stations, circle(12)).printed()
    radius = d.pick(8, width / 2 - 1)
    lid = lathe([(radius, 0), (radius - 1, cap)], 12).lying().at(seam, 0, width / 2)
    word = text(d.pick("MINT", "DENTAL", "SMILE"), 0.22, 0.3, 0.82, 0.54)
    look = Look(color, 0.5).coat(accent, word, patch(0, 0, 0.06, 1))
    for offset, stripe in ((0.62, accent), (0.68, (0.2, 0.75, 0.8))):
        look = look.coat(stripe, _swoosh(offset))
    looks = {look: tube, Look(accent, 0.5): lid}
    return Model(looks, [tube, lid], length * width**2 / 1200, (1, 0.4))


@category("toothbrush", "elongated", {"plastic": BRIGHT}, unseen_synonyms=("dental brush",))
def toothbrush(d: Draw) -> Model:
    length, neck, head, width = d(88, 112), d(18, 28), d(26, 33), d(13, 15)
    handle = _handle(d, length, d(13, 17), 7)
    stem = box(neck + 4, 6.5, 6).at(neck / 2, 0, 2.5)
    back = box(head + 4, width + 2, 5, 6).at(neck + head / 2, 0, 3)
    count, wave = d.pick(4, 5, 6), d.pick(0, 2)
    tufts = []
    for i in range(count):
        tuft = box(0.8 * head / count, width - 1, 13 + wave * (i % 2))
        tufts.append(tuft.at(neck + head * (i + 0.5) / count, 0, 8))
    ribs = grid(patch(0, 0, 0.45, 1), 4, 1, (0.55, 0.25, 0.8, 0.75))
    plain = _finish(d)
    looks = {
        plain.coat("white", d.pick(ribs, spot(0.62, 0.5, 0.16, 0.24))): handle.printed(),
        plain: stem + back,
        Look((1, 1, 1), 0): join([tufts[0], *tufts[2:-2], tufts[-1]]),
        Look((0.45, 0.85, 1), 0): tufts[1] + tufts[-2],
    }
    return Model(looks, [handle, stem, join([back, *tufts])], d(16, 24), (1, 1, 0.3))


@category(
    "comb",
    "flat",
    {"plastic": (*BRIGHT, "black"), "wood": "brown", "metal": "silver silver golden"},
    synonyms=("hair comb",),
    unseen_synonyms=("detangling comb",),
)
def comb(d: Draw) -> Model:
    # A pocket comb, one with a handle, and a short one with long teeth.
    length, reach, tail = d.cycle((d(108, 128), 26, 0), (d(76, 84), 26, 44), (d(76, 92), 38, 0))
    depth = reach * d(0.9, 1.15)
    stations = [(-tail, 8, 0, 12), (6 - tail, 13, 0, 14.5), (length - 6, 13, 0, 14.5)]
    spine = fuselage([*stations, (length, 10, 0, 12)], _SECTION)
    rows = np.linspace(3, length - 3, round(length / d(7.5, 9)))
    tooth = fuselage([(3, 4.2, 5, 9), (6 + depth, 2.6, 5, 7.5)], _SQUARE).turned("z", 90)
    guard = fuselage([(3, 6, 0, 11), (6 + depth, 4, 0, 8)], _SQUARE).turned("z", 90)
    teeth = join([guard.at(rows[0]), *(tooth.at(x) for x in rows[1:-1]), guard.at(rows[-1])])
    whole = (spine + teeth).printed(*("yx" if d.material == "wood" else "xy"))
    grams = d(16, 24) * (2.5 if d.material == "metal" else 1)
    return Model({_finish(d): whole}, [spine, teeth], grams, (1, 0.4))


@category(
    "hairbrush",
    "elongated",
    {"plastic": BRIGHT, "wood": "brown"},
    resembles=("comb",),
    unseen_synonyms=("styling brush",),
)
def hairbrush(d: Draw) -> Model:
    length, width = d(72, 86), d(48, 60)
    oval = circle(16) * (length / 2, width / 2)
    outline = d.pick(oval, oval, rounded(length, width, 12, 3), rounded(length, 0.8 * width, 16, 3))
    head = loft([ring(outline * 0.92, 0), ring(outline, 4), ring(outline, 13)])
    cushion = loft([ring(outline * 0.76, 13), ring(outline * 0.55, 16)])
    handle = _handle(d, d(80, 98), d(19, 23), 20).at(8 - length / 2)
    pin = lathe([(1.5, 14), (1.9, d(26, 30))], 3)
    spots = np.mgrid[-1:1:8j, -1:1:5j].reshape(2, -1).T
    # Draws the corners of the grid in, to fit an oval.
    spots *= np.sqrt(1 - 0.4 * spots[:, ::-1] ** 2) * 0.33 * np.ptp(outline, axis=0)
    pins = join([pin.at(x, y) for x, y in spots])
    pins = pins.warped(lambda x, y, z: (x * (1 + (z - 14) / 90), y * (1 + (z - 14) / 60), z))
    looks = {
        _finish(d): (head + handle).printed("y", "x"),
        Look(rgb(d.color, 0.35), 0.1): cushion,
        Look("beige" if d.material == "wood" else rgb(d.color, 1.7)): pins,
    }
    return Model(looks, [handle, head, pins], d(55, 90), (1, 0.5, 0.05))


@category(
    "razor",
    "T-shape",
    {"plastic": (*BRIGHT, "black")},
    synonyms=("shaver",),
    unseen_synonyms=("safety razor",),
)
def razor(d: Draw) -> Model:
    length, across = d(84, 104), d(42, 50)
    depth, corner = d.pick((15, 1), (19, 3), (24, 9))
    handle = _handle(d, length, d(13, 16), 8)
    yoke = extrude([(-14, -3), (2, -11), (2, 11), (-14, 3)], 4, 10)
    head = box(depth, across, 11, corner, 1).at(depth / 2, 0, 2)
    blades = box(0.62 * depth, across - 7, 1).at(depth / 2, 0, 12.6)
    edges = grid(patch(0.65, 0, 1, 1), d.pick(2, 3), 1, (0, 0, 0.85, 1))
    ribs = grid(patch(0, 0, 0.4, 1), 7, 1, (0.15, 0.2, 0.7, 0.8))
    plain = _finish(d)
    looks = {
        plain.coat("gray" if d.color == "black" else rgb(d.color, 0.4), ribs): handle.printed(),
        plain: yoke + head,
        Look(rgb("silver", 1.5), 0.9).coat("black", edges): blades.printed(),
    }
    return Model(looks, [handle, yoke, head + blades], d(16, 32), (1, 0.4, 0.4))


@category(
    "lipstick",
    "elongated",
    {"plastic": "red pink purple red orange pink"},
    unseen_synonyms=("lip rouge",),
)
def lipstick(d: Draw) -> Model:
    radius, case, sleeve, stick = d(11, 13), d(27, 42), d(13, 19), d(24, 32)
    barrel = rod(radius, 0, case, 14).turned("z", 180 / 14)
    base = d.cycle(barrel, box(2 * radius, 2 * radius, case, 2))
    collar, top = rod(0.84 * radius, case, case + sleeve), case + sleeve
    wax = 0.68 * radius
    bullet = lathe([(wax, 0), (wax, 0.7 * stick), (0.75 * wax, 0.8 * stick)])
    bullet = bullet.warped(lambda x, y, z: (x, y, top + z * (1 + 0.3 * y / wax)))
    parts = [part.lying() for part in (base, collar, bullet)]
    paints = Look(rgb(d.color, 0.8), 0.9), metal(d.seed, "golden"), Look(d.tint(d.color), 0.5)
    return Model(dict(zip(paints, parts, strict=True)), parts, d(20, 34), (1, 0.5, 0.4))


@category(
    "perfume bottle",
    "cuboid sphere cylinder",
    {"glass": BRIGHT},
    resembles=("bottle",),
    synonyms=("perfume",),
    unseen_synonyms=("scent bottle", "fragrance"),
)
def perfume_bottle(d: Draw) -> Model:
    radius, height = d(23, 29), d(46, 64)
    body = rod(radius, 0, height, 20).banded().tiled(3)
    if d.shape == "cuboid":
        body = box(2.1 * radius, d(30, 40), height).boxed()
    elif d.shape == "sphere":
        profile = arc(radius + 5, radius + 5, -62, 80, 9)
        body, height = lathe(profile - (0, profile[0, 1])).banded().tiled(3), np.ptp(profile[:, 1])
    sides, shoulder = body.split("z", height - 0.01)
    neck = lathe([(9, 0), (9, 6), (5, 7), (5, 11), (7.5, 12), (7.5, 19)], 8).at(z=height)
    reach = d(27, 33)
    pipe = rod(2.5, -12, reach, 5).lying().at(z=height + 15)
    bulb = ellipsoid(9, 9, d.cycle(13, 10), 8, 5).lying().at(reach, 0, height + 15)
    tassel = lathe([(5.5, -d.pick(32, 24)), (1.5, -5)], 6).at(reach + 9, 0, height + 15)
    glass = Look(rgb(d.color, 1.15), 1)
    label = glass.coat("white", patch(0.04, 0, 0.1, 1), band(0.9, 1), opacity=0.5)
    label = label.coat("golden", patch(0.14, 0.36, 0.86, 0.66))
    label = label.coat("white", patch(0.17, 0.39, 0.83, 0.63))
    looks = {
        label.coat("black", text("PARFUM", 0.2, 0.43, 0.8, 0.59)): sides,
        glass: shoulder,
        metal(d.seed, "golden"): neck + pipe + tassel,
        Look(rgb(d.color, 0.6), 0.1): bulb,
    }
    solids = [body, neck, pipe, bulb + tassel]
    return Model(looks, solids, radius**2 * height / 280, (1, 0.5, 0.5, 0.05))
