"""Dishes and cookware that things are put in or on."""

from instructmove_ros.objects.containers import FLOOR, Wall, round_vessel, square_vessel
from instructmove_ros.objects.finishes import finish, trim
from instructmove_ros.objects.mesh import Mesh, arc, box, join, sweep
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, PLAIN, Look, band, grid, metal, rgb, spot


def _pair(handle: Mesh) -> list[Mesh]:
    return [handle, handle.turned("z", 180)]


@category(
    "bowl",
    "hemisphere",
    {"ceramic": (*BRIGHT, "white", "black"), "plastic": BRIGHT, "wood": "brown", "metal": "silver"},
    preposition="in",
    synonyms=("serving bowl",),
    unseen_synonyms=("salad bowl",),
)
def bowl(d: Draw) -> Model:
    rim = d(80, 98)
    depth, flare, belly = d.cycle((65, 0.36, 2.5), (50, 0.4, 2.5), (62, 0.46, 1))
    height = depth + d(-5, 5)
    vessel = round_vessel(rim, Wall(height, rim * flare * d(0.95, 1.02), belly=belly))
    skin = vessel.skin.printed() if d.material == "wood" else vessel.skin
    floor, wall, lip = skin.split("z", FLOOR + 0.1, height - 4)
    look, edge = finish(d), trim(d) if d.material == "ceramic" else rgb(d.color, 1.4)
    looks = {look: floor, look.coat("black", band(0, 1), opacity=0.1): wall, Look(edge, 0.6): lip}
    grams = rim * (4.5 if d.material == "ceramic" else 2.2)
    return Model(looks, vessel.hulls, grams, (), vessel.cavity)


@category(
    "plate",
    "disk",
    {"ceramic": ("white", *BRIGHT, *PLAIN)},
    preposition="on",
    synonyms=("dinner plate",),
    unseen_synonyms=("dining plate",),
)
def plate(d: Draw) -> Model:
    rim, flare = d(88, 106), d.cycle(d(28, 33), d(15, 19), d(22, 27))
    vessel = round_vessel(rim, Wall(d(17, 22), flare))
    edge = (rim - flare) / (rim + 5) / 2

    dots = grid(spot(0.5, 0.5, 0.2, 0.3), 16, 1, (0, edge + 0.04, 1, edge + 0.09))
    pattern = d.pick(dots, band(0.43, 0.46), band(edge + 0.05, edge + 0.07))
    look = Look(d.tint(d.color), 0.7).coat(rgb(d.color, 0.75), band(edge - 0.02, edge))
    look = look.coat(trim(d), pattern)
    return Model({look: vessel.skin}, vessel.hulls, 4 * rim, (), vessel.cavity)


@category(
    "tray",
    "flat",
    {"plastic": (*BRIGHT, "black"), "wood": "brown", "metal": "silver"},
    preposition="on",
    resembles=("plate", "baking dish"),
    synonyms=("serving tray",),
    unseen_synonyms=("carrying tray",),
)
def tray(d: Draw) -> Model:
    length, width, height = d(186, 194), d(160, 174), d(18, 26)
    flare, corner = d.cycle((2, 0), (d(8, 12), d(7, 9)), (4, 9))
    vessel = square_vessel(length, width, Wall(height, flare), corner)
    span = d(30, 42)
    path = [(0, -span), (8, -span), (11, 6 - span), (11, span - 6), (8, span), (0, span)]
    handles = _pair(sweep(path, 2.6, 6).at(length / 2 + 4, 0, height - 3))
    floor, rim = vessel.skin.printed("y", "x").split("z", FLOOR + 0.1)
    look = finish(d)
    # Under light from above, only a darker floor sets so low a rim apart.
    looks = {look.coat("black", band(0, 1), opacity=0.22): floor, look: join([rim, *handles])}
    return Model(looks, [*vessel.hulls, *handles], d(200, 340), (), vessel.cavity)


@category(
    "pot",
    "cylinder",
    {"metal": "silver red black silver blue green orange"},
    preposition="in",
    held_out=True,
    resembles=("bowl",),
    synonyms=("cooking pot",),
    unseen_synonyms=("stew pot",),
)
def pot(d: Draw) -> Model:
    rim, height = d(78, 85), d.cycle(d(72, 79), d(58, 66))
    vessel = round_vessel(rim, Wall(height, d(1, 6), 4.5), segments=10)
    grip = sweep(arc(d(16, 19), d(22, 30), -90, 90), 4, 6).at(rim + 1, 0, height - 10)
    look = metal(d.seed).coat("gray", band(0, 0.28), opacity=0.6)
    if d.color != "silver":
        look = Look(d.tint(d.color), 0.7).coat(rgb(d.color, 0.7), band(0, 0.27))
        look = look.coat("silver", band(0.47, 0.52))
    looks = {look: vessel.skin, Look(d.dark): join(_pair(grip))}
    handles = _pair(grip.between("x", rim + 3))
    return Model(looks, [*vessel.hulls, *handles], d(450, 800), (), vessel.cavity)


@category(
    "baking dish",
    "cuboid",
    {"ceramic": (*BRIGHT, "white")},
    preposition="in",
    held_out=True,
    resembles=("tray",),
    synonyms=("oven dish",),
    unseen_synonyms=("roasting dish",),
)
def baking_dish(d: Draw) -> Model:
    length, width, height = d(180, 190), d(160, 170), d(40, 56)
    vessel = square_vessel(length, width, Wall(height, d(6, 10), 5.5), d(8, 9.5))
    tab = box(16, d(60, 95), 6, 6).at(length / 2 + 11, 0, height - 6.5)
    loop = sweep(arc(12, d(28, 40), -90, 90), 3.2, 6).at(length / 2 + 4, 0, height - 4)
    handles = _pair(d.cycle(tab, loop))
    glaze = Look(d.tint(d.color), 0.8)
    lined = glaze.coat(rgb(d.color, 0.88), band(0, 0.3)).coat(trim(d), band(0.47, 0.495))
    looks = {lined: vessel.skin, glaze: join(handles)}
    return Model(looks, [*vessel.hulls, *handles], d(650, 950), (), vessel.cavity)
