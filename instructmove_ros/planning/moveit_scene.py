"""Converts `Obstacles` to a planning scene, in plain data for the process that runs MoveIt.

OMPL's paths graze whatever they go around, and the limiter sees an arm as spheres, which are
larger than its links. So those spheres are attached to the links, and each obstacle is grown by
the gap to be kept from it. MoveIt then holds free what the built-in planner does.
"""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, Pose, invert, to_parent, transform
from instructmove_ros.planning.moveit_config import moving_links
from instructmove_ros.planning.obstacles import FIRST_OBSTACLE, Obstacles
from instructmove_ros.robot.embodiment import Robot

_TABLE = np.array([4.0, 4.0, 1.0])  # Out of reach on every side, since the limiter's has no edge.

_Shape = tuple[Array, Array]  # A frame in the world, and a box's size or a sphere's radius.


class _Solid(NamedTuple):
    name: str
    link: str  # To which it is attached, if any.
    shapes: list[_Shape]


def obstacle_names(obstacles: Obstacles) -> list[str]:
    """A name for each column of `Obstacles.gaps`."""
    objects = (f"object {number}" for number in range(1, len(obstacles.frames) + 1))
    arms = ["the other arm"] * len(obstacles.others)
    return ["the table", "the table", "its own base", *arms, *objects]


def planning_scene(
    robot: Robot, obstacles: Obstacles, start: Array, needed: Array
) -> dict[str, Any]:
    """The scene with the arm at `start`. Poses are in the arm's base link.

    Of all pairs with a solid or an `ignored` link in them, only those in `checked` can collide.
    """
    arm, links = obstacles.arm, moving_links(robot, obstacles.arm)
    base = robot.links[links[0]].parent
    chain = [base, *(name for name in links if robot.links[name].kind == "revolute")]
    centers, radii, owners = arm.spheres(start), arm.collision.radii, arm.collision.links
    radii = radii + needed[2] * (owners <= 1)
    covers = [
        _Solid(f"around {link}", link, _spheres(centers[owners == index], radii[owners == index]))
        for index, link in enumerate(chain)
    ]
    carried, held = _in_hand(obstacles, start, chain[-1])
    table = _Solid("table", "", [(transform((0, 0, needed[:2].min() - _TABLE[2] / 2)), _TABLE)])
    others = _others(obstacles, needed[FIRST_OBSTACLE:])
    checked = [
        *product([table.name], [*links[1:], held.name]),
        *product(_names(others), _names([*covers[2:], carried])),
        *product(_names(covers[:2]), _names(covers[-2:])),
    ]
    solids = [solid for solid in (*covers, carried, held, table, *others) if solid.shapes]
    return {
        "frame": base,
        "solids": [_serialize(solid, invert(arm.chain.base)) for solid in solids],
        "links": list(robot.links),
        "ignored": [name for name in robot.links if name not in (base, *links)],
        "checked": checked,
    }


def _in_hand(obstacles: Obstacles, start: Array, link: str) -> tuple[_Solid, _Solid]:
    """The spheres between the fingers and around a held object, and that object's own box."""
    flange = obstacles.arm.chain.flange(start[:-1])
    radii = obstacles.radii[len(obstacles.arm.collision.radii) :]
    spheres = _spheres(to_parent(flange, obstacles.carried), radii)
    corners, box = to_parent(flange, obstacles.held_corners), []
    if len(corners) == len(BOX_CORNERS):
        edges = corners.T @ BOX_CORNERS / 2
        size = np.linalg.norm(edges, axis=0)
        box = [(transform(corners.mean(axis=0), edges / size), size)]
    return _Solid("around the grasp", link, spheres), _Solid("held", link, box)


def _others(obstacles: Obstacles, needed: Array) -> list[_Solid]:
    """The other arms where they stand, and the objects."""
    arms = len(obstacles.others)
    solids = [
        _Solid(f"arm {index}", "", _spheres(other.centers[0], other.radii + needed[index]))
        for index, other in enumerate(obstacles.others)
    ]
    sizes = obstacles.sizes + 2 * needed[arms:, None]
    for index, (frame, size) in enumerate(zip(obstacles.frames, sizes, strict=True)):
        # Nothing is left of an object that the arm starts deep inside.
        solids.append(_Solid(f"object {index + 1}", "", [(frame, size)] if size.min() > 0 else []))
    return solids


def _spheres(centers: Array, radii: Array) -> list[_Shape]:
    return [(transform(c), r[None]) for c, r in zip(centers, radii, strict=True) if r > 0]


def _names(solids: Iterable[_Solid]) -> list[str]:
    return [solid.name for solid in solids]


def _serialize(solid: _Solid, to_base: Array) -> dict[str, Any]:
    shapes = []
    for frame, size in solid.shapes:
        pose = Pose.from_matrix(to_base @ frame)
        shapes.append([pose.position.tolist(), pose.quaternion.tolist(), size.tolist()])
    return {"name": solid.name, "link": solid.link, "shapes": shapes}
