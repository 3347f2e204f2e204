"""Hand tools."""

import numpy as np

from instructmove_ros.objects.mesh import fuselage, lathe, rod, rounded, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, band, grid, metal, patch, rgb, spot, wood


@category("hammer", "T-shape", {"wood": "brown", "metal": "red blue yellow black"})
def hammer(d: Draw) -> Model:
    color = d.color
    length, half, face = d(150, 172), d(34, 43), d(10, 11.5)
    along = np.array([0, 0.03, 0.3, 0.55, 0.8, 1]) * length
    girth = np.array([0.85, 1.15, 1.15, 0.9, 0.78, 0.78]) * face
    handle = sweep(np.column_stack([along, 0 * along]), girth, 8, depth=1 / 1.15)
    eye = fuselage(
        [(-12, 2 * face, -face, face), (12, 2 * face, -face, face)], rounded(2, 2, 0.4, 1)
    )
    poll = lathe([(0.7 * face, 12), (0.7 * face, half - 15), (face, half - 12), (face, half)], 10)
    peen = fuselage([(-half, 3, -face, face), (-12, 2 * face, -face, face)], rounded(2, 2, 0.4, 1))
    if d.cycle(True, True, False, True):
        claw = sweep(
            [(-10, 0), (-0.65 * half, 3), (-half, 12), (-half - 5, 20)], [9, 7, 4, 1], 6, depth=0.5
        )
        peen = claw.at(z=4.5) + claw.at(z=-4.5)
    head, peen = ((part.turned("z", 90).at(length - 5)) for part in (eye + poll.lying(), peen))
    grip = Look(d.tint(color), 0.4).coat("gray" if color == "black" else "black", band(0.64, 0.93))
    grip = wood(d.seed, (0.48, 0.24, 0.09)) if color == "brown" else grip
    looks = {grip: handle, metal(d.seed, "gray"): head + peen}
    return Model(looks, [handle, head, peen], d(190, 290), (1, 5, 5))


@category("screwdriver", "elongated", {"plastic": "red yellow blue green orange black"})
def screwdriver(d: Draw) -> Model:
    color = d.color
    grip, radius, reach, waist = d(76, 98), d(11, 15), d(48, 88), d(0.68, 0.85)
    side = [(0.5, 0), (0.9, 0.04), (1, 0.12), (1, 0.66), (waist, 0.78), (0.95, 0.9), (0.5, 1)]
    handle = lathe(np.array(side) * (radius, grip), 12).banded().lying()
    tip = d.pick((8, -0.5, 0.5), (1.5, -0.7, 0.7))
    blade = [(grip, 6, -3, 3), (grip + reach - 14, 6, -3, 3), (grip + reach - 9, 8.5, -2.4, 2.4)]
    shaft = fuselage([*blade, (grip + reach, *tip)], rounded(2, 2, 0.6, 1))
    trim = "yellow" if color == "black" else "black"
    flutes = grid(d.pick(patch(0, 0, 0.35, 1), spot(0.5, 0.5, 0.3, 0.5)), 6, 1, (0, 0.34, 1, 0.9))
    looks = {Look(d.tint(color), 0.6).coat(trim, flutes): handle, Look("silver", 0.9): shaft}
    grams = grip * radius**2 / 300 + reach / 4
    return Model(looks, [handle, shaft], grams, (1, 2))


@category("flashlight", "cylinder", {"metal": "black silver", "plastic": BRIGHT}, held_out=True)
def flashlight(d: Draw) -> Model:
    color = d.color
    length, radius, flare, bell = d(105, 160), d(12, 16), d(6, 10), d(32, 42)
    head, neck = radius + flare, length - bell
    barrel = lathe([(radius - 2, 0), (radius, 2), (radius, neck)], 12).banded()
    hood = lathe([(radius, neck), (head, length - 16), (head, length), (head - 2, length)], 12)
    lens = rod(head - 2.5, length - 1, length + 0.4, 12).printed()
    switch = lathe([(6, radius - 2), (5, radius + 2.5)], 8).scaled(1.5, 1, 1)
    switch = switch.turned("y", -90).at(z=neck - 14)
    # It lies on the tail of its barrel and the back of its hood.
    tilt = 90 - np.degrees(np.arctan(flare / (length - 18)))
    barrel, hood, lens, switch = (part.turned("y", tilt) for part in (barrel, hood, lens, switch))
    paint = Look(d.tint(color), 0.7)
    ribs = grid(band(0, 0.4), 1, 7, (0, 0.35, 1, 0.85))
    looks = {
        paint.coat("gray" if color == "black" else rgb(color, 0.35), ribs): barrel,
        paint.coat("silver" if color != "silver" else "black", band(0, 0.4)): hood,
        Look((0.85, 0.9, 0.95), 1).coat((1, 0.95, 0.5), spot(0.5, 0.5, 0.25, 0.25)): lens,
        Look("red" if color in ("black", "silver") else "black"): switch,
    }
    return Model(looks, [barrel, hood, switch], length * radius**2 / 190)
