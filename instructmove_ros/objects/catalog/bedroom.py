"""Storage and bedside things."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.mesh import arc, box, join, lathe, rod, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, Mask, metal, rgb, spot, weave
from instructmove_ros.objects.vessel import FLOOR, Wall, round_vessel, square_vessel


def _hand(turns: float, length: float, width: float) -> Mask:
    sin, cos = np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)

    def hand(u: Array, v: Array) -> Array:
        along, across = (u - 0.5) * sin - (v - 0.5) * cos, (u - 0.5) * cos + (v - 0.5) * sin
        return (along > -0.04) & (along < length) & (np.abs(across) < width)

    return hand


@category("alarm clock", "irregular", {"metal": (*BRIGHT, "black")}, held_out=True)
def alarm_clock(d: Draw) -> Model:
    color = d.color
    radius, half, bell, spread = d(31, 41), d(16, 21), d(15, 19), d(30, 36)
    case = lathe(
        [(radius - 2, -half), (radius, 2 - half), (radius, half - 2), (radius - 2, half)], 18
    )
    face = rod(radius - 5, half - 1, half + 0.3, 18).between("z", half + 0.2).printed()
    dome = lathe([(bell, radius + 1), (0.8 * bell, radius + 9), (0, radius + 14)], 10)
    bells = [dome.turned("y", side * spread) for side in (-1, 1)]
    leg = box(6, 2 * half - 2, 14).at(z=-radius - 11)
    legs = leg.turned("y", 32) + leg.turned("y", -32)
    loop = sweep(arc(0.6 * radius, 16, 0, 180, 6), 1.6, 4).at(0, radius * 0.85 + 11).turned("x", 90)
    marks = [spot(0.5 + x, 0.5 + y, 0.035, 0.035) for x, y in arc(0.41, 0.41, 0, 330, 12)]
    hands = _hand(d(0.6, 0.95), 0.24, 0.026), _hand(d(0.05, 0.4), 0.35, 0.018)
    # A dial on each side, so that it reads as a clock whichever way it is turned.
    face, case = face.turned("x", 90), case.turned("x", 90)
    looks = {
        Look(d.tint(color), 0.8): case,
        Look("white").coat("black", *marks, *hands): face + face.turned("z", 180),
        metal(d.seed, d.pick("silver", "golden")): join([*bells, legs, loop]),
    }
    solids = [case, legs, *bells, loop]
    return Model(looks, solids, radius**2 * half / 140, (1, 0.2, 1, 1, 0.2))


@category(
    "basket",
    "cylinder cuboid",
    {"wicker": "brown brown blue brown red green"},
    preposition="in",
    resembles=("bowl", "box"),
)
def basket(d: Draw) -> Model:
    color = d.color
    wall = Wall(d(52, 76), d(12, 22), 6)
    if d.shape == "cylinder":
        vessel = round_vessel(d(79, 88), wall, oval=d.pick(1, 1.1, 1.18))
    else:
        vessel = square_vessel(d(180, 210), d(162, 176), wall, 9)
    straw = d.pick((0.66, 0.38, 0.12), (0.52, 0.27, 0.1)) if color == "brown" else rgb(color)
    floor, sides = vessel.skin.split("z", FLOOR + 0.1)
    looks = {weave(d.seed, straw): sides.tiled(d.pick(6, 7, 8), 5) + floor.printed().tiled(3, 3)}
    return Model(looks, vessel.hulls, d(155, 230), (), vessel.cavity)
