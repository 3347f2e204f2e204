"""Hand tools."""

import numpy as np
from numpy.typing import ArrayLike

from instructmove_ros.objects.mesh import (
    Mesh,
    arc,
    box,
    fuselage,
    join,
    lathe,
    loft,
    ring,
    rod,
    rounded,
    sweep,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    Look,
    band,
    grid,
    metal,
    noise,
    patch,
    rgb,
    spot,
    wood,
)


def _plate(one: ArrayLike, other: ArrayLike, half: float) -> Mesh:
    """What lies between two edges of as many (x, y) points, `half` thick each side of z = 0."""
    corners = [ring(one, -half), ring(other, -half), ring(other, half), ring(one, half)]
    return loft(np.stack(corners, axis=1))


def _jaw(radius: float, half: float) -> Mesh:
    """A wrench's open end, facing +x."""
    slot = np.array([(1.25, 0.46), (0.7, 0.46), (0.2, 0.46), (-0.05, 0.4), (-0.2, 0.2)])
    back = np.vstack([[(1.2, 0.6), (0.7, 0.92)], arc(1, 1, 85, 160, 3)])
    inner, outer = (np.vstack([edge, edge[::-1] * (1, -1)]) * radius for edge in (slot, back))
    return _plate(inner, outer, half)


@category(
    "hammer",
    "T-shape",
    {"wood": "brown", "metal": "red blue yellow black green orange"},
    unseen_synonyms=("hand hammer",),
)
def hammer(d: Draw) -> Model:
    length, half, face = d(150, 172), d(34, 43), d(10, 11.5)
    along = np.array([0, 0.03, 0.3, 0.55, 0.8, 1]) * length
    girth = np.array([0.85, 1.15, 1.15, 0.9, 0.78, 0.78]) * face
    handle = sweep(np.column_stack([along, 0 * along]), girth, 8, depth=1 / 1.15)
    section = rounded(2, 2, 0.4, 1)
    eye = fuselage([(-12, 2 * face, -face, face), (12, 2 * face, -face, face)], section)
    poll = lathe([(0.7 * face, 12), (0.7 * face, half - 15), (face, half - 12), (face, half)], 10)
    peen = fuselage([(-half, 3, -face, face), (-12, 2 * face, -face, face)], section)
    style = d.cycle("claw", "cross", "claw", "ball")
    if style == "ball":
        ball = [(0, -half + 4), (0.7 * face, 7 - half), (face, 14 - half), (0.6 * face, -14)]
        peen = lathe([*ball, (0.7 * face, -12)], 10).lying()
    if style == "claw":
        path = [(-10, 0), (-0.65 * half, 3), (-half, 12), (-half - 5, 20)]
        claw = sweep(path, [9, 7, 4, 1], 6, depth=0.5)
        peen = claw.at(z=4.5) + claw.at(z=-4.5)
    head, peen = ((part.turned("z", 90).at(length - 5)) for part in (eye + poll.lying(), peen))
    grip = Look(d.tint(d.color), 0.4).coat(d.dark, grid(band(0, 0.4), 1, 4, (0, 0.66, 1, 0.94)))
    grip = wood(d.seed, (0.48, 0.24, 0.09)) if d.color == "brown" else grip
    looks = {grip: handle, metal(d.seed, "gray"): head + peen}
    return Model(looks, [handle, head, peen], d(190, 290), (1, 5, 5))


