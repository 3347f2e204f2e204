"""Household hardware."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import (
    arc,
    box,
    circle,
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
    ink,
    metal,
    patch,
    rgb,
    spot,
    text,
)


@category(
    "flashlight",
    "cylinder",
    {"metal": "silver golden", "plastic": ("black", *BRIGHT)},
    held_out=True,
    synonyms=("torch",),
    unseen_synonyms=("electric torch",),
)
def flashlight(d: Draw) -> Model:
    length, radius, flare, bell = d(92, 128), d(11, 15), d.cycle(4, 8, 12), d(30, 40)
    head, neck = radius + flare, length - bell
    barrel = lathe([(radius - 2, 0), (radius, 2), (radius, neck)], 12).banded()
    hood = lathe([(radius, neck), (head, length - 16), (head, length), (head - 2, length)], 12)
    lens = rod(head - 2.5, length - 1, length + 0.4, 12).printed()
    switch = lathe([(6, radius - 2), (5, radius + 2.5)], 8).scaled(1.5, 1, 1)
    switch = switch.turned("y", -90).at(z=neck - 14)
    # It lies on the tail of its barrel and the back of its hood.
    tilt = 90 - np.degrees(np.arctan(flare / (length - 18)))
    barrel, hood, lens, switch = (part.turned("y", tilt) for part in (barrel, hood, lens, switch))
    paint = metal(d.seed, d.color) if d.material == "metal" else Look(d.tint(d.color), 0.5)
    ribs = grid(band(0, 0.4), 1, 7, (0, 0.35, 1, 0.85))
    looks = {
        paint.coat("gray" if d.color == "black" else rgb(d.color, 0.35), ribs): barrel,
        paint.coat("silver" if d.color != "silver" else "black", band(0, 0.4)): hood,
        Look((0.85, 0.9, 0.95), 1).coat((1, 0.95, 0.5), spot(0.5, 0.5, 0.25, 0.25)): lens,
        Look("red" if d.color in ("black", "silver") else "black"): switch,
    }
    return Model(looks, [barrel, hood, switch], length * radius**2 / 190)


@category(
    "tape measure",
    "irregular",
    {"plastic": "yellow red blue green orange black"},
    synonyms=("measuring tape",),
    unseen_synonyms=("retractable ruler",),
)
def tape_measure(d: Draw) -> Model:
    radius, height, out = d(26, 32), d(26, 34), d(36, 58)
    snail = np.vstack([arc(radius, radius, 0, 270, 13), [(radius, -radius)]])
    plan = d.cycle(snail, rounded(2 * radius, 2 * radius, 0.5 * radius, 3))
    levels = [(0.9, 0), (1, 3), (1, height - 3), (0.9, height)]
    case = loft([ring(plan * share, z) for share, z in levels]).printed()
    tape = box(out + 8, 17, 1).printed().at(radius + out / 2 - 4, 10 - radius, 4)
    hook = box(2.5, 18, 7).at(radius + out, 10 - radius, 1)
    lock = box(8, 18, 14, 2).at(radius, 0.2 * radius, height / 2 - 5)
    face = Look(d.tint(d.color), 0.5).coat(d.dark, spot(0.5, 0.5, 0.27, 0.27))
    face = face.coat("white", text(d.cycle("3m", "5m", "2m"), 0.32, 0.39, 0.68, 0.61))
    ticks = grid(patch(0, 0, 0.3, 1), 12, 1, (0, 0, 1, 0.25))
    marks = grid(patch(0, 0, 0.1, 1), 4, 1, (0, 0, 1, 0.5))
    scale = Look("yellow", 0.5).coat("black", ticks, marks, text("4 3 2 1", 0.18, 0.55, 0.85, 0.92))
    looks = {face: case, scale: tape, Look("silver", 0.9): hook, Look(d.dark): lock}
    return Model(looks, [case, tape + hook, lock], radius**2 * height / 170, (1, 0.1, 1))


@category(
    "padlock",
    "irregular",
    {"metal": "golden silver black red blue green purple"},
    synonyms=("lock",),
    unseen_synonyms=("security lock",),
)
def padlock(d: Draw) -> Model:
    width, height, style = d(40, 56), d(16, 22), d.cycle("plain", "dial", "laminated")
    length = width if style == "dial" else width * d(0.78, 0.95)
    body = box(width, length, height, 0.49 * width if style == "dial" else d(3, 8), 1.5).printed()
    bow, rise, wire = 0.3 * width, length / 2 + d(6, 17), 0.085 * width
    arch = arc(bow, bow, 0, 180, 9) + np.array([0, rise])
    shackle = sweep([(bow, 0.2 * length), *arch, (-bow, 0.2 * length)], wire).at(z=height / 2)
    face, mark = metal(d.seed, d.color), "silver" if d.color == "black" else "black"
    if style == "laminated":
        face = face.coat(rgb(d.color, 0.4), grid(band(0, 0.2), 1, 8), opacity=0.7)
    if style == "dial":
        face = face.coat(mark, spot(0.5, 0.5, 0.27, 0.27)).coat(d.color, spot(0.5, 0.5, 0.1, 0.1))
        face = face.coat(ink(mark), *(spot(u, v, 0.025, 0.025) for u, v in 0.5 + 0.2 * circle(10)))
    else:
        face = face.coat(mark, spot(0.5, 0.42, 0.11, 0.125), patch(0.45, 0.45, 0.55, 0.77))
    looks = {face: body, Look("silver", 1): shackle}
    return Model(looks, [body, shackle], width * length * height / 220, (1, 0.4))


def _filament(u: Array, v: Array) -> Array:
    """A coil between two wires that spread towards +u."""
    stems = (abs(abs(v - 0.5) - 0.04 - 0.18 * u) < 0.012) & (u < 0.62)
    return stems | (abs(u - 0.64 - 0.025 * np.sin(70 * v)) < 0.018) & (abs(v - 0.5) < 0.16)


@category(
    "light bulb",
    "irregular",
    {"glass": "white yellow red blue green orange"},
    synonyms=("electric bulb",),
    unseen_synonyms=("lamp bulb",),
)
def light_bulb(d: Draw) -> Model:
    radius, stretch, neck = d.cycle((d(26, 30), 1, 26), (d(22, 25), 1, 16), (d(20, 24), 1.35, 18))
    middle = 25 + neck + 0.65 * radius * stretch
    dome = arc(radius, radius * stretch, -40, 90, 8) + np.array([0, middle])
    glass = lathe([(12.5, 25), (13.5, 25 + 0.45 * neck), *dome], 14)
    thread = [(12.8 - 1.6 * (turn % 2), 7 + 3 * turn) for turn in range(7)]
    base = lathe([(4, 0), (6, 3), *thread], 12).banded()
    # It lies on its globe and the end of its thread.
    tilt = 90 - np.degrees(np.arcsin((radius - 12.8) / (middle - 7)))
    glass, base = glass.lying().printed().turned("y", tilt - 90), base.turned("y", tilt)
    glow = Look(d.tint(d.color), 1).coat(rgb(d.color, 1.5), spot(0.63, 0.5, 0.2, 0.28), opacity=0.5)
    cap = metal(d.seed).coat("black", grid(band(0.35, 0.65), 1, 3, (0, 0, 1, 0.72)), opacity=0.6)
    looks = {glow.coat((0.35, 0.25, 0.1), _filament): glass, cap.coat("black", band(0.84, 1)): base}
    throat, globe = glass.split("x", (25 + neck) * np.sin(np.radians(tilt)) - 4)
    return Model(looks, [globe, throat + base], d(26, 42))


@category(
    "battery",
    "cylinder cuboid",
    {"metal": "black red blue green yellow purple"},
    resembles=("can",),
    unseen_synonyms=("dry battery", "alkaline battery"),
)
def battery(d: Draw) -> Model:
    if d.shape == "cylinder":
        radius, length = np.array(d.cycle((13, 48), (16.6, 59))) * (d(0.97, 1.03), d(0.98, 1.04))
        body, volts = rod(radius, 0, length).lying(), "1.5V"
        poles, grams = rod(0.36 * radius, length, length + 4, 8).lying(), length * radius**2 / 120
    else:
        length, width, volts, grams = d(45, 48), d(25.5, 27), "9V", d(36, 47)
        body = box(length, width, 17).at(length / 2, 0, -8.5)
        studs = (3, 6.5), (4.3, -6.5)
        poles = join([rod(r, length, length + 4.5, 8).lying().at(y=y) for r, y in studs])
    collar = d.pick((0.8, 0.45, 0.16), rgb("silver"))
    jacket = Look(d.tint(d.color), 0.8).coat(collar, patch(0.79, 0, 1, 1))
    jacket = jacket.coat("black", patch(0.82, 0.46, 0.97, 0.54), patch(0.875, 0.35, 0.915, 0.65))
    marks = text(volts, 0.26, 0.36, 0.66, 0.64), patch(0.08, 0.36, 0.12, 0.64)
    jacket = jacket.coat(ink(d.color), *marks)
    looks = {jacket.coat("silver", patch(0, 0, 0.025, 1)): body.printed(), Look("silver", 1): poles}
    return Model(looks, [body, poles], grams)
