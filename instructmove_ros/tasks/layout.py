"""Puts objects on the table so that every goal is possible, without knowing which will be asked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from instructmove_ros.geometry import (
    BOX_CORNERS,
    Array,
    box_distance,
    invert,
    rotation_about_z,
    to_local,
    to_parent,
    transform,
)
from instructmove_ros.objects.asset import Asset
from instructmove_ros.objects.library import load
from instructmove_ros.planning.grasps import plan_grasp
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.casting import Cast
from instructmove_ros.tasks.judge.stages.geometry import START_MARGIN, beside_reach
from instructmove_ros.tasks.relations import clearly_holds
from instructmove_ros.tasks.spec import Goal, SceneObject
from instructmove_ros.tasks.stage_plans import first_out_of_reach
from instructmove_ros.tasks.visibility import corners_of, in_frame, visible_fractions

# The spawn area and the gap are the InstructMove benchmark's; here the gap allows for yaw.
SPAWN_AREA = (0.25, -0.35), (0.55, 0.35)
_GAP = 0.03
_MIN_VISIBLE = 0.8  # The fraction of each object that a fixed camera must see.
_STILL_VISIBLE = 0.7  # Less, so that a rig which is nearly the benchmark's keeps its scenes.
_FRAME_MARGIN = 0.02  # So that a slight shift of a camera cuts nothing off.

_SHARED_REACH = 0.6  # Metres from each base. Either arm may have to bring a thing there.
_CLEAR_OF_BASES = 0.09  # The least x of any corner. Only what is over 0.32 m across can reach it.
_FROM_BASES = 0.08  # Metres from any object to a base, wherever that stands.
_OFF_CENTRE = 0.85
_SPOTS_TRIED, _SPOTS_TRIED_FIRST = 1500, 60
_REPAIRS = 12


def sample_layout(
    robot: Robot,
    state: Array,
    cast: Cast,
    rng: np.random.Generator,
    *,
    framed: bool = False,
    spaced: bool = False,
    is_refused: Callable[[tuple[SceneObject, ...]], object] = lambda _: False,
) -> tuple[SceneObject, ...] | None:
    """A layout in which all objects are in view and all goals in reach; None if none is found.

    `framed` also keeps each object wholly in a picture, which the benchmark's lenses always do.
    `spaced` insists that no place is beside two anchors of one object.
    `is_refused` is the caller's own test. If a layout with stages fails it, that is returned
    unchecked, since planning the stages is slow.
    """
    assets = {labels.name: load(labels.name, labels.folder) for labels in cast.objects}
    anchors = {anchor for pairs in cast.relations.values() for _, anchor in pairs}
    allows = partial(_allowed, robot, state) if framed else None
    placed: dict[str, SceneObject] = {}
    goals = cast.goals
    for _ in range(_REPAIRS):
        _place_the_rest(robot, cast, assets, placed, rng, allows, spaced=spaced)
        if len(placed) < len(assets):
            placed = {name: item for name, item in placed.items() if name in anchors}
            continue
        layout = tuple(placed[name] for name in assets)
        if cast.verbs and is_refused(layout):
            return layout
        bodies = {name: Body(assets[name], item.pose.matrix) for name, item in placed.items()}
        hidden = _hidden(robot, state, cast, bodies)
        misplaced = hidden or _beyond_reach(robot, state, bodies, goals)
        if misplaced is None:
            return layout
        if misplaced in anchors:
            return None
        del placed[misplaced]
        # What failed once is the likeliest to fail again, so it is checked first.
        goals.sort(key=lambda goal: goal.pick != misplaced)
    return None


def _place_the_rest(
    robot: Robot,
    cast: Cast,
    assets: Mapping[str, Asset],
    placed: dict[str, SceneObject],
    rng: np.random.Generator,
    allows: Callable[[Array, Array], Array] | None,
    *,
    spaced: bool,
) -> None:
    """Adds the missing objects to `placed`, up to the first that has no room."""
    for name, asset in assets.items():
        if name not in placed:
            spots = _spots(robot, cast, asset, rng)
            spots = _spaced(spots, name, cast, assets, placed, strictly=spaced)
            if not (item := _first_free(spots, cast, asset, placed, allows)):
                return
            placed[name] = item


def suits_rig(
    robot: Robot, state: Array, cast: Cast, objects: Sequence[SceneObject], *, moved: bool
) -> bool:
    """Whether another rig's layout will do for this one, whose bases may have `moved`."""
    if not in_frame(robot, state, corners_of(objects)).all():
        return False
    bodies = {item.id: Body(item.load(), item.pose.matrix) for item in objects}
    if _hidden(robot, state, cast, bodies, _STILL_VISIBLE):
        return False
    return not moved or (
        all(_clear_of_bases(robot, body.frame, body.size) for body in bodies.values())
        and not _beyond_reach(robot, state, bodies, cast.goals)
    )


