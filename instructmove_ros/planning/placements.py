"""Plans how to set a held object down in a container."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, invert, rotation_about_z, to_parent, transform
from instructmove_ros.objects.asset import Asset, Cavity
from instructmove_ros.planning.grasp_sampling import hull_corners
from instructmove_ros.planning.obstacles import Body, Obstacles
from instructmove_ros.planning.rrt import densify, with_opening
from instructmove_ros.robot.embodiment import Arm, Robot

_FILL = 0.9  # The share of a container's opening that an object may span.
_YAWS = np.arange(16) * np.pi / 8
_LEANS = np.radians([0, 12, 24, 36])
_DROP = 0.006
_HOVER = 0.04  # Between the rim and the object's underside, before it is lowered.
_CLEARANCE = 0.004
_TRIES = 12
_WAYPOINTS = 4


def fits(asset: Asset, container: Asset) -> bool:
    """Whether the object fits the opening both as it stands and if it falls on its side."""
    cavity = container.cavity
    if cavity is None:
        return False
    corners = hull_corners(asset)
    return all(
        cavity.relative_radius(corners[:, axes], cavity.rim_size).max() <= _FILL
        for axes in ([0, 1], [2, 1])
    )


def lean_rotations(arm: Arm, points: Array, angles: Array) -> Array:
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
) -> Array | None:
    """Joint angles (4, joints) from above the container down to the release, or None.

    `bodies` leaves out the held object. `opening` is the gripper's as it lets go.
    """
    others = (body for name, body in bodies.items() if name != container)
    obstacles = Obstacles(robot, arm, state, others, held)
    descents = _descents(arm, state[arm.span][:-1], held, bodies[container], opening)
    if not len(descents):
        return None
    # Nearly every descent that is blocked is blocked at an end, which is far quicker to check.
    ends = np.vstack([descents[:, 0], descents[:, -1]])
    free_at_ends = obstacles.free(with_opening(ends, opening), margin).reshape(2, -1).all(0)
    for descent in descents[free_at_ends]:
        if obstacles.clear(densify(arm, with_opening(descent, opening)), margin):
            return descent
    return None


def _descents(arm: Arm, joints: Array, held: Body, container: Body, opening: float) -> Array:
    """The cheapest few descents that the arm can make with the hand clear of the container."""
    cavity = container.asset.cavity
    if cavity is None:
        return np.empty(0)
    poses, height, hover, lean = _rest_poses(arm, held.asset, container, cavity)
    hands = poses @ invert(held.frame)

    above = arm.solve(_raised(hands, hover), joints)
    cost = 0.1 * ((above - joints) ** 2).sum(axis=1) + 2 * lean + 20 * height
    usable = np.flatnonzero(np.isfinite(cost))
    best = usable[np.argsort(cost[usable], kind="stable")][:_TRIES]
    if not len(best):
        return np.empty(0)

    outlines = to_parent(_raised(hands[best], height[best]), arm.hand_outline(opening))
    low = height[best] + np.maximum(_CLEARANCE - container.headroom(outlines).min(axis=1), 0)
    heights = np.linspace(np.maximum(hover[best], low + _HOVER), low, _WAYPOINTS, axis=1)
    frames = _raised(hands[best, None], heights).reshape(-1, 4, 4)
    solved = arm.solve(frames, above[best].repeat(_WAYPOINTS, axis=0))
    descents = solved.reshape(len(best), _WAYPOINTS, -1)
    return descents[np.abs(np.diff(descents, axis=1)).max(axis=(1, 2)) < 0.5]


@lru_cache(maxsize=8)
def _rest_poses(arm: Arm, asset: Asset, container: Body, cavity: Cavity) -> tuple[Array, ...]:
    """Poses in which an object fits the opening, whatever the grasp.

    With each come the heights above it to let go at and to hover at, and its lean.
    """
    yaws, leans = np.tile(_YAWS, len(_LEANS)), _LEANS.repeat(len(_YAWS))
    center = container.frame[:3, 3]
    level = (container.frame @ rotation_about_z(yaws))[:, :3, :3]
    poses = transform(center, lean_rotations(arm, center, leans) @ level)
    points = to_parent(invert(container.frame) @ poses, hull_corners(asset))
    inside = cavity.relative_radius(points, cavity.rim_size).max(axis=1) <= (1 + _FILL) / 2
    points = points[inside]
    height = (cavity.ground_z(points) - points[..., 2]).max(axis=1) + _DROP
    hover = cavity.rim_z - points[..., 2].min(axis=1) + _HOVER
    return poses[inside], height, hover, leans[inside]


def _raised(frames: Array, heights: Array) -> Array:
    return transform(heights[..., None] * (0, 0, 1)) @ frames