@category(
    "screwdriver",
    "elongated",
    {"plastic": "red yellow blue green orange black purple", "wood": "brown"},
    unseen_synonyms=("hand screwdriver",),
)
def screwdriver(d: Draw) -> Model:
    grip, radius, reach, waist = d(76, 98), d(11, 15), d(48, 88), d(0.68, 0.85)
    if d.cycle(False, False, True):
        grip, radius, reach = d(48, 58), d(14, 17), d(34, 44)
    side = [(0.5, 0), (0.9, 0.04), (1, 0.12), (1, 0.66), (waist, 0.78), (0.95, 0.9), (0.5, 1)]
    handle = lathe(np.array(side) * (radius, grip), 12).banded().lying()
    tip = d.pick((8, -0.5, 0.5), (1.5, -0.7, 0.7))
    blade = [(grip, 6, -3, 3), (grip + reach - 14, 6, -3, 3), (grip + reach - 9, 8.5, -2.4, 2.4)]
    shaft = fuselage([*blade, (grip + reach, *tip)], rounded(2, 2, 0.6, 1))
    flutes = grid(d.pick(patch(0, 0, 0.25, 1), spot(0.5, 0.5, 0.2, 0.5)), 6, 1, (0, 0.34, 1, 0.9))
    look = wood(d.seed) if d.material == "wood" else Look(d.tint(d.color), 0.6).coat(d.dark, flutes)
    looks = {look: handle, Look("silver", 0.9): shaft}
    return Model(looks, [handle, shaft], grip * radius**2 / 300 + reach / 4, (1, 2))


@category(
    "wrench",
    "elongated",
    {"metal": "silver silver black red blue orange"},
    synonyms=("spanner",),
    unseen_synonyms=("hand wrench",),
)
def wrench(d: Draw) -> Model:
    length, head, shank, half = d(88, 135), d(16, 20), d(13, 16), d(7.1, 7.8)
    bar = box(length - 1.3 * head, shank, 2 * half - 1, 0, 1).at(length / 2, 0, 0.5 - half)
    jaw = _jaw(head, half).turned("z", 15).at(length)
    eye = _plate(arc(9, 9, 0, 360, 13), arc(15, 15, 0, 360, 13), half)
    hanger = _plate(arc(4.5, 4.5, 0, 360, 13), arc(10, 10, 0, 360, 13), half).at(5)
    tail = d.cycle(eye, _jaw(0.85 * head, half).turned("z", 195), hanger)
    steel = metal(d.seed, d.color)
    stamped = steel.coat(rgb(d.color, 0.5), patch(0.15, 0.35, 0.85, 0.65), opacity=0.7)
    looks = {steel: (jaw + tail).printed(), stamped: bar.printed()}
    return Model(looks, [bar, jaw, tail], length * shank / 9)


@category(
    "pliers",
    "irregular",
    {"metal": "red blue yellow green orange purple"},
    synonyms=("pair of pliers",),
    unseen_synonyms=("hand pliers",),
)
def pliers(d: Draw) -> Model:
    length, spread, gape = d(78, 100), d(18, 23), d(1, 4)
    reach, tip = d.cycle((d(32, 38), 4.5), (d(48, 58), 1.5), (d(26, 30), 3))
    bow = np.array([(0.16, 0.45), (0.3, 0.75), (0.5, 0.97), (0.75, 1), (0.96, 0.9), (1, 0.88)])
    grip = sweep(bow * (-length, spread), [7, 6, 6.3, 6.3, 5.8, 3], 6, depth=1.3)
    neck = sweep([(0, 0), (-0.18 * length, 0.48 * spread)], 5, 6)
    bite = [(4, 0), (12, 0.5), (16, 3.5), (21, 1.8), (reach, gape)]
    jaw = _plate(bite, [(0, 11), (10, 13), (15, 12.5), (21, 10.5), (reach, gape + tip)], 4)
    grips, jaws, necks = ([part, part.turned("x", 180)] for part in (grip, jaw, neck))
    joint = rod(12, -6.8, 6.8) + join(necks)
    looks = {
        Look(d.tint(d.color), 0.4): join(grips),
        metal(d.seed, "gray"): (joint + join(jaws)).printed(),
        Look("silver", 0.9): rod(4.5, 0, 7.4, 8),
    }
    return Model(looks, [*grips, joint, join(jaws)], d(130, 200), (1, 1, 2, 1.5))


