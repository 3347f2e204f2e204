"""Stationery."""

import numpy as np

from instructmove_ros.objects.mesh import (
    arc,
    box,
    circle,
    extrude,
    fuselage,
    join,
    lathe,
    loft,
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
    noise,
    patch,
    rgb,
    spot,
    text,
    wood,
)


@category(
    "stapler",
    "elongated",
    {"plastic": "black red blue gray green purple pink yellow"},
    held_out=True,
    synonyms=("desk stapler",),
    unseen_synonyms=("office stapler",),
)
def stapler(d: Draw) -> Model:
    length, width, height = d(*d.cycle((105, 130), (82, 94), (110, 130))), d(25, 30), d(41, 49)
    base = box(length, width, 8, 8, 1.5).at(length / 2)
    hinge = box(22, width - 4, 22, 3).at(13, 0, 7)
    top = [(0, 0.8, 20, 28), (0.05, 1, 19, 35), (0.5, 1, height / 2 + 4, 0.55 * height + 19)]
    top += [(0.88, 1, height - 15, height), (0.96, 0.75, height - 13, height - 4)]
    stations = [(0.88 * x * length, w * width, low, high) for x, w, low, high in top]
    arm = fuselage(stations, rounded(2, 2, d.pick(0.3, 0.9))).printed()
    rail = [(20, 0.6 * width, 15, 24), (0.84 * length, 0.6 * width, height - 24, height - 13)]
    magazine = fuselage(rail, rounded(2, 2, 0))
    anvil = box(22, 0.6 * width, 1, 3).at(length - 16, 0, 8)
    paint = Look(d.tint(d.color), 0.6)
    ribs = grid(patch(0, 0, 0.5, 1), 4, 1, (0.62, 0.2, 0.94, 0.8))
    cap = paint.coat(d.dark, d.cycle(spot(0.8, 0.5, 0.13, 0.28), ribs))
    cap = cap.coat("silver", patch(0, 0.22, 0.2, 0.78))
    looks = {paint: base, cap: arm, metal(d.seed): hinge + magazine + anvil}
    return Model(looks, [base + anvil, hinge, arm, magazine], length * width / 26)


@category(
    "marker",
    "elongated",
    {"plastic": ("black", *BRIGHT)},
    synonyms=("marker pen",),
    unseen_synonyms=("marking pen",),
)
def marker(d: Draw) -> Model:
    length, radius, style = d(108, 130), d(7.8, 10), d.cycle("capped", "open", "chisel")
    seam, wide = d(0.6, 0.68) * length, radius + 0.8
    barrel = lathe([(radius, 7), (radius, seam)], 12, caps=False).banded()
    plug = lathe([(radius - 2, 0), (radius, 7)], 12)
    lid = lathe([(wide, seam), (wide, length - 12), (d(0.6, 0.85) * radius, length)], 12)
    clip = box(3, 4, length - seam - 6).at(-wide - 1, 0, seam - 6)
    label = Look(d.tint(d.color), 0.5)
    label = label.coat(ink(d.color), band(0, 0.05), patch(0.39, 0.22, 0.61, 0.78))
    word = text(d.pick("MARKER", "BOLD", "BOARD"), 0.26, 0.42, 0.74, 0.58)
    label = label.coat(d.color, lambda u, v: np.rot90(word(u, v)))
    nose = Look(label.color, 0.6)
    if style != "capped":
        tip = 2.6 if style == "chisel" else 0.8
        neck = [(radius, 22), (0.75 * radius, 20), (4, 9), (3, 9), (tip, 0)]
        plug = lathe([*((r, length - z) for r, z in neck)], 12).banded()
        barrel = lathe([(radius, length - seam), (radius, length - 22)], 12, caps=False).banded()
        # The cap is posted on the tail.
        lid, clip = (part.turned("x", 180).at(z=length) for part in (lid, clip))
        nose = nose.coat("white", band(0.4, 0.9))
    looks = {label: barrel, nose: plug, Look(label.color, 0.6): lid + clip}
    flat = 1.3 if style == "chisel" else 1
    looks = {look: part.lying().scaled(1, flat, 1) for look, part in looks.items()}
    return Model(looks, [(barrel + plug + lid).lying().scaled(1, flat, 1), clip.lying()], d(17, 28))


