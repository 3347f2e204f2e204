"""Office electronics."""

import numpy as np

from instructmove_ros.objects.mesh import arc, box, fuselage, lathe, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, grid, ink, patch, spot, text


@category(
    "computer mouse",
    "ellipsoid",
    {"plastic": "black white gray blue red pink green purple yellow"},
    synonyms=("mouse",),
    unseen_synonyms=("pc mouse", "optical mouse"),
)
def computer_mouse(d: Draw) -> Model:
    length, width, height, waist = d(80, 108), d(50, 64), d(28, 38), d.cycle(1, 0.86, 0.93)
    shape = [(0, 0.3, 0.25), (0.05, 0.62, 0.55), (0.17, 0.9, 0.85), (0.36, 1, 1)]
    shape += [(0.58, waist, 0.94), (0.8, waist - 0.04, 0.72), (0.95, 0.7, 0.48), (1, 0.4, 0.3)]
    dome = np.vstack([[(-0.9, -1), (0.9, -1)], arc(1, 1.2, 0, 180, 9) - (0, 0.2)])
    body = fuselage([(x * length, w * width, 0, h * height) for x, w, h in shape], dome).printed()
    wheel = lathe([(9, -3), (9, 3)], 10).turned("x", 90).at(0.78 * length, 0, 0.74 * height - 6.5)
    seams = patch(0.55, 0.487, 1, 0.513), patch(0.54, 0, 0.555, 1), spot(0.78, 0.5, 0.12, 0.09)
    shell = Look(d.tint(d.color), 0.6).coat("silver" if d.color == "black" else "black", *seams)
    looks = {shell: body, Look("gray"): wheel}
    if d.cycle(True, False):
        return Model(looks, [body], length * width / 70)
    lead = sweep([(-2, 0), (8, 0), (15, 4), (18, 13), (16, 24)], 2, 6).at(length, 0, 4)
    return Model({**looks, Look("black"): lead}, [body, lead], length * width / 70)


@category(
    "calculator",
    "flat",
    {"plastic": "black gray white blue pink green red purple yellow"},
    held_out=True,
    resembles=("remote control", "phone"),
    synonyms=("pocket calculator",),
    unseen_synonyms=("electronic calculator",),
)
def calculator(d: Draw) -> Model:
    length, width, height, rise = d(88, 122), d(58, 69), d(14.5, 17), d.cycle(0, d(5, 10))
    slab = box(width, length, height, d.cycle(3, 7, 12), 1.5)
    body = slab.warped(lambda x, y, z: (x, y, z * (1 + rise / height * (y / length + 0.5))))
    key, rows = d.pick(patch(0.18, 0.2, 0.82, 0.8), spot(0.5, 0.5, 0.35, 0.35)), d.pick(4, 5)
    face = Look(d.tint(d.color)).coat("black", patch(0.08, 0.06, 0.92, 0.28))
    face = face.coat((0.66, 0.75, 0.62), patch(0.11, 0.08, 0.89, 0.26))
    face = face.coat("black", text(str(int(d(1000, 99999))), 0.3, 0.11, 0.85, 0.23))
    face = face.coat(ink(d.color), grid(key, 3, rows, (0.08, 0.34, 0.71, 0.95)))
    face = face.coat("orange", grid(key, 1, rows, (0.71, 0.34, 0.92, 0.95)))
    for index, digit in enumerate("789456123"):
        left, top = 0.15 + 0.21 * (index % 3), 0.95 - 0.61 / rows * (3.75 - index // 3)
        face = face.coat(d.color, text(digit, left, top, left + 0.07, top + 0.3 / rows))
    return Model({face: body.printed()}, [body], length * width / 85)


@category(
    "phone",
    "flat",
    {"plastic": ("black", "white", *BRIGHT)},
    resembles=("remote control",),
    synonyms=("cell phone", "mobile phone"),
    unseen_synonyms=("mobile", "cellular phone"),
)
def phone(d: Draw) -> Model:
    style, height, color = d.cycle("apps", "clock", "keys"), d(14.2, 16), d.tint(d.color)
    length, width = (d(96, 110), d(44, 50)) if style == "keys" else (d(116, 129), d(58, 66))
    body = box(width, length, height, d(8, 12), 2).printed()
    face = Look(color, 0.8)
    if style == "keys":
        face = face.coat(d.dark, patch(0.13, 0.11, 0.87, 0.43), patch(0.36, 0.05, 0.64, 0.07))
        face = face.coat((0.55, 0.8, 0.95), patch(0.18, 0.13, 0.82, 0.41))
        face = face.coat("black", text("12:30", 0.25, 0.21, 0.75, 0.33))
        face = face.coat("green", spot(0.24, 0.5, 0.11, 0.03))
        face = face.coat("red", spot(0.76, 0.5, 0.11, 0.03))
        keys = grid(spot(0.5, 0.5, 0.38, 0.3), 3, 4, (0.12, 0.57, 0.88, 0.95))
        face = face.coat(ink(d.color), keys, spot(0.5, 0.5, 0.1, 0.045))
        aerial = sweep([(0, 0), (0, 20)], [4.5, 3.5]).at(0.28 * width, length / 2 - 3, height / 2)
        return Model({face: body, Look("black"): aerial}, [body, aerial], d(80, 110))
    # The wallpaper matches the case, so that the screen does not hide the phone's colour.
    screen = patch(0.11, 0.06, 0.89, 0.94)
    face = face.coat(d.dark, patch(0.06, 0.035, 0.94, 0.965)).coat(color, screen)
    face = face.coat("white", lambda u, v: screen(u, v) * (u + v < 0.8), opacity=0.15)
    face = face.coat(d.dark, patch(0.34, 0.05, 0.66, 0.09))
    face = face.coat(ink(d.color), patch(0.35, 0.91, 0.65, 0.922))
    if style == "clock":
        time = text(f"{d(1, 10):.0f}:{d(10, 59):.0f}", 0.2, 0.17, 0.8, 0.33)
        face = face.coat(ink(d.color), time)
    for index in range(0 if style == "apps" else 9, 15):
        left, top = 0.18 + 0.235 * (index % 3), 0.15 + 0.155 * (index // 3)
        icon = d.pick(*(name for name in (*BRIGHT, "white") if name != d.color))
        face = face.coat(icon, patch(left, top, left + 0.16, top + 0.08))
    return Model({face: body}, [body], d(140, 190))
