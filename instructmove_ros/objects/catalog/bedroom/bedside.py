"""Storage and bedside things."""

import numpy as np

from instructmove_ros.objects.catalog.bedroom.faces import decal, dial, display, rings
from instructmove_ros.objects.containers import FLOOR, Wall, round_vessel, square_vessel
from instructmove_ros.objects.mesh import (
    arc,
    box,
    circle,
    ellipsoid,
    join,
    lathe,
    rod,
    rounded,
    sweep,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, grid, metal, noise, rgb, spot, weave


@category(
    "alarm clock",
    "disk cuboid",
    {"plastic": (*BRIGHT, "black")},
    held_out=True,
    resembles=("wristwatch",),
    synonyms=("clock",),
    unseen_synonyms=("bedside clock",),
)
def alarm_clock(d: Draw) -> Model:
    """A clock lying face up, since an upright dial is hidden from above at most yaws."""
    radius, height, paint = d(30, 34), d(22, 26), Look(d.tint(d.color), 0.7)
    if d.shape == "cuboid" and d.cycle(True, False):
        length, width = d(84, 100), d(48, 56)
        case = box(length, width, height + 10)
        snooze = box(0.5 * length, 5, 12).at(0, width / 2, 16)
        screen = decal(rounded(0.68 * length, 0.5 * width, 0), height + 10)
        looks = {paint: case, display(d): screen, Look("silver"): snooze}
        return Model(looks, [case, snooze], d(90, 130))
    case = rod(radius, 0, height, 20) if d.shape == "disk" else box(2 * radius, 2 * radius, height)
    reach, bell, spread = radius * (1 if d.shape == "disk" else 1.17), d(14, 15), d(26, 28)
    dome = lathe([(bell, 3), (0.8 * bell, 11), (0, 16)], 10).scaled(1, 0.7, 1).turned("x", -90)
    dome += box(4, 8, 4).at(z=-2)
    bells = [dome.at(0, reach, height - 10.5).turned("z", side * spread) for side in (-1, 1)]
    leg = box(5, 14, 6).at(0, -reach - 3, height / 2 - 3)
    legs = [leg.turned("z", side * 28) for side in (-1, 1)]
    face = decal(0.68 * radius * circle(20), height)
    looks = {paint: join([case, *bells]), dial(d): face, metal(d.seed): join(legs)}
    return Model(looks, [case, *bells, *legs], radius**2 * height / 240)


@category(
    "basket",
    "cylinder cuboid",
    {"wicker": "brown brown blue red green purple"},
    preposition="in",
    synonyms=("storage basket",),
)
def basket(d: Draw) -> Model:
    wall = Wall(d(52, 76), d(12, 22), 6)
    if d.shape == "cylinder":
        vessel = round_vessel(d(79, 88), wall, oval=d.pick(1, 1.1, 1.18))
    else:
        vessel = square_vessel(d(180, 210), d(162, 176), wall, 9)
    straw = d.pick((0.66, 0.38, 0.12), (0.52, 0.27, 0.1)) if d.color == "brown" else rgb(d.color)
    floor, sides = vessel.skin.split("z", FLOOR + 0.1)
    looks = {weave(d.seed, straw): sides.tiled(d.pick(6, 7, 8), 5) + floor.printed().tiled(3, 3)}
    return Model(looks, vessel.hulls, d(155, 230), (), vessel.cavity)


@category(
    "speaker",
    "cylinder cuboid sphere",
    {"plastic": (*BRIGHT, "black", "gray")},
    held_out=True,
    synonyms=("loudspeaker",),
    unseen_synonyms=("portable speaker",),
)
def speaker(d: Draw) -> Model:
    radius, height, color = d(29, 33), d(58, 88), d.tint(d.color)
    if d.shape == "cuboid":
        height, length, second = d(36, 48), d(100, 122), d.cycle(0.68, 0.42)
        body = box(length, 1.8 * radius, height).boxed()
        cones = [(-0.22 * length, 0.68 * radius), (0.24 * length, second * radius)]
    elif d.shape == "cylinder":
        body, cones = rod(radius, 0, height, 18).banded().tiled(3), [(0, 0.76 * radius)]
    else:
        profile = arc(radius, radius, -62, 50, 9)
        body, cones = lathe(profile, 18).banded().tiled(3), [(0, 0.62 * radius)]
        height = profile[-1, 1]
    sides, top = body.split("z", height - 0.01)
    holes = grid(spot(0.5, 0.5, 0.27, 0.27), 10, 7, (0, 0.18, 1, 0.85))
    grille = Look(color, 0.3).coat("gray" if d.color == "black" else rgb(color, 0.2), holes)
    steps = (0.9, "black"), (0.72, rgb("gray", 0.7)), (0.6, "black"), (0.28, "silver")
    drivers = join([decal(size * circle(18), height).at(x) for x, size in cones])
    looks = {grille: sides, Look(color, 0.3): top, rings(*steps, ground="silver"): drivers}
    return Model(looks, [body], np.ptp(body.points, axis=0).prod() / 1700)


@category(
    "gift box",
    "cuboid cylinder",
    {"paper": (*BRIGHT, "white", "black")},
    resembles=("box",),
    synonyms=("present", "gift"),
    unseen_synonyms=("wrapped present",),
)
def gift_box(d: Draw) -> Model:
    width, height, color = d(52, 64), d(36, 58), d.tint(d.color)
    if d.shape == "cuboid":
        length = width * d.cycle(1.2, 1.45, 1.7)
        height *= 0.8
        body = box(length, width, height)
    else:
        length, body = width, rod(width / 2, 0, height, 20)
    bands = box(length + 0.8, 7, height + 0.4) + box(7, width + 0.8, height + 0.4)
    loop = sweep([(1, 0), (13, 6), (19, 4), (19, -4), (13, -6), (1, -1)], 2, 4, depth=1.6)
    turns = d.cycle((40, 220), (45, 135, 225, 315))
    loops = [loop.turned("y", -20).turned("z", turn) for turn in turns]
    bow = join([ellipsoid(4.5, 4.5, 4, 6, 3), *loops]).at(z=height + 3)
    ribbon = "red" if d.color in ("white", "yellow") else d.pick("white", "yellow")
    dots = d.pick((), (grid(spot(0.5, 0.5, 0.17, 0.17), 6, 4),))
    paper = Look(color, 0.3).coat(rgb(color, 1.5), *dots)
    looks = {paper: body.boxed(), Look(rgb(ribbon, 0.85), 0.6): bands, Look(ribbon, 0.8): bow}
    return Model(looks, [body, bow], d(45, 100), (1, 0.1))


@category(
    "teddy bear",
    "irregular",
    {"fabric": "brown white pink brown blue gray purple"},
    synonyms=("teddy", "stuffed bear"),
    unseen_synonyms=("cuddly bear",),
)
def teddy_bear(d: Draw) -> Model:
    """A bear on its back, with its head towards +x."""
    skull, belly, reach, kick = d(20, 23), d(20, 24), d.cycle(72, 90, 60), d(146, 160)
    body = ellipsoid(31, belly, 18, 10, 6).at(-10, 0, 18)
    ears = [ellipsoid(9, 9, 5, 8, 3).at(35 + 0.7 * skull, s * 0.85 * skull, 20) for s in (-1, 1)]
    head = join([ellipsoid(skull - 1, skull + 1, 19, 10, 6).at(35, 0, 19), *ears])
    limb = ellipsoid(9.5, 9.5, 20, 7, 5).lying().at(17, 0, 9.5)
    arms = join([limb.turned("z", s * reach).at(8, s * 11, 4) for s in (-1, 1)])
    legs = [limb.scaled(1, 1.15, 1.15).turned("z", s * kick).at(-29, s * 8) for s in (-1, 1)]
    muzzle = ellipsoid(8.5, 10, 6, 8, 4).at(29, 0, 35)
    tummy = ellipsoid(16, 0.55 * belly, 6, 8, 4).at(-12, 0, 31)
    beads = [(41, -8, 35.5), (41, 8, 35.5), (31, 0, 40.5)]
    face = join([ellipsoid(3, 3.2, 2.5, 6, 2).at(*bead) for bead in beads])
    dye = rgb(d.color, d(1, 1.1))
    fur = Look(dye, 0).coat(rgb(dye, 0.7), noise(d.seed, 48, 32, 0.3), opacity=0.6)
    pale = Look("beige" if d.color in ("brown", "white") else rgb(dye, 1.6), 0)
    looks = {fur: join([body, head, arms, *legs]), pale: muzzle + tummy, Look("black", 0.8): face}
    return Model(looks, [body + tummy, head + muzzle + face, arms, *legs], d(30, 45))
