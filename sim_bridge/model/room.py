"""The drawn table, floor and walls."""

from itertools import pairwise

import mujoco
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import Variation
from sim_bridge.model import backgrounds, bodies, clutter, scenery, textures
from sim_bridge.model.surfaces import add_surface

UNFILTERED_TABLE = "unfiltered table"
"""The name of a table top whose texture is so smooth that it needs no filtering when drawn."""


def add_room(spec: mujoco.MjSpec, robot: Robot, variation: Variation, quality: str) -> None:
    """The rig's own, if `calibrate` has captured them. A random table keeps its outline."""
    room, captured = spec.worldbody.add_body(), robot.scenery.load() if robot.scenery else None
    if variation.clutter is not None:
        plain = bodies.TABLE_CENTER + np.outer((-0.5, 0.5), bodies.TABLE_SIZE)
        corners = captured.outline if captured else plain
        for surface in clutter.surfaces(variation.clutter, robot, corners):
            add_surface(spec, room, surface).castshadow = False
    texture = None if variation.table is None else textures.random_table(variation.table)
    if captured:
        add_surface(spec, room, scenery.table(captured, texture)).castshadow = False
    else:
        texture = textures.default_table() if texture is None else texture
        _add_table(spec, room, texture, quality)
    if variation.background is not None:
        for surface in backgrounds.surfaces(variation.background):
            add_surface(spec, room, surface).castshadow = False
    elif captured:
        add_surface(spec, room, scenery.surroundings(captured)).castshadow = False
    else:
        _add_walls(room)


def _add_table(spec: mujoco.MjSpec, room: mujoco.MjsBody, texture: Array, quality: str) -> None:
    if quality == "photo":
        texture = textures.refined(texture)
    elif quality == "smooth":
        texture = textures.enlarged(texture)
    center, size = bodies.TABLE_CENTER, bodies.TABLE_SIZE
    corners = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]]) / 2
    top = VisualMesh(
        vertices=center + corners * size,
        faces=np.array([[0, 1, 2], [0, 2, 3]]),
        rgb=(1, 1, 1),
        gloss=0,
        uv=corners[:, :2] + 0.5,
        texture=texture,
    )
    geom = add_surface(spec, room, top)
    geom.castshadow, geom.name = False, UNFILTERED_TABLE if quality == "smooth" else ""
    floor = -size[2]
    # Faces under the top are left out, since even hidden pixels cost time.
    around = np.array([[[i, 4 + i, 4 + j], [i, 4 + j, j]] for i, j in pairwise((0, 1, 2, 3, 0))])
    for plan, heights, rgb in (
        (size[:2], (0, -0.044), (0.62, 0.47, 0.31)),
        (size[:2] - 0.2, (-0.044, floor), (0.3, 0.31, 0.33)),
    ):
        rim = center[:2] + corners[:, :2] * plan
        vertices = np.array([(*point, z) for z in heights for point in rim])
        sides = VisualMesh(vertices, around.reshape(-1, 3), rgb)
        add_surface(spec, room, sides).castshadow = False


def _add_walls(room: mujoco.MjsBody) -> None:
    floor = -bodies.TABLE_SIZE[2]
    for position, extents, rgb in (
        ((0.2, 0, floor - 0.05), (3.3, 6, 0.1), (0.42, 0.44, 0.47)),
        ((1.85, 0, 1), (0.1, 6, 3.4), (0.95, 0.96, 0.98)),
        ((-1.45, 0, 1), (0.1, 6, 3.4), (1, 1, 1)),
        ((0.2, 3, 1), (3.3, 0.1, 3.4), (1, 1, 1)),
        ((0.2, -3, 1), (3.3, 0.1, 3.4), (1, 1, 1)),
    ):
        box, half = mujoco.mjtGeom.mjGEOM_BOX, np.array(extents) / 2
        room.add_geom(type=box, pos=position, size=half, rgba=(*rgb, 1), castshadow=False)
