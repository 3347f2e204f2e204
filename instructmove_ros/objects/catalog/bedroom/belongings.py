"""Things that are worn or carried."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.catalog.bedroom.faces import decal, dial, display, rings
from instructmove_ros.objects.mesh import (
    Mesh,
    box,
    circle,
    extrude,
    fuselage,
    join,
    lathe,
    rounded,
    sweep,
)
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import (
    BRIGHT,
    PLAIN,
    Look,
    grid,
    ink,
    metal,
    noise,
    patch,
    rgb,
    spot,
    text,
)


def _stitches(u: Array, v: Array) -> Array:
    inset = np.minimum(1.4 * np.minimum(u, 1 - u), np.minimum(v, 1 - v))
    return (np.abs(inset - 0.08) < 0.012) & (np.sin(40 * np.pi * (u + 0.7 * v)) > -0.3)


@category(
    "wallet",
    "cuboid",
    {"leather": "brown black red blue green", "fabric": (*BRIGHT, "gray")},
    unseen_synonyms=("billfold",),
)
def wallet(d: Draw) -> Model:
    length, width, height, color = d(84, 98), d(60, 68), d(16, 21), d.tint(d.color)
    body = box(length, width, height, 4, 2).boxed()
    if d.material == "leather":
        grain = Look(color, 0.5).coat(rgb(color, 0.7), noise(d.seed, 9, 7, 0.3), opacity=0.5)
        cover = grain.coat("beige", _stitches)
    else:
        threads = grid(patch(0, 0, 0.4, 1), 21, 1), grid(patch(0, 0, 1, 0.4), 1, 16)
        cover = Look(color, 0).coat(rgb(color, 0.5), *threads, opacity=0.35)
    wide, long = d.cycle((22, 32), (30, 26), (0.6 * length, 28))
    tab = box(wide, long, 1.5, 8).printed().at(0, (long - width) / 2, height)
    snap = spot(0.5, 0.36, 5 / wide, 5 / long)
    clasp = Look(rgb(color, 1.15 if d.color == "black" else 0.65)).coat("golden", snap)
    note = box(46, 42, 1).printed().turned("z", d(6, 14)).at(length / 2 - 6, 3, height - 6)
    money = Look((0.75, 0.87, 0.7), 0).coat((0.2, 0.5, 0.28), patch(0, 0.14, 0.88, 0.86))
    money = money.coat("white", text("$", 0.58, 0.26, 0.84, 0.74))
    card = box(40, 36, 1, 3).printed().turned("z", d(4, 12)).at(12 - length / 2, 0, height - 6)
    bank = Look("white").coat("black", patch(0, 0.66, 1, 0.86))
    looks = {cover: body, clasp: tab, money: note, bank: card}
    return Model(looks, [body, note, card], d(55, 90))


def _mirrored(mesh: Mesh) -> Mesh:
    return Mesh(mesh.corners[:, ::-1] * (-1, 1, 1), mesh.uv[:, ::-1])


@category(
    "sunglasses",
    "irregular",
    {"plastic": (*BRIGHT, "black")},
    synonyms=("pair of sunglasses",),
    unseen_synonyms=("shades",),
)
def sunglasses(d: Draw) -> Model:
    """A folded pair, with the lenses up."""
    across, down, apart = d(24, 26), d(20, 23), d(4.5, 6)
    square = rounded(2, 2, 0.65, 3)
    tapered = square * np.column_stack([0.9 + 0.1 * square[:, 1], np.ones(len(square))])
    oval = circle(16) @ ((0.98, 0.2), (-0.2, 0.98)) * (1, 1.12)
    plan = d.cycle(tapered, oval, square) * (across, down)
    middle, edge = across + apart, 2 * across + apart
    rim, lens = extrude(plan, 7, 16).at(middle), decal(plan * (0.76, 0.7), 16).at(middle)
    hinge = box(16, 7, 15).at(edge - 3, 0.5 * down)
    tip = [(-0.3 * edge, down + 8), (-0.6 * edge, down + 6), (-0.8 * edge, -12)]
    arm = sweep([(edge, 0.5 * down), *tip], 2.6, 4, depth=1.3).at(z=3.4)
    half, bridge = join([rim, hinge, arm]), box(2 * apart + 12, 7, 5).at(0, 0.4 * down, 11)
    glint = Look(rgb(d.color, 0.42), 0.9)
    glint = glint.coat(rgb(d.color, 1.4), lambda u, v: np.abs(u + v - 0.7) < 0.07, opacity=0.7)
    frame = Look(rgb(d.color, 1.04), 0.7)
    looks = {frame: join([half, _mirrored(half), bridge]), glint: lens + lens.at(-2 * middle)}
    solids = [rim + hinge, _mirrored(rim + hinge), bridge, arm + _mirrored(arm)]
    return Model(looks, solids, d(22, 32))


@category(
    "wristwatch",
    "elongated",
    {"plastic": (*BRIGHT, *PLAIN)},
    resembles=("alarm clock",),
    synonyms=("watch",),
)
def wristwatch(d: Draw) -> Model:
    length, width, radius, height = d(150, 178), d(19, 23), d(19, 22), d(15, 17)
    square = rounded(2, 2, 0.5, 3)
    plan, face = d.cycle((circle(18), dial), (square, display), (circle(18), dial), (square, dial))
    case, strap = extrude(radius * plan, 0, height), box(length, width, 4, 8).printed()
    glass = decal(0.78 * radius * plan, height).turned("z", 90)
    frame = [(0, 1), (13, 1), (13, -1), (0, -1)] * np.array([1, width / 2])
    buckle = (sweep(frame, 2, 4) + box(14, 2.4, 2).at(6)).at(length / 2 - 5, 0, 3)
    crown = box(6, 5, 6).at(0, radius + 1, 5)
    holes = grid(spot(0.5, 0.5, 0.22, 0.5), 5, 1, (0.05, 0.42, 0.3, 0.58))
    paint = Look(d.tint(d.color), 0.4)
    looks = {
        paint: case,
        paint.coat(ink(d.color), holes): strap,
        face(d): glass,
        metal(d.seed): buckle + crown,
    }
    return Model(looks, [case, strap, buckle, crown], d(35, 60))


@category(
    "shoe",
    "irregular",
    {"fabric": (*BRIGHT, "black", "gray")},
    synonyms=("sneaker",),
    unseen_synonyms=("trainer",),
)
def shoe(d: Draw) -> Model:
    """A toddler's shoe."""
    length, width, ankle = d(110, 125), d(46, 53), d.cycle(42, 58, 48)
    last = [(-0.5, 0.45, 32), (-0.43, 0.8, 36), (-0.1, 0.88, 38), (0, 0.92, 42), (0.2, 1, 31)]
    last += [(0.34, 0.94, 26), (0.45, 0.66, 22), (0.5, 0.28, 15)]
    arch = np.array([(1, -1), (1, -0.1), (0.6, 0.75), (0, 1), (-0.6, 0.75), (-1, -0.1), (-1, -1)])
    upper = fuselage([(x * length, w * width, 8, top) for x, w, top in last], arch).printed()
    soles = [(1.03 * x * length, w * width + 3, 0, 8) for x, w, _ in last]
    sole = fuselage(soles, rounded(2, 2, 0.1, 1))
    collar = lathe([(1, 14), (0.95, ankle)], 12).scaled(0.23 * length, 0.41 * width, 1)
    collar = collar.at(-0.26 * length)
    hole = decal(circle(12) * (0.175 * length, 0.28 * width), ankle).at(-0.26 * length)
    color = d.tint(d.color)
    canvas = Look(color, 0).coat(rgb(color, 0.7), noise(d.seed, 64, 48, 0.4), opacity=0.5)
    laces = grid(patch(0.25, 0, 0.75, 1), 4, 1, (0.5, 0.26, 0.79, 0.74))
    laced = canvas.coat(rgb(color, 0.5), patch(0.48, 0.42, 0.78, 0.58))
    laced = laced.coat("white", laces, *d.cycle((spot(1, 0.5, 0.13, 0.6),), ()))
    lining = Look("gray" if d.color == "black" else rgb(color, 0.2), 0)
    looks = {laced: upper, canvas: collar, Look("white"): sole, lining: hole}
    return Model(looks, [upper + sole, collar], d(60, 90))


