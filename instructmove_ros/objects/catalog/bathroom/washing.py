"""What stands by a basin or a bath."""

import numpy as np

from instructmove_ros.objects.mesh import (
    box,
    circle,
    ellipsoid,
    fuselage,
    join,
    lathe,
    rod,
    rounded,
    sweep,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, band, ink, metal, rgb, spot, text


@category(
    "rubber duck",
    "irregular",
    {"rubber": "yellow yellow pink yellow blue white green purple"},
    held_out=True,
    synonyms=("duck", "toy duck"),
    unseen_synonyms=("bath duck", "ducky"),
)
def rubber_duck(d: Draw) -> Model:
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
    skin = Look(d.tint(d.color), 0.5)
    eyes = [spot(u, 0.37, 0.028, 0.06) for u in (0.39, 0.61)]
    looks = {skin: body + wings, skin.coat("black", *eyes): head, Look((1, 0.33, 0.03), 0.5): beak}
    sailor, topper = [(8, 0), (11, 6), (7, 5), (0, 8)], [(12, 0), (12, 2), (6, 2), (7, 12)]
    if profile := d.cycle(None, sailor, None, topper):
        hat = lathe(profile, 10).at(neck, 0, top + skull - 3)
        looks[Look("black" if profile is topper else "white")] = hat
        head += hat
    solids = [*(body + wings).split("x", -0.6 * half), head, beak]
    return Model(looks, solids, half * wide / 24, (0.5, 1, 0.6, 0.5))


@category(
    "soap dispenser",
    "cylinder cuboid",
    {"plastic": (*BRIGHT, "white", "black")},
    resembles=("bottle", "soap", "spray bottle"),
    synonyms=("soap pump",),
    unseen_synonyms=("pump dispenser",),
)
def soap_dispenser(d: Draw) -> Model:
    radius, height, square = d(25, 33), d.cycle(d(58, 72), d(80, 94)), d.shape == "cuboid"
    side = [(radius, 0), (radius, height - d.pick(1, 5)), (11, height)]
    body = lathe(side, 20).banded().tiled(3)
    if square:
        block = box(2 * radius, d(1.4, 2) * radius, height)
        sides, top = block.boxed().split("z", height - 1)
        body = sides + top.tiled(0, 0)
    # A taller pump would meet the palm before the Franka's fingers reach the body.
    neck = lathe([(12, 0), (12, 6), (4, 7), (4, 19)], 10).at(z=height)
    head = lathe([(8, 18), (11, 26)], 10).at(z=height)
    nozzle = [(0, 11, 19, 26), (26, 8, 19, 25), (d(32, 38), 6, 15, 21)]
    spout = fuselage(nozzle, circle(6)).at(z=height)
    paper = "blue" if d.color == "white" else "white"
    look = Look(d.tint(d.color), 0.8).coat(paper, spot(0.5, 0.55, 0.36, 0.2))
    look = look.coat(ink(paper), text("SOAP", 0.24, 0.47, 0.76, 0.63))
    pump = d.pick(Look("white", 0.5), metal(d.seed), Look(d.dark))
    solids = [body, rod(12, height, height + 6), rod(4, height + 6, height + 19), head + spout]
    grams = radius**2 * height / 350
    return Model({look: body, pump: neck + head + spout}, solids, grams)


@category(
    "soap",
    "cuboid ellipsoid disk",
    {"organic": "pink white green blue yellow purple orange"},
    synonyms=("bar of soap",),
    unseen_synonyms=("cake of soap",),
)
def soap(d: Draw) -> Model:
    length, width, height = d(70, 92), d(46, 58), d(20, 28)
    bar = box(length, width, height)
    if d.shape == "disk":
        length = width = d(58, 69)
        height *= 0.8
        bar = lathe([(width / 2, 0), (width / 2, height - 2), (width / 2 - 2, height)], 24)
    elif d.shape == "ellipsoid":
        height += 12
        bar = ellipsoid(length / 2, width / 2, height / 2, 18, 9).at(z=height / 2)
    stamp = rgb(d.color, 1.7 if d.color in ("green", "blue", "purple") else 0.5)
    look = Look(rgb(d.color, 1.15), 0.6).coat(stamp, spot(0.5, 0.5, 0.42, 0.33))
    look = look.coat(look.color, spot(0.5, 0.5, 0.395, 0.3))
    look = look.coat(stamp, text("SOAP", 0.19, 0.36, 0.81, 0.64))
    top = height - (7 if d.shape == "ellipsoid" else 2.5)
    froth = ((0, 0, 5.8), (-9, 3, 4.6), (4, -8, 4), (-16, 4, 3.2))
    suds = join([ellipsoid(r, r, r, 8, 4).at(x, y) for x, y, r in froth])
    suds = suds.at(0.24 * length, 0.29 * width, top).turned("z", d.pick(0, 180))
    looks = {look: bar.printed(), Look((0.92, 0.97, 1), 1): suds}
    grams = length * width * height / (1000 if d.shape == "cuboid" else 1500)
    return Model(looks, [bar, suds], grams)


@category(
    "spray bottle",
    "irregular",
    {"plastic": BRIGHT},
    held_out=True,
    resembles=("bottle",),
    synonyms=("trigger sprayer",),
    unseen_synonyms=("squirt bottle",),
)
def spray_bottle(d: Draw) -> Model:
    radius, height = d(29, 34), d(92, 118)
    waist, shoulder, oval = d.cycle((1, 0.8, 1), (0.95, 0.5, 0.75), (0.72, 0.46, 1))
    side = [(radius - 2, 0), (radius, 5), (waist * radius, 0.55 * height)]
    body = lathe([*side, (shoulder * radius, 0.76 * height), (12, height)]).scaled(1, oval, 1)
    collar = rod(13, height, height + 12, 10)
    reach = d(36, 44)
    stations = [(-27, 14, 10, 17), (-14, 22, 11, 33), (14, 22, 14, 35), (reach, 15, 22, 35)]
    head = fuselage(stations, rounded(2, 2, 0.5)).at(z=height)
    pull = sweep([(22, 20), (24, 6), (29, -6), (38, -15)], (5, 4.5, 3.5, 2.5), 6, depth=1.5)
    trigger = pull.turned("x", 90).at(z=height)
    nozzle = rod(7.5, reach, reach + 11, 8).lying().at(z=height + 28)
    look = Look(d.tint(d.color), 0.7).coat("white", band(0.6, 0.8))
    looks = {
        look.coat("black", text("SPRAY", 0.1, 0.64, 0.9, 0.76)): body.banded().tiled(2),
        Look(d.pick("white", "white", "black"), 0.5): collar + head,
        Look(rgb(d.color, 0.85), 0.5): trigger + nozzle,
    }
    solids = [body, collar, head + nozzle, trigger]
    return Model(looks, solids, radius**2 * height * oval / 650, (1, 0.3, 0.2, 0.2))
