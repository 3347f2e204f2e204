"""Baked things and sweets."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.catalog.food._parts import (
    bent,
    quarters,
    scattered,
    staggered,
    star,
    toppled,
)
from instructmove_ros.objects.mesh import (
    arc,
    box,
    circle,
    ellipsoid,
    extrude,
    join,
    lathe,
    loft,
    ring,
    rod,
    rounded,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import Look, band, fade, grid, noise, patch, rgb, text

_DOUGH = (0.8, 0.5, 0.2)
_COCOA = (0.2, 0.1, 0.05)


def _sprinkled(d: Draw, look: Look) -> Look:
    for index, color in enumerate(d.pick(("white", "yellow", "blue"), ("red", "white", "green"))):
        look = look.coat(color, noise(d.seed + index, 48, 30, 0.88, 0.9))
    return look


@category(
    "donut",
    "ring",
    {"organic": "pink brown white blue purple"},
    synonyms=("doughnut",),
    unseen_synonyms=("frosted donut", "iced doughnut"),
)
def donut(d: Draw) -> Model:
    radius, (tube, half) = d(31.5, 35), d.cycle((11.5, d(11, 13)), (12.8, d(14, 16)))
    body = lathe(arc(tube, half, -90, 270, 11) + np.array([radius - tube, 0]), 20, caps=False)
    body, drips = body.scaled(1, d(0.94, 1), 1), d.pick(5, 7, 9)

    def bare(u: Array, v: Array) -> Array:
        return (np.abs(v - 0.48) - 0.21 - 0.03 * np.sin(2 * np.pi * drips * u)) * 100

    look = Look(d.tint(d.color), 0.4)
    if d.cycle(True, True, False):
        look = _sprinkled(d, look)
    else:
        drizzle = grid(lambda u, v: 3 - 30 * np.abs(u - v), 11, 1)
        look = look.coat(_COCOA if d.color == "white" else "white", drizzle)
    return Model({look.coat(_DOUGH, bare): body}, quarters(body), radius * tube * half / 130)


@category(
    "croissant",
    "irregular",
    {"organic": "brown"},
    held_out=True,
    unseen_synonyms=("crescent roll",),
)
def croissant(d: Draw) -> Model:
    length, radius, bend = d(125, 150), d(20, 24), d.cycle(170, 110, 140) + d(-8, 8)
    # Each turn of the rolled dough is a bulge between two seams.
    half = [(0.14, 0.5), (0.34, 0.45), (0.4, 0.37), (0.56, 0.345), (0.64, 0.27), (0.62, 0.24)]
    half += [(0.8, 0.215), (0.88, 0.13), (0.84, 0.1), (1, 0.065)]
    side = np.array([*((r, -z) for r, z in half), *half[::-1]]) * (radius, length)
    roll = lathe(side, 10).banded().lying()
    roll = roll.warped(
        lambda x, y, z: (x, y, 0.85 * z - 0.62 * radius * np.abs(2 * x / length) ** 1.4)
    )
    parts = roll.split("x", *(length * np.array([-0.345, -0.13, 0.13, 0.345])))
    parts = [bent(part, length, bend) for part in parts]
    crust = Look(d.tint((0.64, 0.33, 0.08)), 0.5)
    crust = crust.coat(_DOUGH, noise(d.seed, 4, 70, 0.5), opacity=0.7)
    for seam in (0.13, 0.26, 0.4, 0.6, 0.74, 0.87):
        crust = crust.coat((0.96, 0.76, 0.4), band(seam - 0.018, seam + 0.018), opacity=0.8)
        crust = crust.coat("brown", band(seam - 0.005, seam + 0.005))
    return Model({crust: join(parts)}, parts, length * radius**2 / 1300)


@category(
    "hamburger",
    "irregular",
    {"organic": "brown"},
    synonyms=("burger",),
    unseen_synonyms=("cheeseburger",),
)
def hamburger(d: Draw) -> Model:
    radius, dome, patties = d(28, 31), d(17, 23), d.cycle(1, 2, 1)
    meat = 10 + 11 * patties
    top = meat + d.cycle(9, 9, 13)
    heel = lathe([(radius - 4, 0), (radius, 4), (radius, 10)], 14)
    crown = lathe(arc(radius, dome, 0, 90, 6), 14).at(z=top)
    filling = rod(radius + 1.5, 10, top - 1, 14).banded()
    layers = Look((0.25, 0.12, 0.06), 0.2).coat("red", band(0, (top - meat - 1) / (top - 11)))
    slab = extrude(rounded(1.5 * radius + 4, 1.5 * radius + 4, 3, 1), 0, 1.5)
    slab += lathe([(radius + 2.2, -1.5), (radius + 2.2, 1.5)], 14)
    cheese = join([slab.turned("z", 40 * n).at(z=20 + 11 * n) for n in range(patties)])
    frill = ring(star(11, radius + 1.5, radius + 4.5), top - 1)
    frill[::2, 2] -= 2.5
    lettuce = loft([frill, ring(circle(22) * (radius - 1), top + 1.5)])
    bun = Look(d.tint((0.7, 0.39, 0.12)), 0.4)
    bun = bun.coat((1, 0.94, 0.75), *scattered(d, 6, 6, 0.03, 0.018))
    looks = {bun: heel + crown.printed(), layers: filling, Look("yellow"): cheese}
    looks[Look((0.3, 0.72, 0.14))] = lettuce
    solid = join([heel, crown, rod(radius + 3, 10, top)])
    return Model(looks, [solid], radius**2 * (top + dome) / 520)


@category(
    "cupcake",
    "irregular",
    {"organic": "pink white blue purple brown yellow green"},
    unseen_synonyms=("fairy cake",),
)
def cupcake(d: Draw) -> Model:
    radius, case, (tiers, rise) = d(26, 31), d(27, 34), d.cycle((3, 8.5), (2, 13), (2, 10))
    pleats = star(14, radius - 1.8, radius)
    paper = loft([ring(0.76 * pleats, 0), ring(pleats, case)])
    cake = lathe([(radius - 2, case - 1), (radius, case + 3), (radius - 3, case + 7)], 14)
    coil = np.array([(0.94, 0), (1, 0.5), (0.8, 0.95)])
    side = [
        coil * ((radius - 2) * (1 - n / (tiers + 0.7)), rise) + (0, n * rise) for n in range(tiers)
    ]
    swirl = lathe(np.vstack(side), 14).banded().at(z=case + 5)
    cherry = ellipsoid(6.5, 6.5, 6.5, 8, 5).at(z=case + 9 + tiers * rise)
    icing = Look(d.tint(rgb(d.color, 1.12)), 0.3)
    icing = icing.coat(rgb(d.color, 0.6), grid(fade(0.55, 1), 1, tiers), opacity=0.8)
    icing = _sprinkled(d, icing) if d.pick(True, False) else icing
    folds = Look(d.color, 0.1).coat(rgb(d.color, 0.55), grid(patch(0.3, 0, 0.7, 1), 14, 1))
    looks = {folds: paper, Look(_DOUGH, 0.1): cake, icing: swirl, Look("red", 0.9): cherry}
    # A shallow hand reaches only the icing, and would slide off one conical hull.
    coils = [lathe(tier, 14).at(z=case + 5) for tier in side]
    return Model(looks, [paper + cake, *coils, cherry], radius**2 * case / 400)


@category(
    "cookie",
    "disk cuboid ring",
    {"organic": "brown"},
    resembles=("donut",),
    unseen_synonyms=("biscuit",),
)
def cookie(d: Draw) -> Model:
    radius, height, filled = d(28, 34), d(14.2, 16), d.cycle(False, True)
    thickness = 0.36 * height if filled else height
    edge = [(radius - 1, 0), (radius, 0.5 * thickness), (radius - 2, thickness)]
    if d.shape == "cuboid":
        wafer = box(radius * d(1.75, 2.2), 1.65 * radius, thickness)
    elif d.shape == "ring":
        hole = radius * d(0.4, 0.46)
        wafer = lathe([(hole, 0), *edge, (hole, thickness), (hole, 0)], 16, caps=False)
    else:
        wafer = lathe(edge, 20)
    ground = d.pick((0.64, 0.39, 0.16), (0.54, 0.31, 0.13))
    crumb = Look(d.tint(ground), 0.05)
    crumb = crumb.coat(rgb(_DOUGH, 0.9), noise(d.seed, 22, 22, 0.5), opacity=0.6)
    crumb = crumb.coat(rgb(_COCOA, 0.7), *scattered(d, 4, 4, 0.065, 0.06))
    looks = {crumb: (wafer + wafer.at(z=height - thickness) if filled else wafer).printed()}
    if filled:
        cream = wafer.scaled(0.97, 0.97, 1).at(z=(height - thickness) / 2)
        looks[Look("white")] = cream
    body = join(list(looks.values()))
    return Model(looks, quarters(body) if d.shape == "ring" else [body], radius**2 * height / 520)


@category(
    "chocolate bar",
    "cuboid",
    {"organic": "brown"},
    synonyms=("bar of chocolate",),
    unseen_synonyms=("candy bar",),
)
def chocolate_bar(d: Draw) -> Model:
    columns, rows, pitch = d.cycle((6, 3, d(18, 21)), (5, 2, d(21, 25)), (4, 3, d(19, 22)))
    length, width, base, wrapped = columns * pitch, rows * pitch, d(9.5, 11), (columns - 1) // 2
    wrapped = d.cycle(wrapped, wrapped, 0, wrapped)
    square = rounded(pitch - 2, pitch - 2, 0, 1)[::2]
    piece = loft([ring(square, base), ring(0.72 * square, base + 5)]).printed()
    spots = [(x + 0.5, y + 0.5) for x in range(wrapped, columns) for y in range(rows)]
    pieces = join([piece.at(x * pitch - length / 2, y * pitch - width / 2) for x, y in spots])
    slab, ground = box(length, width, base), d.tint(d.pick((0.36, 0.19, 0.09), (0.28, 0.14, 0.07)))
    face = Look(ground, 0.5).coat(rgb(ground, 1.13), patch(0.14, 0.14, 0.86, 0.86))
    looks = {Look(rgb(ground, 0.6), 0.4): slab, face: pieces}
    if wrapped:
        covered = 0.9 * wrapped * pitch
        sleeve = box(covered, width + 1, base + 5).at((covered - length) / 2 - 0.5)
        paper = Look(d.pick("red", "blue", "purple"), 0.6).coat("silver", band(0, 0.24))
        paper = paper.coat("white", text("CHOCO", 0.1, 0.42, 0.9, 0.82))
        looks[paper] = sleeve.at(z=-0.2).printed("y", "x")
    return Model(looks, [join(list(looks.values()))], length * width * (base + 3) / 850)


@category(
    "ice cream cone",
    "cone",
    {"organic": "pink white brown green yellow purple"},
    held_out=True,
    synonyms=("ice cream",),
    unseen_synonyms=("gelato",),
)
def ice_cream_cone(d: Draw) -> Model:
    radius, length, form = d(27, 30), d(68, 76), d.cycle("single", "double", "soft")
    cone = lathe([(2, 0), (radius - 8, length)], 12)
    if form == "soft":
        coil = np.array([(0.82, 0), (1, 0.45), (0.78, 0.95)])
        tiers = [coil * (radius * (1 - 0.2 * n), 14) + (0, 14 * n) for n in range(4)]
        cream = [lathe([*np.vstack(tiers), (0, 66)], 12).at(z=length - 2)]
    else:
        frill = [(radius - 8, -15), (radius + 1, -11), (radius - 3, -6)]
        scoop = lathe([*frill, *arc(radius, radius, 5, 90, 6)], 12).at(z=length + 13)
        cream = [scoop]
        if form == "double":
            cream.append(scoop.scaled(0.9, 0.9, 1).at(z=1.15 * radius))
    *cream, cone = toppled(*cream, cone)
    lattice = staggered(lambda u, v: 10 * (np.abs(u - 0.5) + np.abs(v - 0.5)) - 4, 8, 1)
    waffle = Look((0.95, 0.68, 0.3), 0.1).coat("brown", grid(lattice, 1, 7), opacity=0.75)
    ground = d.tint(rgb(d.color, 1.05 if d.color == "brown" else 1.25))
    ice = Look(ground, 0.15).coat(rgb(ground, 0.75), noise(d.seed, 14, 12, 0.5), opacity=0.5)
    ice = _sprinkled(d, ice) if d.pick(True, False) else ice
    looks = {waffle: cone, ice: join(cream)}
    return Model(looks, [cone, join(cream)], radius**2 * d(0.09, 0.12), (0.7, 1))