@category(
    "scissors",
    "irregular",
    {"plastic": ("black", *BRIGHT)},
    synonyms=("pair of scissors",),
    unseen_synonyms=("shears",),
)
def scissors(d: Draw) -> Model:
    reach, bow, gape = d(56, 76), d(15, 19), d.cycle(3, 10, 15)
    point = d.cycle([(reach, -0.5), (reach, 0.5)], [(reach - 1, -1), (reach, 2), (reach - 3, 4.5)])
    blade = extrude([(-8, -4), (8, -3), *point, (0.55 * reach, 6.5), (4, 7), (-8, 4)], 0, 2)
    blade = blade.turned("z", gape)
    blades = [blade, blade.turned("x", 180)]
    loops, shanks = [], []
    for side, long in ((1, bow), (-1, bow + d.pick(0, 6))):
        path = arc(long, 11.5, 0, 360, 13) + np.array([-28 - long, 16.5 * side])
        loops.append(sweep(path, 4.6, 6, depth=1.8))
        shanks.append(sweep([(-5, 4 * side), (-22, 5 * side), (-34, 9 * side)], 4.6, 6, depth=1.8))
    handles = join(loops + shanks) + rod(3, -3, 3, 8).at(2)
    looks = {Look(d.tint(d.color), 0.5): handles, metal(d.seed): join(blades).printed("y", "x")}
    return Model(looks, [*loops, join(shanks), *blades], d(40, 70), (1, 1, 4, 8, 8))


@category(
    "tape roll",
    "ring",
    {"plastic": ("black", "gray", *BRIGHT)},
    resembles=("tape measure",),
    synonyms=("roll of tape", "sticky tape"),
    unseen_synonyms=("adhesive tape",),
)
def tape_roll(d: Draw) -> Model:
    outer, height = d(28, 34), d(*d.cycle((16, 20), (23, 27), (32, 38)))
    inner, color = outer * d(0.56, 0.66), d.tint(d.color)
    roll = lathe([(inner, 0), (outer, 0), (outer, height), (inner, height)], 24, caps=False)
    tube = [(inner, height), (inner - 2, height), (inner - 2, 0), (inner, 0)]
    core = lathe(tube, 24, caps=False).banded()
    loose = d(22, 40)
    path = [(0, 0.6), (0.5 * loose, 0.3), (0.8 * loose, -1.5), (loose, -5)]
    tail = loft([[(x, y + dy, z) for dy, z in rounded(1, height, 0, 1)] for x, y in path])
    tail = tail.at(0, 0.2 - outer, height / 2)
    layers = Look(color, 0.6).coat(rgb(color, 1.3), noise(d.seed, 1, 48, 0.5), opacity=0.5)
    card = Look((0.9, 0.85, 0.75), 0.05).coat("gray", band(0.4, 0.6), opacity=0.4)
    looks = {layers: roll, card: core, Look(color, 0.7): tail}
    return Model(looks, [roll, tail], 10 + height * outer**2 / 600)


@category(
    "eraser",
    "cuboid",
    {"rubber": "pink white blue green red yellow orange"},
    resembles=("soap", "sponge"),
    unseen_synonyms=("pencil eraser",),
)
def eraser(d: Draw) -> Model:
    length, width, height = d(52, 70), d(23, 30), d(14.2, 16)
    style, color = d.cycle("bevelled", "sleeved", "two-tone"), d.tint(d.color)
    slant = 0 if style == "sleeved" else 0.65
    body = box(length, width, height).warped(lambda x, y, z: (x + slant * z, y, z)).printed()
    face, left, right = Look(color, 0.05), 0.24, 0.92
    if style == "two-tone":
        face, left = face.coat("red" if d.color == "blue" else "blue", patch(0, 0, 0.32, 1)), 0.38
    if style != "sleeved":
        face = face.coat(ink(d.color), text("ERASER", left, 0.3, right, 0.7))
        return Model({face: body}, [body], length * width / 60)
    sleeve = box(0.72 * length, width + 1, height + 0.6).at(0.14 * length + 0.2).printed()
    face = face.coat(ink(d.color), text("ERASER", 0.1, 0.32, 0.9, 0.68))
    face = face.coat("blue" if d.color == "white" else "black", band(0.1, 0.18), band(0.82, 0.9))
    return Model({Look("white", 0.05): body, face: sleeve}, [body + sleeve], length * width / 60)


