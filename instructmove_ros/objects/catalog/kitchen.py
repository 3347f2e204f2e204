"""Tableware and cookware."""

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import Mesh, arc, box, lathe, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    PLAIN,
    Look,
    band,
    grid,
    ink,
    metal,
    noise,
    patch,
    rgb,
    spot,
    wood,
)
from instructmove_ros.objects.vessel import FLOOR, Wall, round_vessel, square_vessel


def _trim(d: Draw, color: str) -> str:
    return d.pick("blue", "red", "green") if color == "white" else "white"


def _pair(handle: Mesh) -> list[Mesh]:
    return [handle, handle.turned("z", 180)]


@category("mug", "cylinder", {"ceramic": BRIGHT + PLAIN}, resembles=("cup",))
def mug(d: Draw) -> Model:
    color = d.color
    radius, height, reach = d(33, 38), d(68, 95), d(22, 28)
    base = radius * d.pick(1, 1, 0.88)
    outside = [(base - 3, 0), (base, 4), (radius, height - 1), (radius - 2, height)]
    body = lathe([(0, 0), *outside], 18, caps=False).banded()
    inside = [(radius - 2, height), (radius - 4, height - 1), (base - 5, 6), (0, 6)]
    lining = lathe(inside, 18, caps=False)
    loop = sweep(arc(reach + 4, 0.3 * height, -90, 90, 9), 4, 6, depth=1.5)
    handle = loop.turned("x", 90).at(base - 1.5, 0, 0.52 * height)
    glaze = d.tint(color)
    dots = grid(spot(0.5, 0.5, 0.2, 0.2), 10, 3, (0, 0.1, 1, 0.9))
    pattern = d.pick((), (band(0.14, 0.24),), (dots,), (band(0.2, 0.26), band(0.7, 0.76)))
    looks = {
        Look(glaze, 0.7).coat(_trim(d, color), *pattern): body,
        Look(glaze, 0.7): handle,
        Look(d.pick(rgb(glaze, 0.8), rgb("white", 0.9)), 0.5): lining,
    }
    solids = [lathe([(base, 0), (radius, height)]), *handle.split("z", 0.4 * height, 0.64 * height)]
    return Model(looks, solids, radius * height / 12)


@category("cup", "cylinder", {"plastic": BRIGHT, "paper": (*BRIGHT, "white")}, resembles=("mug",))
def cup(d: Draw) -> Model:
    color, material = d.color, d.material
    radius, height = d(32, 38), d(70, 105)
    base = radius * d(0.66, 0.78)
    lip = [(radius - 1.5, height - 3), (radius, height - 2), (radius - 1.5, height)]
    body = lathe([(0, 0), (base, 0), *lip], 18, caps=False).banded()
    inside = [lip[-1], (radius - 3, height - 2), (base - 1.5, 4), (0, 4)]
    lining = lathe(inside, 18, caps=False)
    look = Look(d.tint(color), 0.6 if material == "plastic" else 0.05)
    if material == "paper":
        stripes = grid(patch(0, 0, 0.3, 1), 12, 1)
        look = look.coat(_trim(d, color), d.pick(stripes, band(0.35, 0.55))).coat(
            "white", band(0, 0.04)
        )
    else:
        look = look.coat(rgb(color, 0.65), grid(band(0, 0.25), 1, 3, (0, 0.15, 1, 0.45)))
    looks = {look: body, Look(rgb("white" if material == "paper" else color, 0.85)): lining}
    solids = [lathe([(base, 0), (radius, height)])]
    return Model(looks, solids, d(16, 22) if material == "paper" else d(30, 55))


@category("sponge", "cuboid", {"plastic": "yellow blue yellow pink orange green"})
def sponge(d: Draw) -> Model:
    color = d.color
    length, width, height, pad = d(82, 112), d(54, 70), d(22, 32), d(6, 8)
    corner = d.pick(4, 8, 16)
    foam, scourer = (
        box(length, width, height, corner, 2).at(z=pad),
        box(length, width, pad + 1, corner),
    )
    pores = Look(rgb(color, 1.12), 0).coat(rgb(color, 0.5), noise(d.seed, 44, 30, 0.68, 0.95))
    fibres = Look((0.06, 0.3, 0.15), 0).coat("black", noise(d.seed, 90, 20), opacity=0.5)
    looks = {pores: foam.boxed(), fibres: scourer.boxed()}
    return Model(looks, [foam + scourer], d(15, 22))


