"""Ornaments, toys and gadgets."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import box, ellipsoid, fuselage, join, lathe, rod, rounded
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
)


@category("remote control", "elongated", {"plastic": "black gray black white silver"})
def remote_control(d: Draw) -> Model:
    color = d.color
    length, width, height, taper = d(128, 185), d(38, 48), d(16, 22), d(0, 0.2)
    slab = box(width, length, height, d(6, 16), 3)
    body = slab.warped(lambda x, y, z: (x * (1 + taper * (y / length - 0.5)), y, z)).printed()
    keys, aspect = ink(color), width / length
    key = d.pick(patch(0.18, 0.2, 0.82, 0.8), spot(0.5, 0.5, 0.33, 0.33))
    pad, numbers = d.pick((0.28, 0.5), (0.68, 0.15))
    face = Look(d.tint(color), 0.4).coat("red", spot(0.3, 0.08, 0.11, 0.11 * aspect))
    face = face.coat(keys, grid(key, 3, 4, (0.15, numbers, 0.85, numbers + 0.33)))
    for radius, paint in ((0.33, keys), (0.17, color), (0.11, keys)):
        face = face.coat(paint, spot(0.5, pad, radius, radius * aspect))
    for index, paint in enumerate(("red", "green", "yellow", "blue")):
        face = face.coat(paint, patch(0.2 + 0.16 * index, 0.87, 0.32 + 0.16 * index, 0.91))
    top = body.between("z", height - 0.1)
    looks = {face: top, Look(face.color, 0.4): body.between("z", high=height - 0.1)}
    return Model(looks, [body], length * width / 65)


@category("candle", "cylinder", {"organic": ("white", *BRIGHT)})
def candle(d: Draw) -> Model:
    color = d.color
    radius, height, dish = d(18, 30), d(50, 100), d.cycle(True, False, True)
    side = [(radius, 0), (radius, height - 2), (radius - 3, height), (0.5 * radius, height - 3)]
    wax = lathe(side).banded()
    wick = rod(1.1, height - 3, height + 7, 4)
    flame = lathe([(0, 4), (4.5, 9), (3.8, 16), (0, 28)], 6).at(z=height)
    drips = noise(d.seed, 14, 1)
    look = Look(d.tint(color), 0.25).coat(
        rgb(color, 1.35), lambda u, v: (0.3 * drips(u, v) - v + 0.05) * 60
    )
    fire = Look((1, 0.92, 0.35), 0).coat((1, 0.45, 0.05), fade(0.6, 0.05))
    looks = {look: wax, Look("black"): wick, fire: flame}
    solids = [wax, wick + flame]
    if dish:
        saucer = lathe([(radius + 3, -3), (radius + 9, 4), (radius, 1)])
        looks[metal(d.seed, d.pick("golden", "silver"))] = saucer
        solids.append(saucer)
    return Model(looks, solids, radius**2 * height / 350)


@category("tennis ball", "sphere", {"fabric": "yellow green yellow orange yellow pink"})
def tennis_ball(d: Draw) -> Model:
    color = d.color
    radius, swing = d(31, 36), d(0.19, 0.24)
    ball = ellipsoid(radius, radius, radius, 18, 11).turned("x", d(0, 180)).turned("z", d(0, 180))

    def seam(u: Array, v: Array) -> Array:
        wave = np.sin(4 * np.pi * u)
        steepness = np.hypot(1, 6 * swing * np.cos(4 * np.pi * u))
        return (0.021 - np.abs(v - 0.5 - swing * 1.2 * np.tanh(1.5 * wave)) / steepness) * 150

    dye = d.tint({"yellow": (0.97, 0.94, 0.12), "green": (0.4, 0.82, 0.14)}.get(color, color))
    felt = Look(dye, 0).coat(rgb(dye, 0.8), noise(d.seed, 128, 64, 0.3), opacity=0.6)
    return Model({felt.coat("white", seam): ball}, [ball], d(54, 60))


@category("toy car", "irregular", {"plastic": (*BRIGHT, "white")}, held_out=True)
def toy_car(d: Draw) -> Model:
    color = d.color
    length, width, tyre, roof = d(85, 125), d(38, 50), d(10, 13), d(14, 19)
    sill, belt = 0.5 * tyre, 2 * tyre + 3
    shape = [(-0.5, 0.85, 0.85), (-0.45, 1, 1), (0.25, 1, 1), (0.45, 0.97, 0.88), (0.5, 0.8, 0.68)]
    stations = [(x * length, w * width, sill, h * belt) for x, w, h in shape]
    body = fuselage(stations, rounded(2, 2, 0.4, 1)).printed()
    back, front = d.cycle((-0.32, 0.22), (-0.44, 0.22), (-0.12, 0.26))
    glass = box((front - back) * length, width - 6, roof).boxed()
    cabin = glass.warped(lambda x, y, z: (x * (1 - 0.38 * z / roof), y * (1 - 0.16 * z / roof), z))
    cabin = cabin.at((front + back) / 2 * length, 0, belt)
    windows, lid = cabin.split("z", belt + roof - 0.1)
    wheel = rod(tyre, -3.5, 3.5, 10).printed().turned("x", 90)
    axles = [(x * length, y * (width - 2), tyre) for x in (-0.29, 0.29) for y in (-0.5, 0.5)]
    wheels = join([wheel.at(*axle) for axle in axles])
    coat = Look(d.tint(color), 0.8)
    lamps = coat.coat((1, 0.95, 0.6), *(spot(0.99, v, 0.04, 0.1) for v in (0.22, 0.78)))
    looks = {
        lamps.coat(ink(color), *d.pick((), (band(0.44, 0.56),))): body,
        coat: lid,
        coat.coat((0.1, 0.17, 0.25), patch(0.07, 0.1, 0.93, 0.92)): windows,
        Look("black", 0.1).coat("silver", spot(0.5, 0.5, 0.26, 0.26)): wheels,
    }
    solids = [body, cabin, *wheels.split("x", 0)]
    return Model(looks, solids, length * width / 55)