@category(
    "paintbrush",
    "elongated",
    {"wood": "brown", "plastic": ("black", *BRIGHT)},
    synonyms=("painting brush",),
    unseen_synonyms=("decorating brush", "painter's brush"),
)
def paintbrush(d: Draw) -> Model:
    grip, width, hair, half = d(82, 104), d(28, 46), d(30, 38), d(7.2, 8.5)
    plan = [(0, 7), (0.06, 16), (0.3, 20), (0.62, 12), (0.74, 15), (0.85, width), (1, width)]
    section = rounded(2, 2, d.cycle(0.4, 0.4, 0.9))
    handle = fuselage([(x * grip, w, -half, half) for x, w in plan], section).printed("y", "x")
    ferrule = fuselage([(x, width + 1, -half, half) for x in (grip, grip + 17)], section)
    tuft = [(0, width, -6.5, 6.5), (0.6 * hair, width + 4, -6, 6), (hair, width + 6, -2, 2)]
    cut = d.cycle(0, 0.35, 0) / hair
    bristles = fuselage(tuft, section).warped(lambda x, y, z: (x * (1 + cut * y), y, z))
    bristles = bristles.at(grip + 17).printed("y", "x")
    finish = wood(d.seed) if d.material == "wood" else Look(d.tint(d.color), 0.5)
    # The tips carry paint of the handle's colour, which keeps that colour dominant.
    ragged = noise(d.seed, 14, 1)
    strands = Look((0.93, 0.85, 0.62), 0.05)
    strands = strands.coat(finish.color, lambda u, v: v < 0.3 + 0.35 * ragged(u, v))
    looks = {
        finish.coat("black", spot(0.5, 0.89, 3 / width, 3 / grip)): handle,
        metal(d.seed).coat("gray", band(0.2, 0.28), band(0.72, 0.8)): ferrule.printed("y", "x"),
        strands.coat("black", noise(d.seed + 1, 48, 1, 0.45), opacity=0.6): bristles,
    }
    stem, shoulder = handle.split("x", 0.74 * grip)
    return Model(looks, [stem, shoulder + ferrule, bristles], width * 1.4)


@category(
    "trowel",
    "elongated",
    {"metal": "silver green red blue orange yellow black"},
    held_out=True,
    resembles=("spatula",),
    synonyms=("hand shovel",),
    unseen_synonyms=("garden trowel", "hand spade"),
)
def trowel(d: Draw) -> Model:
    grip, radius, reach, width = d(66, 76), d(10, 12), d(80, 94), d(44, 58)
    turning = [(0.5, 0), (1, 0.08), (1, 0.6), (0.8, 0.85), (0.85, 1)]
    handle = lathe(np.array(turning) * (radius, grip), 12).banded().lying().at(z=radius)
    widths = d.cycle(
        (0.8, 1, 0.95, 0.75, 0.42, 0.04),
        (0.9, 1, 0.8, 0.54, 0.26, 0.02),
        (0.7, 0.8, 0.8, 0.75, 0.55, 0.15),
    )
    across = np.linspace(-1, 1, 7)
    curve = np.column_stack([across, across**2 * 9])
    scoop = np.vstack([curve, curve * (-1, 1) + (0, 1.5)])
    stations = zip(np.array([0, 0.1, 0.4, 0.66, 0.87, 1]) * reach, widths, strict=True)
    sections = [[(x, y * w * width / 2, z * w) for y, z in scoop] for x, w in stations]
    blade = loft(sections).at(grip + 16)
    crank = [(grip - 2, radius), (grip + 8, radius), (grip + 19, 4), (grip + 44, 2)]
    tang = sweep(crank, [3.8, 3.8, 3.8, 1.5], 6).turned("x", 90)
    paint, steel = Look(d.tint(d.color), 0.5).coat(d.dark, band(0.12, 0.5)), metal(d.seed, d.color)
    looks = {paint: handle, steel: blade.printed("y", "x"), Look("silver", 0.9): tang}
    return Model(looks, [handle, tang, blade], d(100, 150), (1, 1, 0.4))
