"""What lies by the television."""

from instructmove_ros.objects.mesh import box, ellipsoid, join, rod
from instructmove_ros.objects.model import Draw, Model, category
from instructmove_ros.objects.paint import BRIGHT, PLAIN, Look, grid, ink, patch, spot


@category(
    "remote control",
    "elongated",
    {"plastic": ("black", *PLAIN, "silver", "red", "blue")},
    synonyms=("remote", "tv remote"),
    unseen_synonyms=("clicker",),
)
def remote_control(d: Draw) -> Model:
    length, width, height, taper = d(128, 185), d(38, 48), d(16, 22), d(0, 0.2)
    slab = box(width, length, height, d(6, 16), 3)
    body = slab.warped(lambda x, y, z: (x * (1 + taper * (y / length - 0.5)), y, z)).printed()
    keys, aspect = ink(d.color), width / length
    key = d.pick(patch(0.18, 0.2, 0.82, 0.8), spot(0.5, 0.5, 0.33, 0.33))
    pad, numbers = d.pick((0.28, 0.5), (0.68, 0.15))
    shell = Look(d.tint(d.color), 0.4)
    face = shell.coat(keys if d.color == "red" else "red", spot(0.3, 0.08, 0.11, 0.11 * aspect))
    face = face.coat(keys, grid(key, 3, 4, (0.15, numbers, 0.85, numbers + 0.33)))
    for radius, paint in ((0.33, keys), (0.17, d.color), (0.11, keys)):
        face = face.coat(paint, spot(0.5, pad, radius, radius * aspect))
    for index, paint in enumerate(("red", "green", "yellow", "blue")):
        face = face.coat(paint, patch(0.2 + 0.16 * index, 0.87, 0.32 + 0.16 * index, 0.91))
    sides, top = body.split("z", height - 0.1)
    return Model({face: top, shell: sides}, [body], length * width / 65)


@category(
    "game controller",
    "irregular",
    {"plastic": (*PLAIN, *BRIGHT)},
    resembles=("remote control",),
    synonyms=("gamepad",),
    unseen_synonyms=("joypad",),
)
def game_controller(d: Draw) -> Model:
    length, width, height = d(98, 110), d(46, 52), d(20, 24)
    horn, splay = d.cycle((36, 16), (29, 28), (33, 6))
    body = box(length, width, height, d(15, 21), 3).printed()
    grip = ellipsoid(17, horn, height / 2, 10, 5).at(0, 14 - horn, height / 2)
    grips = [grip.turned("z", s * splay).at(s * (length / 2 - 16), -2) for s in (-1, 1)]
    sticks = join([rod(7, height, height + 6, 10).at(x, 10 - width / 2) for x in (-13, 13)])
    keys, aspect = ink(d.color), length / width
    shell = Look(d.tint(d.color), 0.4)
    cross = patch(0.07, 0.33, 0.31, 0.49), patch(0.152, 0.15, 0.228, 0.67)
    face = shell.coat(keys, *cross, grid(patch(0.15, 0, 0.85, 1), 2, 1, (0.4, 0.22, 0.6, 0.3)))
    buttons = {"yellow": (0, -1), "red": (1, 0), "green": (0, 1), "blue": (-1, 0)}
    for paint, (x, y) in buttons.items():
        button = spot(0.81 + 0.08 * x, 0.41 + 0.08 * y * aspect, 0.047, 0.047 * aspect)
        face = face.coat(keys if paint == d.color else paint, button)
    sides, top = body.split("z", height - 0.1)
    looks = {face: top, shell: join([sides, *grips]), Look(d.dark, 0.1): sticks}
    return Model(looks, [body, *grips, sticks], d(110, 160))
