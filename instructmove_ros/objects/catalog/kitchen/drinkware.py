"""Things to drink from and pour from."""

import numpy as np

from instructmove_ros.objects.finishes import BARE_METAL, finish, trim
from instructmove_ros.objects.mesh import Mesh, arc, lathe, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, band, grid, patch, rgb, spot

_DOTS = grid(spot(0.5, 0.5, 0.2, 0.2), 10, 3, (0, 0.1, 1, 0.9))


def _hollow(outside: list[tuple[float, float]], wall: float) -> tuple[Mesh, Mesh]:
    """The outside of an open vessel with its rim, and its lining."""
    (base, _), (radius, height) = outside[0], outside[-1]
    lip = (radius - wall, height)
    body = lathe([(0, 0), *outside, lip], 18, caps=False).banded()
    return body, lathe([lip, (base - wall, 6), (0, 6)], 18, caps=False)


@category(
    "mug",
    "cylinder",
    {"ceramic": "red blue green yellow", "metal": BARE_METAL, "wood": "brown"},
    resembles=("cup",),
    synonyms=("coffee mug",),
    unseen_synonyms=("tea mug",),
)
def mug(d: Draw) -> Model:
    radius, height, reach = d(30, 34.5), d(62, 92), d(24, 30)
    foot, top = d.cycle((1, 1), (0.86, 1), (1, 1), (1, 0.88))
    base, rim = foot * radius, top * radius
    body, lining = _hollow([(base - 2, 0), (base, 4), (rim, height - 1), (rim - 1, height)], 3)
    square = [(0, -1), (0.75, -1), (1, -0.7), (1, 0), (1, 0.7), (0.75, 1), (0, 1)]
    ear = [(0, -1), (0.4, -0.7), (0.8, -0.2), (1, 0.4), (0.85, 0.9), (0.45, 1.05), (0, 0.8)]
    path = np.array(d.pick(arc(1, 1, -90, 90, 9).tolist(), square, ear)) * (reach + 3, 0.3 * height)
    loop = sweep(path, 4, 6, depth=1.5)
    handle = loop.turned("x", 90).at(min(base, rim) - 1, 0, 0.56 * height)
    pattern = d.pick((), (band(0.14, 0.24),), (_DOTS,), (band(0.2, 0.26), band(0.7, 0.76)))
    plain = finish(d)
    looks = {
        plain.coat(trim(d), *(pattern if d.material == "ceramic" else ())): body,
        plain.coat("black", band(0, 1), opacity=0.1): lining,
        plain: handle,
    }
    solids = [lathe([(base, 0), (rim, height)]), *handle.split("z", 0.44 * height, 0.68 * height)]
    return Model(looks, solids, radius * height / (12 if d.material == "ceramic" else 22))


@category(
    "cup",
    "cylinder",
    {"plastic": BRIGHT, "paper": (*BRIGHT, "white"), "metal": BARE_METAL, "wood": "brown"},
    resembles=("mug", "pen holder"),
    synonyms=("tumbler",),
    unseen_synonyms=("beaker",),
)
def cup(d: Draw) -> Model:
    radius, height = d(29, 34.5), d(66, 102)
    base, wall = radius * d(0.72, 0.82), radius - 1.5
    step = (base + wall) / 2
    stepped = [(step - 1.5, 0.55 * height), (step + 1.5, 0.57 * height)]
    side = d.cycle([], stepped, [(wall - 1, 0.35 * height)])
    outside = [(base, 0), *side, (wall, height - 4), (radius, height - 3), (radius, height)]
    body, lining = _hollow(outside, 3)
    plain = finish(d)
    look = plain.coat(rgb(d.color, 0.6), grid(band(0, 0.25), 1, 2, (0, 0.15, 1, 0.35)), opacity=0.7)
    if d.material == "paper":
        stripes = grid(patch(0, 0, 0.2, 1), 10, 1)
        look = plain.coat(trim(d), d.pick(stripes, _DOTS)).coat("white", band(0, 0.04))
        look = look.coat("white", band(0.97, 1))
    looks = {look: body, plain.coat("black", band(0, 1), opacity=0.1): lining}
    grams = {"paper": d(16, 22), "plastic": d(30, 55)}.get(d.material, d(60, 95))
    return Model(looks, [body], grams)


@category(
    "teapot",
    "irregular",
    {"ceramic": (*BRIGHT, "white", "black")},
    resembles=("pot",),
    unseen_synonyms=("pot of tea",),
)
def teapot(d: Draw) -> Model:
    radius = d(31, 34.5)
    tall, widths = d.cycle(
        (1.7, (0.6, 0.9, 1, 0.9, 0.6)),
        (1.35, (0.75, 0.98, 1, 0.92, 0.62)),
        (2.1, (0.85, 1, 0.95, 0.78, 0.58)),
    )
    height = tall * radius * d(0.95, 1.05)
    profile = np.column_stack([widths, (0, 0.2, 0.5, 0.8, 1)]) * (radius, height)
    body = lathe(profile, 16).banded()
    lid = lathe([(0.54 * radius, 0), (0.4 * radius, 5), (3, 8)], 12).at(z=height)
    knob = lathe([(3, 7), (6.5, 12), (4, 17)], 8).at(z=height)
    reach = d(27, 32)
    bends = np.array([(-0.2, 0.3), (0.3, 0.38), (0.55, 0.62), (0.72, 0.88), (1, 1)])
    spout = sweep(bends * (reach, height), (11, 9, 6.5, 5, 4)).turned("x", 90).at(radius - 2)
    loop = sweep(arc(d(20, 23), 0.32 * height, 60, 300, 9), 3.5, 6, depth=1.3)
    handle = loop.turned("x", 90).at(-radius - 2, 0, 0.56 * height)
    glaze, accent = finish(d), trim(d)
    look = glaze.coat(accent, band(0, 0.04), *d.pick((), (_DOTS,), (band(0.35, 0.43),)))
    looks = {look: body, glaze: lid + spout + handle, glaze.coat(accent, band(0, 1)): knob}
    solids = [body, lid + knob, spout, handle]
    return Model(looks, solids, radius * height / 11, (1, 0.6, 0.6, 0.3))
