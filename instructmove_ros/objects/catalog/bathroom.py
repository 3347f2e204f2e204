"""Toiletries and bath toys."""

import numpy as np

from instructmove_ros.objects.mesh import box, circle, ellipsoid, fuselage, lathe, rod
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, Mask, ink, metal, patch, spot, text


def _swoosh(row: float) -> Mask:
    return lambda u, v: np.abs(v - row - 0.03 * np.sin(9 * u)) < 0.028


@category("toothpaste", "elongated", {"plastic": "white blue white green red"})
def toothpaste(d: Draw) -> Model:
    color, accent = d.color, d.pick("blue", "red") if d.color == "white" else "white"
    length, width, cap = d(105, 160), d(24, 33), d(13, 19)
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


@category(
    "rubber duck", "irregular", {"rubber": "yellow yellow pink yellow blue white"}, held_out=True
)
def rubber_duck(d: Draw) -> Model:
    color = d.color
    half, wide, tall, skull, perk = d(32, 42), d(24, 30), d(19, 23), d(16, 20), d(18, 28)
    egg = ellipsoid(tall, wide, half, 12, 9).lying()
    body = egg.warped(
        lambda x, y, z: (x, y, np.maximum(z + perk * np.minimum(x / half, 0) ** 4, -0.8 * tall))
    )
    neck, top = 0.4 * half, tall + 0.55 * skull
    head = ellipsoid(skull, skull, skull, 12, 7).turned("z", 180).at(neck, 0, top)
    beak = ellipsoid(11, 9, 3.5, 8, 3).at(neck + skull, 0, top - 3)
    wing = ellipsoid(0.5 * half, 5, 0.45 * tall, 6, 4).turned("y", 15)
    wings = wing.at(-4, wide - 3.5, 3) + wing.at(-4, 3.5 - wide, 3)
    skin = Look(d.tint(color), 0.5)
    eyes = [spot(u, 0.37, 0.028, 0.06) for u in (0.39, 0.61)]
    looks = {skin: body + wings, skin.coat("black", *eyes): head, Look((1, 0.33, 0.03), 0.5): beak}
    solids = [*(body + wings).split("x", -0.6 * half), head, beak]
    return Model(looks, solids, half * wide / 24, (0.5, 1, 0.6, 0.5))


@category(
    "soap dispenser",
    "cylinder cuboid",
    {"plastic": (*BRIGHT, "white", "black")},
    resembles=("bottle",),
)
def soap_dispenser(d: Draw) -> Model:
    color = d.color
    radius, height, square = d(25, 33), d(70, 100), d.shape == "cuboid"
    side = [(radius - 3, 0), (radius, 4), (radius, height - 16), (0.75 * radius, height - 5)]
    body = lathe([*side, (11, height)]).banded().tiled(2)
    if square:
        sides, top = box(2 * radius, 1.6 * radius, height, 8, 4).boxed().split("z", height - 3)
        body = sides + top.tiled(0, 0)
    neck = lathe([(12, 0), (12, 10), (4, 11), (4, 27)], 10).at(z=height)
    head = lathe([(8, 26), (11, 35)], 10).at(z=height)
    nozzle = [(0, 11, 27, 35), (26, 8, 28, 34), (d(32, 38), 6, 23, 29)]
    spout = fuselage(nozzle, circle(6)).at(z=height)
    paper = "blue" if color == "white" else "white"
    look = Look(d.tint(color), 0.8).coat(paper, spot(0.5, 0.55, 0.36, 0.2))
    look = look.coat(ink(paper), text("SOAP", 0.24, 0.47, 0.76, 0.63))
    pump = d.pick(Look("white", 0.5), metal(d.seed), Look("gray" if color == "black" else "black"))
    solids = [body, rod(12, height, height + 10), rod(4, height + 10, height + 27), head + spout]
    grams = radius**2 * height / 330
    return Model({look: body, pump: neck + head + spout}, solids, grams)
