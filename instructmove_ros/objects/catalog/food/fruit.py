"""Fruit."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.catalog.food._parts import (
    LEAF,
    STALK,
    blade,
    calyx,
    leaf,
    staggered,
    stalk,
)
from instructmove_ros.objects.mesh import Mesh, arc, ellipsoid, extrude, join, lathe, rod, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import Look, Mask, fade, grid, noise, patch, rgb, spot


@category("apple", "sphere", {"organic": "red green red yellow"}, unseen_synonyms=("eating apple",))
def apple(d: Draw) -> Model:
    radius = d(29, 34.5)
    hip, height = d.cycle((0.84, 1.85 * radius), (0.7, 2.05 * radius), (0.88, 1.68 * radius))
    side = [(0, 0.05), (0.42, 0), (hip, 0.14), (hip / 3 + 0.68, 0.38), (1, 0.6), (0.92, 0.81)]
    body = lathe(np.array([*side, (0.7, 0.96), (0.38, 1), (0, 0.89)]) * (radius, height))
    ground, streak = {
        "red": ((0.74, 0.05, 0.05), (0.95, 0.45, 0.15)),
        "green": ((0.40, 0.68, 0.10), (0.68, 0.82, 0.25)),
        "yellow": ((0.94, 0.84, 0.18), (0.92, 0.55, 0.12)),
    }[d.color]
    skin = Look(d.tint(ground), 0.5).coat(streak, noise(d.seed, 44, 5, 0.45), opacity=d(0.25, 0.45))
    skin = skin.coat((0.45, 0.45, 0.1), fade(0.13, 0))
    looks = {skin: body, STALK: stalk(d, 0.88 * height, d(19, 24))}
    if d.pick(True, True, True, False):
        looks[LEAF] = leaf(d, height + 1)
    return Model(looks, list(looks.values()), radius**2 * height / 480)


@category("banana", "elongated", {"organic": "yellow yellow yellow green"})
def banana(d: Draw) -> Model:
    length, bend = d.cycle((d(165, 185), d(44, 54)), (d(160, 180), d(30, 38)), (d(118, 132), 46))
    radius, reach = d(15, 18), length / np.radians(2 * bend)
    along = np.array([0, 0.03, 0.11, 0.22, 0.35, 0.5, 0.63, 0.74, 0.83, 0.89, 1])
    girth = np.array([0.2, 0.36, 0.74, 0.94, 1, 1, 1, 0.92, 0.66, 0.3, 0.28])
    angles = np.radians(bend * (2 * along - 1))
    path = reach * np.column_stack([np.sin(angles), np.cos(angles)])
    body = sweep(path, radius * girth, 8)
    ground = (0.98, 0.83, 0.12) if d.color == "yellow" else (0.50, 0.72, 0.14)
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
    radius, squash = d(28, 34.5), d(0.86, 1.02)
    body, top = ellipsoid(radius, radius, radius * squash, 18, 10), radius * squash
    peel = Look(d.tint((1, 0.5, 0.03)), 0.35)
    peel = peel.coat((0.82, 0.3, 0), noise(d.seed, 110, 60, 0.45), opacity=0.6)
    greens = [calyx(5, 6, 1).at(z=top), *(leaf(d, top) for _ in range(d.cycle(1, 0, 2)))]
    return Model({peel: body, LEAF: join(greens)}, [body, *greens], radius**3 * squash / 260)


@category("lemon", "ellipsoid", {"organic": "yellow"}, held_out=True)
def lemon(d: Draw) -> Model:
    radius, tip = d(23, 29), d(0.14, 0.2)
    half = radius * d.cycle(1.4, 1.55, 1.7)
    side = [(0, -0.98), (0.2, -0.94), (0.36, -0.82), (0.7, -0.62), (0.93, -0.32), (1, 0)]
    side += [(0.93, 0.3), (0.7, 0.6), (0.34, 0.81), (tip, 0.96), (0, 1.02)]
    peel = Look(d.tint((1, 0.9, 0.1)), 0.4)
    peel = peel.coat((0.82, 0.66, 0), noise(d.seed, 90, 64, 0.5), opacity=0.6)
    peel = peel.coat((0.45, 0.55, 0.1), fade(d(0.85, 0.95), 1))
    looks = {peel: lathe(np.array(side) * (radius, half), 14).lying()}
    if d.cycle(False, True):
        looks[LEAF] = blade(d(26, 32), 16).turned("y", 65).turned("z", d(95, 125)).at(-0.95 * half)
    return Model(looks, list(looks.values()), radius**2 * half / 280, (1, 0.1)[: len(looks)])


@category("pear", "irregular", {"organic": "green yellow green brown"})
def pear(d: Draw) -> Model:
    radius, lean = d(27, 33), d(0, 7)
    height, neck = d.cycle((3.1 * radius, 0.5), (3.5 * radius, 0.42), (2.8 * radius, 0.46))
    side = [(0.4, 0), (0.82, 0.09), (1, 0.26), (0.94, 0.43), (neck + 0.22, 0.58)]
    side += [(neck + 0.04, 0.7), (neck - 0.04, 0.86), (neck - 0.2, 0.97), (0, 1)]
    upright = lathe(np.array(side) * (radius, height), 14)
    body = upright.warped(lambda x, y, z: (x, y + lean * (z / height) ** 2, z))
    ground = {"green": (0.52, 0.7, 0.16), "yellow": (1, 0.88, 0.18), "brown": (0.52, 0.33, 0.11)}
    skin = Look(d.tint(ground[d.color]))
    skin = skin.coat((0.75, 0.45, 0.12), noise(d.seed, 4, 3, 0.5), opacity=0.25)
    skin = skin.coat("brown", noise(d.seed, 80, 64, 0.75), opacity=0.7)
    stem = stalk(d, height - 2, d(14, 20)).at(y=lean)
    solids = [*body.split("z", 0.7 * height), stem]
    return Model({skin: body, STALK: stem}, solids, radius**2 * height / 520)


@category("peach", "sphere", {"organic": "pink orange"}, resembles=("apple", "orange"))
def peach(d: Draw) -> Model:
    radius, (squash, beak) = d(29, 34), d.cycle((0.96, 6), (0.88, 0), (1, 3))

    def cleft(x: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
        share = 1 - 0.17 * np.exp(-np.abs(y) / 4) * (z > -0.6 * radius)
        rise = beak * np.clip(z / radius, 0, 1) ** 2 * (x > 0) * x / radius
        return x * share, y, z * share + rise

    # Lying, the sphere has a meridian along its top for the cleft to follow.
    body = ellipsoid(radius * squash, radius, radius, 20, 11).lying().warped(cleft).printed()
    ground = (1, 0.56, 0.56) if d.color == "pink" else (1, 0.58, 0.22)
    skin = Look(d.tint(ground), 0.05).coat((1, 0.8, 0.45), fade(0.6, 1.1))
    skin = skin.coat((0.9, 0.22, 0.25), lambda u, v: 0.8 - 2.4 * np.hypot(u - 0.4, v - 0.3))
    skin = skin.coat((0.62, 0.12, 0.12), lambda u, v: 0.9 - 28 * np.abs(v - 0.5))
    blades = [blade(d(26, 31), 13).turned("y", 62).turned("z", a + d(-15, 15)) for a in (85, 275)]
    leaves = join(blades).at(-0.42 * radius, 0, 0.8 * radius * squash)
    return Model({skin: body, LEAF: leaves}, [body, leaves], radius**3 * squash / 250, (1, 0.05))


@category("strawberry", "irregular", {"organic": "red"})
def strawberry(d: Draw) -> Model:
    radius = d(19, 23)
    length, wide = d.cycle((2.5 * radius, 1), (2.25 * radius, 1.12), (2.8 * radius, 0.96))
    side = [(0, 0), (0.24, 0.05), (0.58, 0.26), (0.9, 0.54), (1, 0.74), (0.88, 0.91), (0.5, 1)]
    berry = lathe(np.array(side) * (radius, length), 14).scaled(1, wide, 1).banded()
    sepals = [blade(d(17, 21), 10).turned("y", d(45, 70)).turned("z", 51 * n) for n in range(7)]
    crown = (join(sepals) + rod(1.8, 0, 15, 5)).at(z=length - 1)
    body, crown = (part.turned("y", 78) for part in (berry, crown))
    skin = Look(d.tint((0.88, 0.06, 0.1)), 0.6)
    skin = skin.coat((1, 0.88, 0.45), staggered(spot(0.5, 0.5, 0.13, 0.22), 11, 7))
    return Model({skin: body, LEAF: crown}, [body, crown], radius**2 * length / 560, (1, 0.05))


@category(
    "watermelon slice",
    "irregular",
    {"organic": "red"},
    held_out=True,
    synonyms=("watermelon", "slice of watermelon"),
    unseen_synonyms=("melon slice", "piece of watermelon"),
)
def watermelon_slice(d: Draw) -> Model:
    # A half moon, a shallower cut from a larger melon, and a wedge with its point bitten off.
    radius, half, cut = d.cycle((d(52, 62), 90, 0), (d(72, 82), 72, 0.31), (d(76, 84), 36, 0.2))
    corner = radius * cut * np.tan(np.radians(half)) if cut else radius
    edge = [(radius * cut, corner), (radius * cut, -corner)] if half < 45 else []
    outline, thickness = np.array([*arc(radius, radius, -half, half, 13), *edge]), d(18, 25)
    low, size = outline.min(axis=0), np.ptp(outline, axis=0)

    def beyond(inset: float) -> Mask:
        def mask(u: Array, v: Array) -> Array:
            return np.hypot(low[0] + u * size[0], (v - 0.5) * size[1]) - radius + inset

        return mask

    flesh = Look(d.tint((0.93, 0.13, 0.17)), 0.4).coat((0.9, 0.95, 0.72), beyond(9))
    flesh = flesh.coat((0.1, 0.45, 0.13), beyond(5.5))
    for reach, count in ((radius - 18, 3 + half // 30), (radius - 32, 2 + half // 45)):
        seeds = (arc(reach, reach, -0.68 * half, 0.68 * half, count) - low) / size
        flesh = flesh.coat("black", *(spot(u, v, 3.2 / size[0], 2.2 / size[1]) for u, v in seeds))
    body = extrude(outline, 0, thickness).printed()
    # At the texture's very edge, the cut face would take on the rind from the opposite edge.
    body = Mesh(body.corners, 0.01 + 0.98 * body.uv)
    return Model({flesh: body}, [body], size.prod() * thickness / 1400)


@category(
    "grapes",
    "irregular",
    {"organic": "purple green purple"},
    synonyms=("bunch of grapes",),
    unseen_synonyms=("grape cluster",),
)
def grapes(d: Draw) -> Model:
    layers = d.cycle(((3, 4, 3, 2, 1), (2, 3, 2)), ((2, 3, 2, 3, 2, 1), (1, 2, 1, 2, 1)))
    radius = d(8.6, 9.4) if 4 in layers[0] else d(9.6, 11)
    step, berry = 1.8 * radius, ellipsoid(radius, radius, radius, 6, 4).banded()
    berries = [
        berry.at(step * (0.95 * row + 0.4 * level) + d(-1, 1), step * (n - (count - 1) / 2)).at(
            y=d(-1, 1), z=level * (1.35 * radius + d(-1, 2))
        )
        for level, rows in enumerate(layers)
        for row, count in enumerate(rows)
        for n in range(count)
    ]
    ground = d.tint((0.44, 0.15, 0.58) if d.color == "purple" else (0.55, 0.78, 0.2))
    skin = Look(ground, 0.6).coat(rgb(ground, 0.3), fade(0.15, 0.75))
    skin = skin.coat(rgb(ground, 1.5), fade(0.13, 0), opacity=0.8)
    stem = stalk(d, 0, d(26, 32), 2.4).turned("y", -75).at(z=0.4 * radius)
    shoot = blade(d(26, 32), 22).turned("y", 80).turned("z", d(115, 140)).at(-radius, 0, radius)
    bunch = join(berries)
    looks = {skin: bunch, STALK: stem, LEAF: shoot}
    return Model(looks, [bunch, stem, shoot], radius**3 / 9, (1, 0.2, 0.05))
