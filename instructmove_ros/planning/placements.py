"""Ways to set a held object down in a container."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, invert, to_parent, transform, turn_about_z
from instructmove_ros.objects.asset import Asset
from instructmove_ros.planning.obstacles import Body, Obstacles
from instructmove_ros.planning.paths import densify, with_opening
from instructmove_ros.planning.pinches import surface
from instructmove_ros.robot.embodiment import Arm, Robot

_FILL = 0.9  # The share of a container's opening that an object may span.
_YAWS = np.arange(16) * np.pi / 8
_LEANS = np.radians([0, 12, 24, 36])
_DROP = 0.006
_HOVER = 0.04  # Between the rim and the object's underside, before it is lowered.
_CLEARANCE = 0.004
_TRIES = 10


@dataclass(frozen=True, eq=False)
class Placement:
    descent: Array
    """Joint angles from above the container down to the release."""


def fits(asset: Asset, container: Asset) -> bool:
    """Whether the object fits the opening both as it stands and if it falls on its side."""
    cavity = container.cavity
    if cavity is None:
        return False
    corners = surface(asset).corners
    return all(
        cavity.spread(corners[:, axes], cavity.rim_size).max() <= _FILL for axes in ([0, 1], [2, 1])
    )


def leaning(arm: Arm, points: Array, angles: Array) -> Array:
    """Rotations that swing a downward hand at these points away from the arm's base.

    The PiperX's joint 4 forbids pointing straight down when the hand is high or far out.
    """
    outward = (points - arm.chain.base[:3, 3])[..., :2]
    axes = outward @ np.array([[0, -1, 0], [1, 0, 0]]) / np.linalg.norm(outward, axis=-1)[..., None]
    return Rotation.from_rotvec(axes * angles[..., None]).as_matrix()


def plan_placement(
    robot: Robot,
    arm: Arm,
    state: Array,
    bodies: Mapping[str, Body],
    held: Body,
    container: str,
    opening: float,
    margin: float,
) -> Placement | None:
    """`bodies` leaves out the held object. `opening` is the gripper's as it lets go."""
    others = (body for name, body in bodies.items() if name != container)
    obstacles = Obstacles(robot, arm, state, others, held)
    for descent in _descents(arm, state[arm.span][:-1], held, bodies[container], opening):
        if obstacles.clear(densify(arm, with_opening(descent, opening)), margin):
            return Placement(descent)
    return None


def _descents(
    arm: Arm, joints: Array, held: Body, container: Body, opening: float
) -> Iterator[Array]:
    """The cheapest few descents that the arm can make with the hand clear of the container."""
    cavity = container.asset.cavity
    if cavity is None:
        return
    yaws, leans = (grid.ravel() for grid in np.meshgrid(_YAWS, _LEANS))
    center = container.frame[:3, 3]
    level = (container.frame @ turn_about_z(yaws))[:, :3, :3]
    poses = transform(center, leaning(arm, center, leans) @ level)
    points = to_parent(invert(container.frame) @ poses, surface(held.asset).corners)
    inside = cavity.spread(points, cavity.rim_size).max(axis=1) <= (1 + _FILL) / 2
    height = (cavity.ground_z(points) - points[..., 2]).max(axis=1) + _DROP
    hover = cavity.rim_z - points[..., 2].min(axis=1) + _HOVER
    hands = poses @ invert(held.frame)

    release, above = arm.solve(
        _raised(hands, np.stack([height, hover])).reshape(-1, 4, 4), joints
    ).reshape(2, len(hands), -1)
    cost = 0.1 * ((above - joints) ** 2).sum(axis=1) + 2 * leans + 20 * height
    usable = np.flatnonzero(inside & np.isfinite(cost) & np.isfinite(release[:, 0]))
    for index in usable[np.argsort(cost[usable], kind="stable")][:_TRIES]:
        outline = to_parent(_raised(hands[index], height[index]), arm.hand_outline(opening))
        low = height[index] + max(_CLEARANCE - container.headroom(outline).min(), 0)
        heights = np.linspace(max(hover[index], low + _HOVER), low, 4)
        descent = arm.solve(_raised(hands[index], heights), release[index])
        if np.abs(np.diff(descent, axis=0)).max() < 0.5:
            yield descent


def _raised(frames: Array, heights: Array) -> Array:
    return transform(heights[..., None] * (0, 0, 1)) @ frames