@category(
    "glue stick",
    "cylinder",
    {"plastic": BRIGHT},
    resembles=("lipstick", "marker"),
    synonyms=("glue",),
    unseen_synonyms=("stick of glue", "adhesive stick"),
)
def glue_stick(d: Draw) -> Model:
    radius, length, color = d(11, 15), d(82, 108), d.tint(d.color)
    seam, narrow = 0.74 * length, radius - 2.5
    tube = lathe([(radius, 12), (radius, seam)], 12).banded()
    knob = lathe([(radius - 1, 0), (radius - 1, 12)], 12)
    cap = [(radius + 0.6, seam), (radius + 0.3, length - 2), (radius - 2, length)]
    glue = [(narrow, seam), (narrow, length - 9), (narrow - 3, length - 7)]
    top = lathe(d.cycle(cap, glue), 12)
    word = text("GLUE", 0.14, 0.4, 0.86, 0.6)
    label = Look(color, 0.5).coat(ink(d.color), lambda u, v: np.rot90(word(u, v)), band(0, 0.04))
    ribs = Look(d.pick("white", "black")).coat("gray", grid(patch(0, 0, 0.4, 1), 20, 1))
    looks = {label: tube, ribs: knob, Look(d.cycle(rgb(color, 0.85), rgb("white")), 0.5): top}
    looks = {look: part.lying() for look, part in looks.items()}
    return Model(looks, [(tube + knob + top).lying()], length * radius**2 / 450)


@category(
    "book",
    "cuboid",
    {"paper": ("black", "brown", *BRIGHT)},
    synonyms=("pocket book",),
    unseen_synonyms=("little book",),
)
def book(d: Draw) -> Model:
    width, length, height = d(60, 66), d(88, 106), d(18, 30)
    lip, color = d.cycle(2, 2, 0.2), d.tint(d.color)
    board = box(width, length, 0.6 + 0.7 * lip)
    covers = board + board.at(z=height - 0.6 - 0.7 * lip)
    back = extrude(arc(0.5 + 1.5 * lip, height / 2, 90, 270), -length / 2, length / 2)
    covers += back.turned("x", 90).at(-width / 2, 0, height / 2)
    pages = box(width - lip, length - 2 * lip, height - 1).at(-lip / 2, 0, 0.5).banded()
    leaves = Look((1, 0.98, 0.9), 0.05).coat("gray", grid(band(0, 0.2), 1, 6), opacity=0.3)
    gilt = "black" if ink(d.color) == "black" else d.cycle("yellow", "white", "white")
    cover = Look(color, 0.15).coat(rgb(color, 0.55), patch(0, 0, 0.15, 1))
    cover = cover.coat(gilt, grid(patch(0, 0.4, 1, 0.52), 1, 4, (0, 0, 0.13, 1)))
    if d.cycle(True, False):
        cover = cover.coat(gilt, patch(0.2, 0.06, 0.94, 0.94))
        cover = cover.coat(color, patch(0.22, 0.075, 0.92, 0.925))
    title = d.pick("POEMS", "TALES", "ATLAS", "FABLES", "ODES")
    cover = cover.coat(gilt, text(title, 0.28, 0.17, 0.86, 0.33), patch(0.35, 0.38, 0.79, 0.395))
    cover = cover.coat(gilt, lambda u, v: abs(u - 0.57) / 0.13 + abs(v - 0.58) / 0.1 < 1)
    cover = cover.coat(gilt, text("VOL. II", 0.38, 0.78, 0.76, 0.85))
    ribbon = box(7, 16, 0.6).at(d(-15, 5), -length / 2 - 4, 4)
    silk = Look("yellow" if d.color == "red" else "red")
    looks = {cover: covers.printed(), leaves: pages, silk: ribbon}
    return Model(looks, [covers, ribbon], width * length * height / 1300)


