"""Vegetables."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.catalog.food._parts import (
    LEAF,
    bent,
    blade,
    calyx,
    lobed,
    scattered,
    staggered,
    stalk,
    toppled,
)
from instructmove_ros.objects.mesh import arc, ellipsoid, join, lathe, loft, ring, rod
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import Look, band, fade, grid, noise, patch, rgb, spot


@category("carrot", "elongated", {"organic": "orange"})
def carrot(d: Draw) -> Model:
    forms = (d(120, 145), d(13, 16), 0.25), (d(105, 130), d(13, 15), 0.55), (d(78, 92), 18, 0.32)
    (length, radius, tip), tuft = d.cycle(*forms), d(28, 38)
    side = [(0, 0), (0.7 * tip, 0.025), (tip, 0.08), (1, 0.9), (0.85, 0.97), (0.4, 1)]
    slope = np.degrees(np.arctan((1 - tip) * radius / (0.82 * length)))
    root = lathe(np.array(side) * (radius, length), 12).turned("y", 90 - slope)
    sprig = lathe([(2, -2), (1.8, 0.4 * tuft), (5, 0.7 * tuft), (0, tuft)], 5)
    sprigs = [sprig.turned("x", a + d(-4, 4)).turned("y", d(-12, 4)) for a in (-28, -9, 9, 28)]
    top = join(sprigs).at(z=length).turned("y", 90 - slope)
    skin = Look(d.tint((0.98, 0.42, 0.04)), 0.15)
    skin = skin.coat((0.65, 0.24, 0.03), noise(d.seed, 4, 60, 0.6), opacity=0.7)
    return Model({skin: root, LEAF: top}, [root, top], length * radius**2 / 520, (1, 0.05))


@category(
    "bell pepper",
    "irregular",
    {"organic": "red green yellow orange"},
    held_out=True,
    synonyms=("sweet pepper",),
    unseen_synonyms=("capsicum",),
)
def bell_pepper(d: Draw) -> Model:
    radius, height, hip, lobes = d(29, 34.5), d(68, 88), d(0.72, 0.88), d.cycle(3, 4, 4)

    def shouldered(x: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
        groove = 1 - np.abs(np.cos(lobes * np.arctan2(y, x) / 2))
        return x, y, z - groove * np.hypot(x, y) / radius * 0.2 * (z - height / 2)

    side = [(0, 0.07), (0.6 * hip, 0), (hip, 0.14), (0.95, 0.5), (1, 0.78), (0.86, 0.95)]
    body = lathe(np.array([*side, (0.55, 1), (0, 0.9)]) * (radius, height), 6 * lobes)
    body, stem = lobed(body.warped(shouldered), lobes, 0.2), stalk(d, 0.9 * height, d(22, 28), 4)
    cap = lathe([(13, 0.94 * height), (4, 0.98 * height)], 6)
    grooves = grid(lambda u, v: 0.6 - 4 * np.abs(u - 0.5), lobes, 1)
    skin = Look(d.tint(d.color), 0.8).coat(rgb(d.color, 0.45), grooves)
    looks = {skin: body, Look((0.24, 0.4, 0.1)): stem + cap}
    return Model(looks, [body, stem], radius**2 * height / 600)


@category("tomato", "sphere", {"organic": "red"}, resembles=("apple",))
def tomato(d: Draw) -> Model:
    forms = (d(28, 33), 0.88, 0.02), (d(31, 35), 0.8, 0.1), (d(22, 26), 1, 0)
    radius, squash, ribs = d.cycle(*forms)
    top = radius * squash
    side = [*arc(radius, top, -90, 68, 9), (0, 0.9 * top)]
    body = lobed(lathe(side, 24), 6, ribs)
    sepals = calyx(d.pick(5, 6), radius * d(0.62, 0.72), 0.17 * top).at(z=0.98 * top)
    crown = sepals + stalk(d, 0.9 * top, d(10, 15), 2.2)
    looks = {Look(d.tint((0.92, 0.12, 0.05)), 0.9): body, LEAF: crown}
    return Model(looks, [body, crown], radius**2 * top / 250, (1, 0.05))


@category(
    "eggplant",
    "elongated",
    {"organic": "purple"},
    synonyms=("aubergine",),
    unseen_synonyms=("brinjal",),
)
def eggplant(d: Draw) -> Model:
    forms = (d(120, 140), d(26, 30), 0.6), (d(135, 155), d(19, 22), 0.76), (d(92, 104), 25, 0.62)
    (length, radius, neck), bend = d.cycle(*forms), d(6, 24)
    side = [(0, 0), (0.5, 0.03), (0.86, 0.11), (1, 0.24), (0.95, 0.4), (0.4 + 0.6 * neck, 0.58)]
    side += [(neck + 0.04, 0.76), (neck - 0.04, 0.9), (0.55 * neck, 0.98)]
    body = lathe(np.array(side) * (radius, length), 12)
    girth, collar = radius * neck, 0.9 * length
    hem = ring(arc(girth + 1.8, girth + 1.8, 0, 330, 12), 0.86 * length)
    hem[::2] += (0, 0, -0.1 * length)
    rings = [(girth + 0.8, collar), (0.65 * girth, length), (4, length + 4), (3.6, length + 20)]
    cap = loft([hem, *(ring(arc(r, r, 0, 330, 12), z) for r, z in rings)])
    bulb, waist = body.split("z", 0.58 * length)
    parts = [bent(part.at(-length / 2), length, bend) for part in toppled(bulb, cap, waist)]
    skin = Look(d.tint((0.3, 0.09, 0.42)), 0.9)
    skin = skin.coat("white", spot(0.5, 0.62, 0.02, 0.2), opacity=0.3)
    looks = {skin: parts[0] + parts[2], Look((0.3, 0.55, 0.16)): parts[1]}
    return Model(looks, parts, length * radius**2 / 680, (1, 0.3, 1))


@category("cucumber", "elongated", {"organic": "green"})
def cucumber(d: Draw) -> Model:
    length, bend = d.cycle((d(155, 180), d(8, 20)), (d(140, 170), d(35, 50)), (d(105, 125), 18))
    radius = d(15, 19)
    side = [(0.4, 0), (0.8, 0.03), (0.97, 0.09), (1, 0.3), (1, 0.5), (1, 0.7), (0.92, 0.9)]
    straight = lathe(np.array([*side, (0.72, 0.97), (0.3, 1)]) * (radius, length), 12)
    stem = rod(2.5, length - 1, length + 6, 5)
    parts = [*straight.split("z", 0.3 * length, 0.7 * length), stem]
    parts = [bent(part.lying().at(-length / 2), length, bend) for part in parts]
    pale = (0.6, 0.78, 0.32)
    stripes = grid(lambda u, v: 1 - 5 * np.abs(u - 0.5), 9, 1)
    skin = Look(d.tint((0.1, 0.38, 0.1)), 0.5).coat(pale, fade(0.8, 1.05))
    skin = skin.coat(pale, lambda u, v: stripes(u, v) * (0.15 + 0.6 * v))
    skin = skin.coat(pale, staggered(spot(0.5, 0.5, 0.16, 0.14), 9, 15), opacity=0.8)
    return Model({skin: join(parts[:3]), LEAF: parts[3]}, parts, length * radius**2 / 370)


@category(
    "corn",
    "elongated",
    {"organic": "yellow"},
    synonyms=("corn cob", "ear of corn"),
    unseen_synonyms=("corn on the cob", "maize"),
)
def corn(d: Draw) -> Model:
    length, radius = d(105, 150), d(19, 23)
    side = [(0.55, 0), (0.92, 0.05), (1, 0.25), (0.95, 0.6), (0.76, 0.86), (0.5, 0.97), (0.2, 1)]
    cob = lathe(np.array(side) * (radius, length), 12).banded().lying()
    kernel = grid(lambda u, v: 3 - 6 * (((u - 0.5) ** 4 + (v - 0.5) ** 4) ** 0.25), 14, 16)
    kernels = Look((0.72, 0.46, 0.03), 0.5).coat(d.tint((1, 0.87, 0.16)), kernel)
    # The husk is opened along the cob, peeled back behind it, or trimmed short.
    reach, spread = d.cycle((0.6 * length, 14), (d(34, 38), 152), (0.36 * length, 22))
    sheath = blade(reach, 0.85 * radius + 8).turned("y", spread).at(0.72 * radius, 0, 3)
    husks = [sheath.turned("z", angle).lying() for angle in (100, 260)]
    butt = lathe([(6, -16), (7, -7), (0.85 * radius, 1), (radius, 9)], 10).lying()
    husk = Look((0.36, 0.62, 0.16)).coat(LEAF.color, noise(d.seed, 24, 1, 0.3))
    looks = {kernels: cob, husk: join([*husks, butt])}
    return Model(looks, [cob, butt, *husks], length * radius**2 / 400, (1, 0.5, 0.1, 0.1))


@category(
    "broccoli",
    "irregular",
    {"organic": "green"},
    synonyms=("piece of broccoli",),
    unseen_synonyms=("broccoli floret",),
)
def broccoli(d: Draw) -> Model:
    size, (count, height) = d(13, 14.5), d.cycle((7, d(60, 66)), (5, d(68, 78)), (7, d(52, 56)))
    spread, floret = size + 5, ellipsoid(size, size, size, 8, 5)
    turns = [360 * (n + 0.5) / count for n in range(count)]
    florets = [floret.at(spread, 0, height + d(-2, 2)).turned("z", turn) for turn in turns]
    florets += [floret.at(0, y, height + d(11, 15)) for y in (-8, 8)]
    branch = lathe([(6, 0), (4.5, 34)], 5, caps=False).turned("y", 30).at(3, 0, height - 34)
    trunk = lathe([(d(10, 12), 0), (9.5, height - 30), (8, height - 20)], 8)
    branches = join([branch.turned("z", turn) for turn in turns])
    trunk, head, branches = toppled(trunk, join(florets), branches)
    buds = Look(d.tint((0.1, 0.38, 0.12)), 0.05).coat((0.3, 0.6, 0.2), noise(d.seed, 26, 14, 0.5))
    buds = buds.coat((0.02, 0.16, 0.05), noise(d.seed + 1, 26, 14, 0.55))
    looks = {buds: head, Look(d.tint((0.56, 0.78, 0.34))): trunk + branches}
    return Model(looks, [trunk, head, branches], size**2 * height / 190, (1, 0.45, 0.3))


@category("mushroom", "irregular", {"organic": "brown red white"}, held_out=True)
def mushroom(d: Draw) -> Model:
    radius, foot, height = d(26, 31), d(12, 14.5), d(46, 54)
    dome = radius * d.cycle(0.62, 0.85, 0.72)
    underside = [(0, 1), (0.9 * radius, -4), (radius, -1)]
    cap = lathe([*underside, *arc(radius, dome, 12, 90, 6)]).at(z=height)
    stem = lathe([(foot, 0), (foot + 1.5, 7), (foot - 2, 0.7 * height), (foot - 2, height)], 12)
    cap, skin = cap.printed(), Look(d.tint(d.color), 0.3)
    if d.color == "red":
        skin = skin.coat("white", *scattered(d, 4, 4, 0.065, 0.065))
    else:
        skin = skin.coat((0.66, 0.46, 0.28), noise(d.seed, 14, 14, 0.55), opacity=0.45)
    flesh = Look((0.95, 0.91, 0.8), 0.1).coat((0.55, 0.42, 0.28), fade(0.7, 1), opacity=0.7)
    parts = [stem, cap]
    # A coloured cap on its side would show less of itself than its pale stem does.
    parts = toppled(*parts) if d.color == "white" else parts
    return Model({flesh: parts[0], skin: parts[1]}, parts, radius**2 * dome / 450)


@category("onion", "sphere", {"organic": "purple brown"}, unseen_synonyms=("onion bulb",))
def onion(d: Draw) -> Model:
    radius, (squash, tilt) = d(27, 33), d.cycle((0.84, 70), (1.04, 85), (0.94, 76))
    top, tuft = radius * squash, d(16, 22)
    bulb = lathe([*arc(radius, top, -90, 54, 9), (0.25 * radius, 1.04 * top), (4, top + 8)])
    neck = lathe([(4.5, top + 5), (2.6, top + 13), (4.5, top + tuft)], 6)
    root = lathe([(0, -d(9, 14)), (1.4, 2)], 3)
    roots = join([root.turned("y", d(20, 55)).turned("z", 51 * n) for n in range(7)])
    # Upright, its neck would keep a shallow hand from reaching its widest part.
    bulb, *ends = (part.turned("y", tilt) for part in (bulb, neck, roots.at(z=-top)))
    ground = d.tint((0.5, 0.12, 0.44) if d.color == "purple" else (0.64, 0.35, 0.1))
    skin = Look(ground, 0.6).coat(rgb(ground, 1.45), noise(d.seed, 30, 2, 0.45), opacity=0.7)
    veins = grid(patch(0, 0, 0.16, 1), 14, 1)
    skin = skin.coat(rgb(ground, 0.5), veins, fade(0.15, 0), opacity=0.7)
    dry = Look(rgb(ground, 0.75), 0.1).coat((0.93, 0.85, 0.65), band(0, 0.3), fade(0.9, 1))
    return Model({skin: bulb, dry: join(ends)}, [bulb, *ends], radius**2 * top / 250)
