"""Puts objects on the table so that every goal is possible, without knowing which will be asked."""

from collections.abc import Mapping, Sequence

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Asset
from instructmove_ros.planning.grasps import plan_grasp
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import Goal, SceneObject
from instructmove_ros.tasks.visibility import visible_shares

# The spawn area and the gap are the InstructMove benchmark's; here the gap allows for yaw.
SPAWN_LOW, SPAWN_HIGH = (0.25, -0.35), (0.55, 0.35)
GAP = 0.03
MIN_VISIBLE = 0.8

_SHARED_REACH = 0.6  # Metres from each base. Either arm may have to fill a container.
_SPOTS_TRIED = 60
_REPAIRS = 12


def lay_out(
    robot: Robot,
    state: Array,
    assets: Sequence[Asset],
    goals: Sequence[Goal],
    rng: np.random.Generator,
) -> tuple[SceneObject, ...] | None:
    """A layout in which all objects are in view and all goals in reach; None if none is found."""
    placed: dict[str, SceneObject] = {}
    bodies: dict[str, Body] = {}
    for _ in range(_REPAIRS):
        for asset in sorted(assets, key=lambda asset: asset.cavity is None):
            if asset.name not in placed:
                item = _find_spot(robot, asset, bodies, rng)
                if item is None:
                    return None
                placed[item.id], bodies[item.id] = item, Body(asset, item.pose.matrix)
        misplaced = _misplaced(robot, state, bodies, goals)
        if misplaced is None:
            return tuple(placed[asset.name] for asset in assets)
        del placed[misplaced], bodies[misplaced]
    return None


def _misplaced(
    robot: Robot, state: Array, bodies: Mapping[str, Body], goals: Sequence[Goal]
) -> str | None:
    for name, share in visible_shares(robot, state, bodies).items():
        if share < MIN_VISIBLE:
            return name
    for goal in goals:
        if plan_grasp(robot, state, bodies, goal.pick, goal.place) is None:
            return goal.pick
    return None


def _find_spot(
    robot: Robot, asset: Asset, bodies: Mapping[str, Body], rng: np.random.Generator
) -> SceneObject | None:
    bases = np.array([arm.chain.base[:2, 3] for arm in robot.arms.values()])
    for x, y, yaw in rng.uniform(
        (*SPAWN_LOW, -np.pi), (*SPAWN_HIGH, np.pi), (_SPOTS_TRIED, 3)
    ).round(4):
        if asset.cavity and np.linalg.norm(bases - (x, y), axis=1).max() > _SHARED_REACH:
            continue
        axes = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
        if all(_apart(np.array([x, y]), axes, asset.size[:2], body) for body in bodies.values()):
            return SceneObject.of(asset, x, y, yaw)
    return None


def _apart(center: Array, axes: Array, size: Array, other: Body) -> bool:
    """Whether a side of either footprint separates the two by the gap."""
    sides = np.vstack([axes, other.frame[:2, :2].T])
    extents = np.abs(sides @ sides.T) @ np.append(size, other.asset.size[:2]) / 2
    return bool((np.abs(sides @ (center - other.frame[:2, 3])) - extents >= GAP).any())