@category(
    "bowl",
    "hemisphere",
    {"ceramic": (*BRIGHT, "white", "black"), "plastic": BRIGHT, "wood": "brown", "metal": "silver"},
    preposition="in",
)
def bowl(d: Draw) -> Model:
    color, material = d.color, d.material
    rim = d(80, 98)
    vessel = round_vessel(rim, Wall(d(48, 70), rim * d(0.34, 0.46), belly=2.5))
    look = Look(d.tint(color), 0.7).coat(rgb(color, 0.8), band(0, 0.17))
    if material == "ceramic":
        look = look.coat(_trim(d, color), band(0.43, 0.5))
    look = {"wood": wood(d.seed), "metal": metal(d.seed)}.get(material, look)
    skin = vessel.skin.printed() if material == "wood" else vessel.skin
    grams = rim * (4.5 if material == "ceramic" else 2.2)
    return Model({look: skin}, vessel.hulls, grams, (), vessel.cavity)


@category("plate", "disk", {"ceramic": ("white", *BRIGHT, *PLAIN)}, preposition="on")
def plate(d: Draw) -> Model:
    color = d.color
    rim, flare = d(88, 106), d(22, 32)
    vessel = round_vessel(rim, Wall(d(17, 22), flare))
    edge = (rim - flare) / (rim + 5) / 2

    dots = grid(spot(0.5, 0.5, 0.2, 0.3), 16, 1, (0, edge + 0.04, 1, edge + 0.09))
    pattern = d.pick(dots, band(0.43, 0.46), band(edge + 0.05, edge + 0.07))
    look = Look(d.tint(color), 0.7).coat(rgb(color, 0.75), band(edge - 0.02, edge))
    look = look.coat(_trim(d, color), pattern)
    return Model({look: vessel.skin}, vessel.hulls, 4 * rim, (), vessel.cavity)


@category(
    "tray",
    "flat",
    {"plastic": BRIGHT + PLAIN, "wood": "brown", "metal": "silver"},
    preposition="on",
    resembles=("plate",),
)
def tray(d: Draw) -> Model:
    color, material = d.color, d.material
    length, width = d(200, 218), d(160, 178)
    flare, corner = (2, 0) if material == "wood" else (d(7, 12), d(7, 9))
    vessel = square_vessel(length, width, Wall(d(18, 26), flare), corner)
    look = Look(d.tint(color), 0.4)
    look = {"wood": wood(d.seed), "metal": metal(d.seed)}.get(material, look)
    floor, rim = vessel.skin.printed("y", "x").split("z", FLOOR + 0.1)
    # Under light from above, only a darker floor sets so low a rim apart.
    looks = {look.coat("black", band(0, 1), opacity=0.25): floor, look: rim}
    return Model(looks, vessel.hulls, d(200, 340), (), vessel.cavity)


@category(
    "pot",
    "cylinder",
    {"metal": "silver red black silver blue green orange"},
    preposition="in",
    held_out=True,
    resembles=("bowl",),
)
def pot(d: Draw) -> Model:
    color = d.color
    rim, height = d(78, 85), d(64, 79)
    vessel = round_vessel(rim, Wall(height, d(1, 6), 4.5), segments=10)
    grip = sweep(arc(d(16, 19), d(22, 30), -90, 90), 4, 6).at(rim + 1, 0, height - 10)
    look = metal(d.seed).coat("gray", band(0, 0.28), opacity=0.6)
    if color != "silver":
        look = Look(d.tint(color), 0.7).coat(rgb(color, 0.7), band(0, 0.27))
        look = look.coat("silver", band(0.47, 0.52))
    handles = _pair(grip)
    looks = {
        look: vessel.skin,
        Look("gray" if color == "black" else "black"): handles[0] + handles[1],
    }
    solids: list[Mesh | Array] = [*vessel.hulls, *_pair(grip.between("x", rim + 3))]
    return Model(looks, solids, d(450, 800), (), vessel.cavity)


@category(
    "baking dish",
    "cuboid",
    {"ceramic": (*BRIGHT, "white")},
    preposition="in",
    held_out=True,
    resembles=("tray",),
)
def baking_dish(d: Draw) -> Model:
    color = d.color
    length, width, height = d(180, 190), d(160, 170), d(40, 56)
    vessel = square_vessel(length, width, Wall(height, d(6, 10), 5.5), d(8, 9.5))
    handles = _pair(box(16, d(60, 95), 6, 6).at(length / 2 + 11, 0, height - 6.5))
    glaze = Look(d.tint(color), 0.8)
    looks = {
        glaze.coat(rgb(color, 0.75), band(0, 0.3)).coat(ink(color), band(0.47, 0.495)): vessel.skin,
        glaze: handles[0] + handles[1],
    }
    solids: list[Mesh | Array] = [*vessel.hulls, *handles]
    return Model(looks, solids, d(650, 950), (), vessel.cavity)