@category(
    "camera",
    "irregular",
    {"plastic": ("black", "silver", "white", *BRIGHT)},
    resembles=("speaker",),
    synonyms=("digital camera",),
    unseen_synonyms=("photo camera",),
)
def camera(d: Draw) -> Model:
    """A camera on its back, with the lens up."""
    length, width, height, radius = d(92, 112), d(52, 57), d(22, 28), d(18, 21)
    zoom, hump = d.cycle((10, 3), (22, 11), (16, 8))
    body = box(length, width, height, d(4, 8), 2).printed()
    profile = [(radius + 2, 0), (radius + 2, 5), (radius, 5), (radius, zoom)]
    barrel = lathe(profile).at(8, -2, height)
    steps = (0.82, "black"), (0.58, (0.1, 0.22, 0.45)), (0.28, "black")
    glass = rings(*steps, ground="silver").coat("white", spot(0.4, 0.38, 0.06, 0.06))
    lens = decal(radius * circle(16), height + zoom).at(8, -2)
    prism = extrude([(-19, -1), (19, -1), (11, hump), (-11, hump)], 2, height).at(8, width / 2)
    shutter = box(13, 8, 12).at(15 - length / 2, width / 2 + 1, height - 14)
    shell = Look(d.tint(d.color), 0.4)
    grip = rgb(d.color, 1.15 if d.color == "black" else 0.6)
    front = shell.coat(grip, patch(0.05, 0.3, 0.2, 0.9))
    front = front.coat("black", patch(0.79, 0.08, 0.96, 0.3))
    front = front.coat("red", spot(0.3, 0.2, 0.03, 0.055))
    front = front.coat("white", patch(0.805, 0.11, 0.945, 0.27))
    sides, top = body.split("z", height - 0.1)
    looks = {shell: sides + prism, front: top, Look("black", 0.5): barrel + shutter, glass: lens}
    return Model(looks, [body, barrel, prism, shutter], d(140, 210))