def _hidden(
    robot: Robot, state: Array, cast: Cast, bodies: Mapping[str, Body], least: float = _MIN_VISIBLE
) -> str | None:
    """The first object of which less than this share is seen, if any."""
    supports = {name for pairs in cast.relations.values() for how, name in pairs if how == "on"}
    # A support hides nothing that stands on it, and what stands on it has to hide some of it.
    for below in (True, False):
        layer = {name: body for name, body in bodies.items() if (name in supports) == below}
        for name, share in visible_fractions(robot, state, layer).items():
            if share < least:
                return name
    return None


def _beyond_reach(
    robot: Robot, state: Array, bodies: Mapping[str, Body], goals: Sequence[Goal]
) -> str | None:
    """The object of the first goal that cannot be carried out, if any."""
    for goal in goals:
        if goal.stages:
            if action := first_out_of_reach(robot, state, bodies, goal):
                return action.object
        elif plan_grasp(robot, state, bodies, goal.pick, goal.place) is None:
            return goal.pick
    return None


def _allowed(robot: Robot, state: Array, frames: Array, size: Array) -> Array:
    """At which frames (N, 4, 4) a box is wholly in a picture, and clear of the bases."""
    framed = in_frame(robot, state, to_parent(frames, BOX_CORNERS * size), _FRAME_MARGIN)
    return framed & _clear_of_bases(robot, frames, size)


def _clear_of_bases(robot: Robot, frames: Array, size: Array) -> Array:
    bases = np.array([arm.chain.base[:3, 3] for arm in robot.arms.values()])
    return np.asarray(box_distance(to_local(frames, bases), size).min(axis=-1) >= _FROM_BASES)


def _spots(robot: Robot, cast: Cast, asset: Asset, rng: np.random.Generator) -> Array:
    """Random rows of x, y and yaw in the asset's area."""
    low, high = cast.areas.get(asset.name, SPAWN_AREA)
    spots = rng.uniform((*low, -np.pi), (*high, np.pi), (_SPOTS_TRIED, 3)).round(4)
    back = asset.size[:2] @ np.abs([np.cos(spots[:, 2]), np.sin(spots[:, 2])]) / 2
    spots = spots[spots[:, 0] - back >= _CLEAR_OF_BASES]
    if any(asset.name in goal.targets for goal in cast.goals):
        for arm in robot.arms.values():
            distances = np.linalg.norm(spots[:, :2] - arm.chain.base[:2, 3], axis=1)
            spots = spots[distances <= _SHARED_REACH]
    return spots


def _spaced(
    spots: Array,
    name: str,
    cast: Cast,
    assets: Mapping[str, Asset],
    placed: Mapping[str, SceneObject],
    *,
    strictly: bool,
) -> Array:
    """The spots at which no `beside` is met from the start, and no place can meet two.

    Unless `strictly`, a distance that no spot keeps is ignored.
    """
    actions = (each for goal in cast.goals for each in goal.actions)
    pairs = [(each.object, str(each.target)) for each in actions if each.kind == "beside"]
    reaches = {(a, b): beside_reach(assets[a].size, assets[b].size) for a, b in pairs}
    gaps = [(pair, reach + START_MARGIN) for pair, reach in reaches.items()]
    gaps += [
        ((one[1], other[1]), reaches[one] + reaches[other])
        for one, other in combinations(reaches, 2)
        if one[0] == other[0]
    ]
    for (first, second), least in gaps:
        if name in (first, second) and (other := placed.get(second if first == name else first)):
            far = np.linalg.norm(spots[:, :2] - other.position[:2], axis=1) > least
            spots = spots[far] if strictly or far.any() else spots
    return spots


def _first_free(
    spots: Array,
    cast: Cast,
    asset: Asset,
    placed: Mapping[str, SceneObject],
    allows: Callable[[Array, Array], Array] | None,
) -> SceneObject | None:
    """The asset at the first spot that is in its relations, apart from the others and allowed."""
    others, ground = dict(placed), 0.0
    for relation, name in cast.relations.get(asset.name, ()):
        anchor = placed[name]
        spots = spots[clearly_holds(relation, spots * (1, 1, 0), anchor)]
        if relation == "on" and (cavity := others.pop(name).cavity):
            frames = invert(anchor.pose.matrix) @ _frames(spots, 0)
            corners = to_parent(frames, BOX_CORNERS * asset.size)
            outwards = cavity.relative_radius(corners, cavity.floor_size).max(axis=1)
            # In the middle, it would leave no room for another.
            spots = spots[(outwards <= 1) & (outwards > _OFF_CENTRE)]
            ground = anchor.position[2] + cavity.floor_z
    # One of the first few is nearly always free.
    for batch in (spots[:_SPOTS_TRIED_FIRST], spots[_SPOTS_TRIED_FIRST:]):
        free = batch[_apart(batch, asset.size[:2], others.values())]
        if allows and len(free):
            free = free[allows(_frames(free, ground + asset.size[2] / 2), asset.size)]
        if len(free):
            x, y, yaw = free[0]
            return SceneObject.of(asset, x, y, yaw, ground)
    return None


def _frames(spots: Array, height: float) -> Array:
    return transform(spots * (1, 1, 0) + (0, 0, height)) @ rotation_about_z(spots[:, 2])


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
