"""Flat things that others are stood on."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.objects.finishes import finish, trim
from instructmove_ros.objects.mesh import Mesh, box, extrude, join, loft, ring, rounded
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, Look, Mask, band, grid, patch, rgb, weave


def _slab(outline: Array, top: float) -> Array:
    return np.vstack([ring(outline, 0), ring(outline, top)])


def _pierced(outline: Array, hole: Array, top: float) -> Mesh:
    levels = [(hole, 0), (outline, 0), (outline, top), (hole, top), (hole, 0)]
    return loft([ring(*level) for level in levels], caps=False)


def _frame(left: float, top: float, right: float, bottom: float, line: float) -> Mask:
    inner = patch(left + line, top + line, right - line, bottom - line)
    return lambda u, v: patch(left, top, right, bottom)(u, v) & ~inner(u, v)


def _score(d: Draw) -> Mask:
    """A mark that a knife left."""
    x, y, slope, half = d(0.35, 0.65), d(0.38, 0.8), d(-0.5, 0.5), d(0.08, 0.18)
    return lambda u, v: (1 - 130 * np.abs(v - y - slope * (u - x))) * (np.abs(u - x) < half)


@category(
    "cutting board",
    "flat",
    {"wood": "brown", "plastic": ("white", *BRIGHT)},
    preposition="on",
    resembles=("tray", "clipboard"),
    synonyms=("chopping board",),
    unseen_synonyms=("carving board",),
)
def cutting_board(d: Draw) -> Model:
    length, width, top = d(223, 229), d(164, 186), d(10, 18)
    # The last 36 mm are the handle's: a tab, a slot for the hand, or a hole to hang it by.
    tab, hole, aside = d.cycle((32, (17, 17), 0), (0, (20, d(75, 100)), 0), (0, (23, 23), 55))
    outline = rounded(length - tab, width, d(8, 15), 3) - (tab / 2, 0)
    eye = rounded(*hole, hole[0] / 2 - 0.5, 3) + np.array([length / 2 - 22, aside])
    board, solids = _pierced(outline, eye, top), [_slab(outline, top)]
    if tab:
        grip = rounded(56, d(44, 54), 18, 3) + np.array([length / 2 - 28, 0])
        board = extrude(outline, 0, top) + _pierced(grip, eye + np.array([3, 0]), top - 0.3)
        solids.append(_slab(grip, top - 0.3) * (1, 1, 0.9) + (0, 0, 1))
    look = finish(d).coat(rgb(d.color, 0.45), _frame(0.07, 0.2, 0.93, 0.95, 0.02), opacity=0.8)
    scores = rgb(d.color, 0.7 if d.color in ("white", "yellow") else 1.45)
    look = look.coat(scores, *(_score(d) for _ in range(7)), opacity=0.7)
    room = (length - 72, width - 14)
    grams = length * width * top / 1400
    cavity = Cavity(False, room, room, top, top)
    return Model({look: board.printed("y", "x")}, solids, grams, (), cavity)


@category(
    "placemat",
    "flat",
    {"fabric": (*BRIGHT, "gray", "black"), "wicker": "brown green brown red blue"},
    preposition="on",
    resembles=("mouse pad",),
    synonyms=("table mat",),
    unseen_synonyms=("dinner mat",),
)
def placemat(d: Draw) -> Model:
    length, width, top, fringe = d(216, 229), d(162, 180), d(5, 6), d(11, 16)
    mat = box(length - 2 * fringe, width, top).printed()
    rows = np.linspace(4 - width / 2, width / 2 - 4, d.pick(13, 16, 19))
    tassels = join([box(length, 4.5, 0.5).between("z", 0.4).at(0, y, 2) for y in rows])
    if d.material == "wicker":
        straw = (0.56, 0.31, 0.11) if d.color == "brown" else rgb(d.color)
        looks = {weave(d.seed, straw): mat.tiled(d.pick(3, 4, 5), 3), Look(straw, 0): tassels}
    else:
        gingham = grid(patch(0.3, 0, 0.7, 1), 9, 1), grid(band(0.3, 0.7), 1, 7)
        ends = [patch(u, 0, u + 0.025, 1) for u in (0.07, 0.13, 0.845, 0.905)]
        border = _frame(0.05, 0.06, 0.95, 0.94, 0.025), _frame(0.11, 0.13, 0.89, 0.87, 0.012)
        pattern, opacity = d.cycle((gingham, 0.3), (ends, 0.9), (border, 0.9))
        threads = grid(patch(0, 0, 0.5, 1), 32, 1), grid(band(0, 0.5), 1, 32)
        cloth = Look(d.tint(d.color), 0).coat(trim(d), *pattern, opacity=opacity)
        looks = {cloth.coat("black", *threads, opacity=0.13): mat, Look("white", 0): tassels}
    room = (length - 2 * fringe - 4, width - 4)
    solid = _slab(rounded(length, width, 0)[::3], top)
    return Model(looks, [solid], d(150, 180), (), Cavity(False, room, room, top, top))
