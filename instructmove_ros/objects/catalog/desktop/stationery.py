"""Stationery and office electronics."""

import numpy as np

from instructmove_ros.objects.mesh import arc, box, fuselage, lathe, rounded
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    Look,
    band,
    grid,
    ink,
    metal,
    patch,
    spot,
    text,
)


@category(
    "stapler",
    "elongated",
    {"plastic": "black red blue gray green purple pink yellow"},
    held_out=True,
)
def stapler(d: Draw) -> Model:
    color = d.color
    length, width, height = d(95, 150), d(26, 34), d(44, 56)
    base = box(length, width, 8, 8, 1.5).at(length / 2)
    hinge = box(22, width - 4, 22, 3).at(13, 0, 7)
    top = [(0, 0.8, 20, 28), (0.05, 1, 19, 35), (0.5, 1, height / 2 + 4, 0.55 * height + 19)]
    top += [(0.88, 1, height - 15, height), (0.96, 0.75, height - 13, height - 4)]
    stations = [(x * length, w * width, low, high) for x, w, low, high in top]
    arm = fuselage(stations, rounded(2, 2, 0.6))
    rail = [(20, 0.6 * width, 15, 24), (0.92 * length, 0.6 * width, height - 24, height - 13)]
    magazine = fuselage(rail, rounded(2, 2, 0))
    anvil = box(22, 0.6 * width, 1, 3).at(length - 16, 0, 8)
    looks = {Look(d.tint(color), 0.6): base + arm, metal(d.seed): hinge + magazine + anvil}
    solids = [base + anvil, hinge, arm, magazine]
    return Model(looks, solids, length * width / 26)


@category("marker", "elongated", {"plastic": ("black", *BRIGHT)})
def marker(d: Draw) -> Model:
    color = d.color
    length, radius, cap = d(112, 140), d(7.8, 10), d(0.6, 0.68)
    seam, wide = cap * length, radius + 0.8
    barrel = lathe([(radius, 7), (radius, seam)], 12, caps=False).banded()
    plug = lathe([(radius - 2, 0), (radius, 7)], 12)
    lid = lathe([(wide, seam), (wide, length - 12), (d(0.6, 0.85) * radius, length)], 12)
    clip = box(3, 4, length - seam - 6).at(-wide - 1, 0, seam - 6)
    label = Look(d.tint(color), 0.5).coat(ink(color), band(0, 0.05), patch(0.39, 0.22, 0.61, 0.78))
    word = text(d.pick("MARKER", "BOLD", "BOARD"), 0.26, 0.42, 0.74, 0.58)
    label = label.coat(color, lambda u, v: np.rot90(word(u, v)))
    looks = {label: barrel.lying(), Look(label.color, 0.6): (plug + lid + clip).lying()}
    solids = [(barrel + plug + lid).lying(), clip.lying()]
    return Model(looks, solids, d(17, 28))


@category("computer mouse", "ellipsoid", {"plastic": "black white gray blue red pink green"})
def computer_mouse(d: Draw) -> Model:
    color = d.color
    length, width, height, waist = d(92, 120), d(54, 66), d(29, 39), d(0.9, 1)
    shape = [(0, 0.3, 0.25), (0.05, 0.62, 0.55), (0.17, 0.9, 0.85), (0.36, 1, 1)]
    shape += [(0.58, waist, 0.94), (0.8, waist - 0.04, 0.72), (0.95, 0.7, 0.48), (1, 0.4, 0.3)]
    dome = np.vstack([[(-0.9, -1), (0.9, -1)], arc(1, 1.2, 0, 180, 9) - (0, 0.2)])
    body = fuselage([(x * length, w * width, 0, h * height) for x, w, h in shape], dome).printed()
    wheel = lathe([(9, -3), (9, 3)], 10).turned("x", 90).at(0.78 * length, 0, 0.74 * height - 6.5)
    seam = "silver" if color == "black" else "black"
    shell = Look(d.tint(color), 0.6).coat(
        seam, patch(0.55, 0.487, 1, 0.513), patch(0.54, 0, 0.555, 1)
    )
    shell = shell.coat(seam, spot(0.78, 0.5, 0.12, 0.09))
    looks = {shell: body, Look("gray"): wheel}
    return Model(looks, [body], length * width / 70)


@category(
    "calculator",
    "flat",
    {"plastic": "black gray white blue pink green red"},
    held_out=True,
    resembles=("remote control",),
)
def calculator(d: Draw) -> Model:
    color = d.color
    length, width, height, rise = d(100, 128), d(62, 76), d(14.5, 17), d(0, 7)
    slab = box(width, length, height, d(4, 10), 1.5)
    body = slab.warped(lambda x, y, z: (x, y, z * (1 + rise / height * (y / length + 0.5))))
    key, rows = d.pick(patch(0.12, 0.14, 0.88, 0.86), spot(0.5, 0.5, 0.4, 0.4)), d.pick(4, 5)
    face = Look(d.tint(color)).coat("black", patch(0.08, 0.06, 0.92, 0.28))
    face = face.coat((0.66, 0.75, 0.62), patch(0.11, 0.08, 0.89, 0.26))
    face = face.coat("black", text(str(int(d(1000, 99999))), 0.3, 0.11, 0.85, 0.23))
    face = face.coat(ink(color), grid(key, 3, rows, (0.08, 0.34, 0.71, 0.95)))
    face = face.coat("orange", grid(key, 1, rows, (0.71, 0.34, 0.92, 0.95)))
    for index, digit in enumerate("789456123"):
        left, top = 0.15 + 0.21 * (index % 3), 0.95 - 0.61 / rows * (3.75 - index // 3)
        face = face.coat(color, text(digit, left, top, left + 0.07, top + 0.3 / rows))
    return Model({face: body.printed()}, [body], length * width / 85)
