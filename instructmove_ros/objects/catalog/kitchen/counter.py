"""Small things that stand on a counter."""

import numpy as np

from instructmove_ros.objects.finishes import BARE_METAL, finish
from instructmove_ros.objects.mesh import arc, box, ellipsoid, lathe, rod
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
)

_PRESERVES = {"orange": "HONEY", "yellow": "CURD", "green": "PESTO", "brown": "COCOA"}


@category(
    "sponge",
    "cuboid disk ellipsoid",
    {"plastic": "yellow blue yellow pink orange green purple"},
    synonyms=("cleaning sponge",),
    unseen_synonyms=("washing sponge",),
)
def sponge(d: Draw) -> Model:
    length, width, height, pad = d(84, 110), d(54, 68), d(17, 27), d(6, 9)
    foam, scourer = box(length, width, height).at(z=pad).boxed(), box(length, width, pad)
    if d.shape == "disk":
        radius = d(31, 34.5)
        foam, scourer = rod(radius, pad, 0.75 * (pad + height), 24).boxed(), rod(radius, 0, pad, 24)
    elif d.shape == "ellipsoid":
        scourer, foam = ellipsoid(length / 2, width / 2, d(19, 23), 20, 11).boxed().split("z", 3)
    pores = Look(rgb(d.color, 1.12), 0).coat(rgb(d.color, 0.45), noise(d.seed, 32, 24, 0.68, 0.9))
    fibres = Look((0.06, 0.3, 0.15), 0).coat("black", noise(d.seed, 90, 20), opacity=0.5)
    return Model({pores: foam, fibres: scourer.boxed()}, [foam + scourer], d(15, 22))


@category(
    "salt shaker",
    "cylinder cuboid cone",
    {"ceramic": (*BRIGHT, "white", "black"), "metal": BARE_METAL, "wood": "brown"},
    held_out=True,
    synonyms=("salt cellar",),
    unseen_synonyms=("salt dispenser",),
)
def salt_shaker(d: Draw) -> Model:
    radius, height, dome = d(19, 24), d(52, 76), d.cycle(3, 9)
    cap, body = 0.75 * radius, rod(radius, 0, height, 20).banded().tiled(3)
    if d.shape == "cuboid":
        body = box(1.8 * radius, 1.8 * radius, height).boxed()
    elif d.shape == "cone":
        cap, height = 9, height + 14
        body = lathe(np.linspace((radius + 7, 0), (cap, height), 5), 20).banded().tiled(3)
    side, top = body.split("z", height - 0.01)
    lid = lathe([(cap, 0), (cap, 3), (0.7 * cap, 3 + 0.7 * dome), (0, 3 + dome)], 14).at(z=height)
    holes = [spot(0.5 + x, 0.5 + y, 0.07, 0.07) for x, y in (*arc(0.27, 0.27, 0, 300, 6), (0, 0))]
    plain = finish(d)
    looks = {
        plain.coat(ink(d.color), text("SALT", 0.1, 0.45, 0.9, 0.78)): side,
        plain: top.printed(),
        Look(rgb("silver", 1.3), 0.9).coat("black", *holes): lid.printed(),
    }
    return Model(looks, [body, lid], radius**2 * height / (420 if d.material == "wood" else 280))


@category(
    "jar",
    "cylinder",
    {"glass": "red orange purple green yellow brown pink"},
    resembles=("bottle", "can"),
    synonyms=("preserving jar",),
    unseen_synonyms=("canning jar",),
)
def jar(d: Draw) -> Model:
    radius = d(28, 34)
    tall, foot, mouth = d.cycle((1.6, 0.92, 0.84), (2.3, 0.92, 0.72), (1.9, 0.72, 0.76))
    height, neck = tall * radius, mouth * radius
    side = [(foot * radius, 0), (radius, (1.02 - foot) * height), (radius, height - 13)]
    body = lathe([*side, (neck - 2, height - 4), (neck - 2, height + 2)], 18).banded().tiled(3)
    lid = lathe([(neck, 2), (neck, 11), (neck - 1.5, 12)], 18).at(z=height)
    skirt, top = lid.split("z", height + 11)
    word = text(_PRESERVES.get(d.color, "JAM"), 0.2, 0.5, 0.8, 0.68)
    glass = Look(rgb(d.color, 0.9), 1)
    glass = glass.coat((0.8, 0.9, 0.9), band(0, 0.16), band(0.94, 1), opacity=0.7)
    glass = glass.coat("white", spot(0.5, 0.59, 0.38, 0.17)).coat("black", word)
    gingham = grid(patch(0.3, 0, 0.7, 1), 5, 1), grid(band(0.3, 0.7), 1, 5)
    looks = {
        glass: body,
        Look(d.tint(d.color), 0.5).coat("white", *gingham, opacity=0.4): top.printed(),
        metal(d.seed, d.pick("silver", "golden")): skirt,
    }
    return Model(looks, [body, lid], radius**2 * height / 300)
