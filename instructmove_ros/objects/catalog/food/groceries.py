"""Eggs, dairy, and food and drink in its packaging."""

import numpy as np

from instructmove_ros.objects.catalog.food._parts import scattered
from instructmove_ros.objects.mesh import arc, box, extrude, join, lathe, rod
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    Look,
    band,
    fade,
    grid,
    ink,
    metal,
    noise,
    patch,
    rgb,
    spot,
    text,
)


@category("egg", "ellipsoid", {"organic": "white brown"}, unseen_synonyms=("chicken egg",))
def egg(d: Draw) -> Model:
    radius, (slender, taper) = d(20.5, 24.5), d.cycle((1.3, 0.16), (1.42, 0.2), (1.34, 0.24))
    across, along = arc(1, 1, -90, 90, 14).T
    side = np.column_stack([across * (1 - taper * along), along * slender]) * radius
    body = lathe(side, 18).turned("y", 96)
    shell = Look(d.tint((0.7, 0.44, 0.24)) if d.color == "brown" else (0.98, 0.97, 0.94), 0.25)
    shell = shell.coat("brown", noise(d.seed, 60, 50, 0.8), opacity=d(0.1, 0.6))
    return Model({shell: body}, [body], radius**3 * slender / 225)


@category(
    "cheese",
    "irregular",
    {"organic": "yellow"},
    resembles=("sponge",),
    synonyms=("piece of cheese",),
    unseen_synonyms=("chunk of cheese",),
)
def cheese(d: Draw) -> Model:
    length, half, height, form = d(76, 96), d(15, 17), d(30, 42), d.cycle("wedge", "blunt", "ramp")
    if form == "ramp":
        slope = box(length, d(44, 56), height + 10)
        body = slope.warped(lambda x, y, z: (x, y, z * (0.54 + 0.92 * x / length)))
    else:
        nose = 4 if form == "wedge" else 0.3 * length
        point = [(nose, 0.3 * nose + 1), (nose, -0.3 * nose - 1)]
        length += nose / 2
        body = extrude([*point, *arc(length, length, -half, half, 5)], 0, height)
    paste = Look(d.tint((1, 0.84, 0.22)), 0.25)
    paste = paste.coat((0.72, 0.46, 0.04), *scattered(d, 4, 3, 0.075, 0.12))
    return Model({paste: body.boxed()}, [body], length**2 * height / 3200)


@category("can", "cylinder", {"metal": BRIGHT}, unseen_synonyms=("pull-tab can",))
def can(d: Draw) -> Model:
    color, drink = d.color, d.cycle(True, False)
    radius, height = (d(26, 33), d(92, 122)) if drink else (d(28, 33), d(84, 104))
    lip, neck = (radius - 4.5, 11) if drink else (radius + 0.7, 3)
    wall = lathe([(radius, 5), (radius, height - neck), (lip - 0.7, height - 2)], caps=False)
    base = lathe([(0, 0), (lip, 0), (radius, 5)], caps=False)
    top = [(lip - 0.7, height - 2), (lip, height), (lip - 2, height), (lip - 3, height - 3)]
    lid = lathe([*top, (0, height - 3)], caps=False).printed()
    word = d.pick("COLA", "SODA", "FIZZ") if drink else d.pick("SOUP", "BEANS", "STEW", "PEAS")
    label = Look(d.tint(color), 0.6).coat(ink(color), text(word, 0.18, 0.25, 0.82, 0.5))
    stripe = d.pick(band(0.62, 0.72), spot(0.5, 0.74, 0.18, 0.11), band(0.88, 1))
    label = label.coat(d.pick("white", "golden"), stripe)
    steel = metal(d.seed).coat("gray", spot(0.42, 0.5, 0.2, 0.11))
    steel = steel.coat("silver", spot(0.36, 0.5, 0.08, 0.06))
    steel = steel.coat("black", spot(0.72, 0.5, 0.11, 0.13), opacity=1 if drink else 0)
    looks = {label: wall.tiled(2), steel: base + lid}
    body = lathe([(radius, 0), (radius, height - neck), (lip, height)])
    return Model(looks, [body], min(radius**2 * height / 360, 340))


