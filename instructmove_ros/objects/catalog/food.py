"""Fruit, vegetables, snacks and drinks."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import Mesh, arc, box, ellipsoid, join, lathe, rod, sweep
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

STALK = Look((0.27, 0.16, 0.07), 0.1)
LEAF = Look((0.16, 0.45, 0.12))


def _stalk(d: Draw, z: float, length: float, radius: float = 1.7) -> Mesh:
    path = [(0, 0), (d(0, 2), length / 2), (d(2, 6), length)]
    return sweep(path, [radius, radius, 1.25 * radius], 6).turned("x", 90).at(z=z)


def _leaf(d: Draw, z: float) -> Mesh:
    half = d(11, 15)
    blade = lathe([(0, 0), (5.5, 0.5 * half), (6, 1.1 * half), (0, 2 * half)], 4).scaled(0.22, 1, 1)
    return blade.turned("y", d(68, 80)).turned("z", d(90, 270)).at(z=z)


@category("apple", "sphere", {"organic": "red green red yellow"})
def apple(d: Draw) -> Model:
    color = d.color
    radius, hip = d(31, 38), d(0.74, 0.88)
    height = radius * d(1.7, 2)
    side = [(0, 0.05), (0.42, 0), (hip, 0.14), (hip / 3 + 0.68, 0.38), (1, 0.6), (0.92, 0.81)]
    body = lathe(np.array([*side, (0.7, 0.96), (0.38, 1), (0, 0.91)]) * (radius, height))
    ground, streak = {
        "red": ((0.74, 0.05, 0.05), (0.95, 0.55, 0.15)),
        "green": ((0.40, 0.68, 0.10), (0.68, 0.82, 0.25)),
        "yellow": ((0.94, 0.82, 0.18), (0.92, 0.45, 0.12)),
    }[color]
    skin = Look(d.tint(ground), 0.5).coat(streak, noise(d.seed, 36, 3, 0.45), opacity=d(0.3, 0.6))
    skin = skin.coat((0.5, 0.5, 0.1), fade(0.12, 0))
    looks = {skin: body, STALK: _stalk(d, 0.9 * height, d(15, 20))}
    if d.pick(True, True, False):
        looks[LEAF] = _leaf(d, height + 1)
    solids = list(looks.values())
    return Model(looks, solids, radius**2 * height / 480)


@category("banana", "elongated", {"organic": "yellow yellow yellow green"})
def banana(d: Draw) -> Model:
    color = d.color
    length, bend, radius = d(150, 185), d(34, 52), d(15, 18)
    reach = length / np.radians(2 * bend)
    along = np.array([0, 0.03, 0.11, 0.22, 0.35, 0.5, 0.63, 0.74, 0.83, 0.89, 1])
    girth = np.array([0.2, 0.36, 0.74, 0.94, 1, 1, 1, 0.92, 0.66, 0.3, 0.28])
    angles = np.radians(bend * (2 * along - 1))
    path = reach * np.column_stack([np.sin(angles), np.cos(angles)])
    body = sweep(path, radius * girth, 8)
    ground = (0.98, 0.83, 0.12) if color == "yellow" else (0.50, 0.72, 0.14)
    peel = Look(d.tint(ground)).coat((0.5, 0.6, 0.1), fade(0.25, 0.05), opacity=0.7)
    peel = peel.coat("brown", noise(d.seed, 24, 48, d(0.78, 0.95), 1.1))
    peel = peel.coat("brown", grid(patch(0, 0, 0.07, 1), 4, 1), opacity=0.25)
    peel = peel.coat(STALK.color, fade(0.07, 0.04), fade(0.93, 0.96))
    x, y, _ = body.corners.mean(axis=1).T
    piece = np.searchsorted(angles[[3, 5, 7, 9]], np.arctan2(x, y))
    solids = [body.only(piece == index) for index in range(5)]
    return Model({peel: body}, solids, length * radius**2 / 370)


@category("orange", "sphere", {"organic": "orange"})
def orange(d: Draw) -> Model:
    radius, squash = d(29, 38), d(0.84, 1)
    body = ellipsoid(radius, radius, radius * squash, 18, 10)
    peel = Look(d.tint((1, 0.48, 0.03)), 0.35)
    peel = peel.coat((0.82, 0.3, 0), noise(d.seed, 110, 60, 0.45), opacity=0.6)
    top = radius * squash
    calyx = lathe([(4, top - 1), (1.5, top + 1.5)], 5)
    solids = [body]
    if d.cycle(True, False):
        solids.append(calyx := calyx + _leaf(d, top))
    grams = radius**3 * squash / 260
    return Model({peel: body, LEAF: calyx}, solids, grams)


@category("lemon", "ellipsoid", {"organic": "yellow"}, held_out=True)
def lemon(d: Draw) -> Model:
    radius, half, tip = d(24, 30), d(36, 45), d(0.14, 0.2)
    side = [(0, -0.98), (0.2, -0.94), (0.36, -0.82), (0.7, -0.62), (0.93, -0.32), (1, 0)]
    side += [(0.93, 0.3), (0.7, 0.6), (0.34, 0.81), (tip, 0.96), (0, 1.02)]
    body = lathe(np.array(side) * (radius, half), 14).lying()
    peel = Look(d.tint((1, 0.88, 0.1)), 0.4)
    peel = peel.coat((0.82, 0.66, 0), noise(d.seed, 90, 64, 0.5), opacity=0.6)
    peel = peel.coat((0.45, 0.55, 0.1), fade(d(0.85, 0.95), 1))
    return Model({peel: body}, [body], radius**2 * half / 280)


@category("pear", "irregular", {"organic": "green yellow green brown red"})
def pear(d: Draw) -> Model:
    color = d.color
    radius, height, neck, lean = d(28, 34), d(78, 98), d(0.44, 0.55), d(0, 6)
    side = [
        (0.4, 0),
        (0.82, 0.09),
        (1, 0.26),
        (0.94, 0.43),
        (neck + 0.22, 0.58),
        (neck + 0.04, 0.7),
    ]
    side += [(neck - 0.04, 0.86), (neck - 0.2, 0.97), (0, 1)]
    upright = lathe(np.array(side) * (radius, height), 14)
    body = upright.warped(lambda x, y, z: (x + lean * (z / height) ** 2, y, z))
    ground = {"green": (0.52, 0.7, 0.16), "yellow": (0.9, 0.8, 0.2), "red": (0.66, 0.13, 0.08)}
    skin = Look(d.tint(ground.get(color, (0.52, 0.33, 0.11))))
    skin = skin.coat((0.75, 0.45, 0.12), noise(d.seed, 4, 3, 0.5), opacity=0.45)
    skin = skin.coat("brown", noise(d.seed, 80, 64, 0.75), opacity=0.7)
    stalk = _stalk(d, height - 2, d(14, 20)).at(lean)
    solids = [*body.split("z", 0.7 * height), stalk]
    grams = radius**2 * height / 520
    return Model({skin: body, STALK: stalk}, solids, grams)


@category("carrot", "elongated", {"organic": "orange"})
def carrot(d: Draw) -> Model:
    length, radius, tip, tuft = d(105, 145), d(13, 18), d(0.3, 0.45), d(26, 38)
    side = [(0, 0), (0.7 * tip, 0.025), (tip, 0.08), (1, 0.9), (0.85, 0.97), (0.4, 1)]
    slope = np.degrees(np.arctan((1 - tip) * radius / (0.82 * length)))
    root = lathe(np.array(side) * (radius, length), 12).turned("y", 90 - slope)
    sprig = lathe([(2, -2), (1.8, 0.4 * tuft), (5, 0.7 * tuft), (0, tuft)], 5)
    sprigs = [sprig.turned("x", a + d(-4, 4)).turned("y", d(-12, 4)) for a in (-28, -9, 9, 28)]
    top = join(sprigs).at(z=length).turned("y", 90 - slope)
    skin = Look(d.tint((0.98, 0.42, 0.04)), 0.15)
    skin = skin.coat((0.65, 0.24, 0.03), noise(d.seed, 4, 60, 0.6), opacity=0.7)
    grams = length * radius**2 / 520
    looks = {skin: root, LEAF: top}
    return Model(looks, [root, top], grams, (1, 0.05))


@category("bell pepper", "irregular", {"organic": "red green yellow orange"}, held_out=True)
def bell_pepper(d: Draw) -> Model:
    color = d.color
    radius, height, hip, lobes = d(31, 37), d(68, 88), d(0.72, 0.88), d.pick(3, 4, 4)

    def lobed(x: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
        groove = 1 - np.abs(np.cos(lobes * np.arctan2(y, x) / 2))
        sag = groove * np.hypot(x, y) / radius * 0.2 * (z - height / 2)
        return x * (1 - 0.17 * groove), y * (1 - 0.17 * groove), z - sag

    side = [(0, 0.07), (0.6 * hip, 0), (hip, 0.14), (0.95, 0.5), (1, 0.78), (0.86, 0.95)]
    body = lathe(np.array([*side, (0.55, 1), (0, 0.9)]) * (radius, height), 6 * lobes).warped(lobed)
    stalk = _stalk(d, 0.9 * height, d(20, 26), 4)
    calyx = lathe([(13, 0.94 * height), (4, 0.98 * height)], 6)
    looks = {Look(d.tint(color), 0.8): body, Look((0.24, 0.4, 0.1)): stalk + calyx}
    return Model(looks, [body, stalk], radius**2 * height / 600)


@category("donut", "ring", {"organic": "pink brown white blue purple"})
def donut(d: Draw) -> Model:
    color = d.color
    radius, tube, half = d(34, 39), d(12.5, 14.5), d(12, 16)
    body = lathe(arc(tube, half, -90, 270, 11) + np.array([radius - tube, 0]), 20, caps=False)
    drips = d.pick(5, 7, 9)

    def icing(u: Array, v: Array) -> Array:
        return (0.27 + 0.025 * np.sin(2 * np.pi * drips * u) - np.abs(v - 0.48)) * 100

    look = Look((0.8, 0.5, 0.2), 0.4).coat(d.tint(color), icing)
    for index, sprinkle in enumerate(
        d.pick(("white", "yellow", "blue"), ("red", "white", "green"))
    ):
        look = look.coat(sprinkle, noise(d.seed + index, 48, 30, 0.88, 0.9))
    look = look.coat((0.8, 0.5, 0.2), lambda u, v: 1 - icing(u, v))
    solids = [part for side in body.split("x", 0) for part in side.split("y", 0)]
    return Model({look: body}, solids, radius * tube * half / 130)


@category("can", "cylinder", {"metal": BRIGHT})
def can(d: Draw) -> Model:
    color, drink = d.color, d.cycle(True, False)
    radius, height = (d(26, 33), d(92, 122)) if drink else (d(30, 37), d(62, 100))
    lip, neck = (radius - 4.5, 11) if drink else (radius + 0.7, 3)
    wall = lathe([(radius, 5), (radius, height - neck), (lip - 0.7, height - 2)], caps=False)
    base = lathe([(0, 0), (lip, 0), (radius, 5)], caps=False)
    top = [(lip - 0.7, height - 2), (lip, height), (lip - 2, height), (lip - 3, height - 3)]
    lid = lathe([*top, (0, height - 3)], caps=False).printed()
    word = d.pick("COLA", "SODA", "FIZZ") if drink else d.pick("SOUP", "BEANS", "CORN", "PEAS")
    label = Look(d.tint(color), 0.6).coat(ink(color), text(word, 0.18, 0.25, 0.82, 0.5))
    stripe = d.pick(band(0.62, 0.72), spot(0.5, 0.74, 0.22, 0.14), band(0.82, 1))
    label = label.coat(d.pick("white", "golden"), stripe)
    steel = metal(d.seed).coat("gray", spot(0.42, 0.5, 0.2, 0.11))
    steel = steel.coat("silver", spot(0.36, 0.5, 0.08, 0.06))
    steel = steel.coat("black", spot(0.72, 0.5, 0.11, 0.13), opacity=float(drink))
    looks = {label: wall.tiled(2), steel: base + lid}
    body = lathe([(radius, 0), (radius, height - neck), (lip, height)])
    return Model(looks, [body], min(radius**2 * height / 360, 340))


@category("bottle", "cylinder", {"glass": "green brown blue", "plastic": (*BRIGHT, "white")})
def bottle(d: Draw) -> Model:
    color, glass = d.color, d.material == "glass"
    radius, height, neck = d(22, 28), d(130, 158), d(10, 12) if glass else d(12, 15)
    shoulder = height * (d(0.5, 0.58) if glass else d(0.62, 0.68))
    throat = shoulder + d(24, 30)
    side = [(radius - 3, 0), (radius, 4), (radius, shoulder), (0.8 * radius, throat - 13)]
    body = lathe([*side, (neck + 1, throat), (neck, height - 4)], 14).banded().tiled(2)
    cap = rod(neck + 1.5, height - (8 if glass else 14), height)
    word = d.pick("TONIC", "CIDER", "SODA") if glass else d.pick("JUICE", "WATER", "TEA")
    top = 1.06 - shoulder / height
    look = Look(rgb(color, 0.8 if glass else 1), 0.9).coat("white", band(top, top + 0.2))
    look = look.coat("black", text(word, 0.2, top + 0.05, 0.8, top + 0.15))
    looks = {look: body, Look("golden" if glass else d.pick("white", "blue", "red")): cap}
    lower, upper = body.split("z", throat)
    grams = radius**2 * height / (380 if glass else 480)
    return Model(looks, [lower, upper + cap], grams)


@category("milk carton", "cuboid", {"paper": "white blue white green"}, resembles=("box",))
def milk_carton(d: Draw) -> Model:
    color, accent = d.color, d.pick("blue", "red") if d.color == "white" else "white"
    length, width, height, roof = d(52, 64), d(48, 58), d(68, 95), d(16, 22)
    body = box(length, width, height).boxed()
    gable = box(length, width, roof).warped(lambda x, y, z: (x, y * (1 - 0.96 * z / roof), z))
    gable, fin = gable.at(z=height), box(length + 0.4, 3, 9).at(z=height + roof - 1)
    slope = np.degrees(np.arctan2(roof, width / 2))
    cap = rod(d(8, 10), -1, 4, 10).turned("x", slope).at(0, -width / 4, height + roof / 2)
    look = Look(color, 0.2).coat(accent, text("MILK", 0.1, 0.14, 0.9, 0.42))
    waves = d.pick(1, 2)
    look = look.coat(accent, lambda u, v: (v - 0.78 + 0.04 * np.sin(2 * np.pi * waves * u)) * 100)
    looks = {look: body, Look(color, 0.2): gable, Look(accent): fin + cap}
    grams = length * width * height / 1050
    return Model(looks, [body + gable, fin, cap], grams)
