"""Puts objects on the table so that every goal is possible, without knowing which will be asked."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from instructmove_ros.geometry import (
    BOX_CORNERS,
    Array,
    invert,
    rotation_about_z,
    to_parent,
    transform,
)
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.library import load
from instructmove_ros.planning.grasps import plan_grasp
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.casting import Cast
from instructmove_ros.tasks.relations import clearly_holds
from instructmove_ros.tasks.spec import Goal, SceneObject
from instructmove_ros.tasks.visibility import visible_fractions

# The spawn area and the gap are the InstructMove benchmark's; here the gap allows for yaw.
SPAWN_AREA = (0.25, -0.35), (0.55, 0.35)
_GAP = 0.03
_MIN_VISIBLE = 0.8  # The fraction of each object that a fixed camera must see.

_SHARED_REACH = 0.6  # Metres from each base. Either arm may have to fill a container.
_CLEAR_OF_BASES = 0.09  # The least x of any corner. Only what is over 0.32 m across can reach it.
_OFF_CENTRE = 0.85
_SPOTS_TRIED, _SPOTS_TRIED_FIRST = 1500, 60
_REPAIRS = 12


def sample_layout(
    robot: Robot, state: Array, cast: Cast, rng: np.random.Generator
) -> tuple[SceneObject, ...] | None:
    """A layout in which all objects are in view and all goals in reach; None if none is found."""
    assets = {labels.name: load(labels.name, labels.folder) for labels in cast.objects}
    relations = [pair for pairs in cast.relations.values() for pair in pairs]
    anchors = {anchor for _, anchor in relations}
    supports = {anchor for relation, anchor in relations if relation == "on"}
    placed: dict[str, SceneObject] = {}
    goals = cast.goals
    for _ in range(_REPAIRS):
        for name, asset in assets.items():
            if name not in placed and (item := _find_spot(robot, cast, asset, placed, rng)):
                placed[name] = item
            elif name not in placed:
                break
        if len(placed) < len(assets):
            placed = {name: item for name, item in placed.items() if name in anchors}
            continue
        bodies = {name: Body(assets[name], item.pose.matrix) for name, item in placed.items()}
        misplaced = _misplaced(robot, state, bodies, goals, supports)
        if misplaced is None:
            return tuple(placed[name] for name in assets)
        if misplaced in anchors:
            return None
        del placed[misplaced]
        # What failed once is the likeliest to fail again, so it is checked first.
        goals.sort(key=lambda goal: goal.pick != misplaced)
    return None


def _misplaced(
    robot: Robot,
    state: Array,
    bodies: Mapping[str, Body],
    goals: Sequence[Goal],
    supports: Collection[str],
) -> str | None:
    """The first object that is hidden or cannot be grasped, if any."""
    # A support hides nothing that stands on it, and what stands on it has to hide some of it.
    for below in (True, False):
        layer = {name: body for name, body in bodies.items() if (name in supports) == below}
        for name, share in visible_fractions(robot, state, layer).items():
            if share < _MIN_VISIBLE:
                return name
    for goal in goals:
        if plan_grasp(robot, state, bodies, goal.pick, goal.place) is None:
            return goal.pick
    return None


def _find_spot(
    robot: Robot,
    cast: Cast,
    asset: Asset,
    placed: Mapping[str, SceneObject],
    rng: np.random.Generator,
) -> SceneObject | None:
    low, high = cast.areas.get(asset.name, SPAWN_AREA)
    spots = rng.uniform((*low, -np.pi), (*high, np.pi), (_SPOTS_TRIED, 3)).round(4)
    back = asset.size[:2] @ np.abs([np.cos(spots[:, 2]), np.sin(spots[:, 2])]) / 2
    spots = spots[spots[:, 0] - back >= _CLEAR_OF_BASES]
    if any(goal.place == asset.name for goal in cast.goals):
        for arm in robot.arms.values():
            distances = np.linalg.norm(spots[:, :2] - arm.chain.base[:2, 3], axis=1)
            spots = spots[distances <= _SHARED_REACH]
    others, ground = dict(placed), 0.0
    for relation, name in cast.relations.get(asset.name, ()):
        anchor = placed[name]
        spots = spots[clearly_holds(relation, spots * (1, 1, 0), anchor)]
        if relation == "on" and (cavity := others.pop(name).cavity):
            frames = transform(spots * (1, 1, 0)) @ rotation_about_z(spots[:, 2])
            corners = to_parent(invert(anchor.pose.matrix) @ frames, BOX_CORNERS * asset.size)
            outwards = cavity.relative_radius(corners, cavity.floor_size).max(axis=1)
            # In the middle, it would leave no room for another.
            spots = spots[(outwards <= 1) & (outwards > _OFF_CENTRE)]
            ground = anchor.position[2] + cavity.floor_z
    # One of the first few is nearly always free.
    for batch in (spots[:_SPOTS_TRIED_FIRST], spots[_SPOTS_TRIED_FIRST:]):
        free = batch[_apart(batch, asset.size[:2], others.values())]
        if len(free):
            x, y, yaw = free[0]
            return SceneObject.of(asset, x, y, yaw, ground)
    return None


def _apart(spots: Array, size: Array, others: Iterable[SceneObject]) -> Array:
    """For each spot, whether a side of either footprint keeps it the gap away from every other."""
    rows = [(*other.position[:2], other.yaw, *other.size[:2]) for other in others]
    x, y, yaw, *their_size = np.array(rows).reshape(-1, 5).T[..., None]
    offset = spots[:, 0] - x + 1j * (spots[:, 1] - y)
    turn = np.exp(1j * (spots[:, 2] - yaw))
    cos, sin = np.abs(turn.real), np.abs(turn.imag)
    apart: Array = np.zeros(offset.shape, bool)
    for angle, own, (length, width) in ((spots[:, 2], size, their_size), (yaw, their_size, size)):
        local = offset * np.exp(-1j * angle)
        apart |= np.abs(local.real) - (own[0] + cos * length + sin * width) / 2 >= _GAP
        apart |= np.abs(local.imag) - (own[1] + sin * length + cos * width) / 2 >= _GAP
    return np.asarray(apart.all(axis=0))