def _bottle_look(d: Draw, label: float) -> Look:
    """Glass is dark below its fill line and glints, plastic is ribbed, and metal is bare."""
    if d.material == "metal":
        return metal(d.seed, d.color)
    if d.material == "glass":
        look = Look(rgb(d.color, 0.6), 1).coat(rgb(d.color, 1.2), fade(label - 0.12, label - 0.16))
        look = look.coat("white", grid(patch(0.4, 0.12, 0.5, 0.94), 2, 1), opacity=0.6)
    else:
        ribs = grid(band(0, 0.35), 1, 4, (0, label + 0.21, 1, 0.97))
        look = Look(d.tint(d.color), 0.4).coat(rgb(d.color, 0.65), ribs)
    word = text(d.pick("JUICE", "WATER", "TEA", "SODA"), 0.2, label + 0.04, 0.8, label + 0.13)
    return look.coat("white", band(label, label + 0.17)).coat("black", word)


@category(
    "bottle",
    "cylinder",
    {"glass": "green brown blue", "plastic": (*BRIGHT, "white"), "metal": "silver golden"},
    resembles=("perfume bottle", "soap dispenser", "spray bottle", "vase"),
    synonyms=("drink bottle",),
    unseen_synonyms=("beverage bottle",),
)
def bottle(d: Draw) -> Model:
    radius, height = d(22, 28), d(130, 158)
    # A long neck, a square shoulder, and a long slope.
    forms = (d(10, 12), 0.54, 26), (d(13, 15), 0.64, 18), (d(11, 13), 0.48, 42)
    # Materials are dealt in threes, so a cycle of three would tie the form to the material.
    neck, share, slope = d.cycle(*forms, *forms[1:], forms[0])
    shoulder = height * share
    throat = shoulder + slope
    side = [(radius - 3, 0), (radius, 4), (radius, shoulder), (0.82 * radius, throat - slope / 2)]
    body = lathe([*side, (neck + 1, throat), (neck, height - 4)], 14).banded().tiled(2)
    cap = rod(neck + 1.5, height - d(8, 14), height)
    top = Look(d.pick("white", "black", d.color))
    lower, upper = body.split("z", throat)
    grams = radius**2 * height / (380 if d.material == "glass" else 480)
    return Model({_bottle_look(d, 1.04 - share): body, top: cap}, [lower, upper + cap], grams)


@category(
    "milk carton",
    "cuboid",
    {"paper": "white blue white green red"},
    resembles=("box",),
    synonyms=("carton of milk",),
    unseen_synonyms=("milk pack",),
)
def milk_carton(d: Draw) -> Model:
    color, accent = d.color, d.pick("blue", "red") if d.color == "white" else "white"
    length, width, roof = d(52, 64), d(48, 58), d(16, 22)
    height, capped = d.cycle((d(80, 98), True), (d(56, 66), False), (d(70, 88), True))
    body = box(length, width, height).boxed()
    gable = box(length, width, roof).warped(lambda x, y, z: (x, y * (1 - 0.96 * z / roof), z))
    gable, trim = gable.at(z=height), [box(length + 0.4, 3, 9).at(z=height + roof - 1)]
    if capped:
        cap = rod(d(8, 10), -1, 4, 10).turned("x", np.degrees(np.arctan2(roof, width / 2)))
        trim.append(cap.at(0, -width / 4, height + roof / 2))
    look = Look(color, 0.2).coat(accent, text("MILK", 0.1, 0.14, 0.9, 0.46))
    waves = d.pick(1, 2)
    look = look.coat(accent, lambda u, v: (v - 0.8 + 0.04 * np.sin(2 * np.pi * waves * u)) * 100)
    looks = {look: body, Look(color, 0.2): gable, Look(accent): join(trim)}
    return Model(looks, [body + gable, *trim], length * width * height / 1100)