@category(
    "binder clip",
    "irregular",
    {"metal": ("black", "black", *BRIGHT)},
    synonyms=("foldback clip",),
    unseen_synonyms=("foldover clip", "document clip"),
)
def binder_clip(d: Draw) -> Model:
    width = d(42, 58)
    deep, back, reach = width * d(0.58, 0.66), width * d(0.42, 0.5), width * d(1.05, 1.2)
    body = fuselage([(0, width, 0, back), (deep, width, 0, 3)], rounded(2, 2, 0, 1))
    bow = width * d(0.17, 0.22)
    end = d.cycle(arc(bow, bow, -120, 120), arc(0.6 * bow, 1.2 * bow, -120, 120, 6))
    side = np.array([(0, -0.24 * width), (0.3 * reach, -0.17 * width), (reach - 2.2 * bow, -4)])
    wire = sweep(np.vstack([side, end + np.array([reach - bow, 0]), side[::-1] * (1, -1)]), 1.5, 6)
    slope = np.degrees(np.arctan2(back - 3, deep))
    handles = [wire.turned("z", 180), wire.turned("z", 180).turned("y", slope).at(z=2.5)]
    if d.cycle(False, False, True):
        handles[1] = wire.turned("y", -6).at(z=2.5)
    handles = [handle.at(deep, 0, 1.5) for handle in handles]
    lips = sweep([(deep, -width / 2), (deep, width / 2)], 2.6, 6).at(z=3)
    looks = {Look(d.tint(d.color), 0.9): body + lips, Look(rgb("silver", 1.4), 1): join(handles)}
    return Model(looks, [body + lips, *handles], width**2 / 90, (1, 0.3, 0.3))


@category(
    "rubber stamp",
    "irregular",
    {"wood": "brown", "plastic": "black red blue green purple orange"},
    held_out=True,
    resembles=("chess piece",),
    synonyms=("stamp",),
    unseen_synonyms=("ink stamp", "office stamp"),
)
def rubber_stamp(d: Draw) -> Model:
    length, width, top, knob = d(54, 68), d(36, 44), d(58, 70), d(12, 14.5)
    oval = circle(20) * (length / 2, width / 2 + 4)
    plan = d.cycle(rounded(length, width, 2), rounded(length, width, 9, 3), oval)
    block, die = extrude(plan, 5, 16), extrude(plan * 1.03, 0, 5)
    bulb = arc(knob, d.cycle(knob, 0.75 * knob), -55, 90, 6)
    grip = bulb + np.array([0, top - bulb[-1, 1]])
    handle = lathe([(8, 16), (5.5, 21), (5, 30), *grip], 12)
    word = text(d.pick("PAID", "COPY", "VOID", "SENT"), 0.1, 0.15, 0.9, 0.85)
    label = box(0.5 * length, 10, 0.3).at(0, 6.5 - width / 2, 16).printed()
    finish = wood(d.seed) if d.material == "wood" else Look(d.tint(d.color), 0.6)
    rubber = Look("black" if d.color in ("red", "orange") else "red", 0.05)
    looks = {finish: block.printed("y", "x") + handle, rubber: die}
    looks[Look("white").coat("red", word)] = label + label.turned("z", 180)
    neck, head = handle.split("z", top - 2 * knob)
    return Model(looks, [block + die, head, neck], d(35, 60))


@category(
    "magnifying glass",
    "irregular",
    {"plastic": ("black", *BRIGHT), "metal": "golden silver"},
    synonyms=("magnifier",),
    unseen_synonyms=("hand lens", "magnifying lens"),
)
def magnifying_glass(d: Draw) -> Model:
    outer, length, girth = d(25, 33), d(52, 63), d(7.2, 8.5)
    inner, oval = outer - 5.5, d.cycle(1, 1, 0.85)
    section = [(inner, -girth), (outer, -girth), (outer, girth), (inner, girth), (inner, -girth)]
    rim = lathe(section, 24, caps=False).scaled(oval, 1, 1)
    bulging = [(0.6, 0.2), (0.9, 0.6), (1.05, 0.9), (0.6, 1)]
    turning = d.cycle([(0.85, 0.2), (1, 0.3), (1, 1)], bulging)
    handle = lathe(np.array(turning) * (girth, length), 12).lying().at(oval * outer)
    collar = rod(4.5, -2, 0.2 * length, 8).lying().at(oval * outer)
    # Nothing is drawn transparent, so the lens is left open but for its edge and its glints.
    edge = lathe([(inner, 4), (inner - 2.5, 4)], 24, caps=False)
    glints = [
        sweep(arc(r * inner, r * inner, 100, 170, 5), [0.5, 1.7, 2, 1.7, 0.5], 4, depth=0.2)
        for r in (0.66, 0.42)
    ]
    lens = (edge + join([*glints, glints[0].turned("z", 180)]).at(z=4)).scaled(oval, 1, 1)
    frame = metal(d.seed, d.color) if d.material == "metal" else Look(d.tint(d.color), 0.6)
    looks = {frame: rim + handle, Look("silver", 0.9): collar, Look((0.8, 0.92, 1), 1): lens}
    return Model(looks, [rim, handle + collar], outer**2 / 12)
