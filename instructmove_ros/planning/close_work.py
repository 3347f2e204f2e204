"""Grasps, set-downs, carries and pushes among plain solids that stand a finger's width apart.

The spheres that guard a transit are too coarse for that, so these check the hand's outline.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import (
    Array,
    box_distance,
    invert,
    to_local,
    to_parent,
    transform,
    turn_about_z,
)
from instructmove_ros.planning.grasps import Grasp, approaches, plan_lift
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.planning.paths import resample
from instructmove_ros.planning.placements import leaning
from instructmove_ros.robot.embodiment import Arm

T = TypeVar("T")

PUSHING_OPENING = 0.018
"""Two fingertips this far apart keep an object straight, and still count as closed."""

_AMPLE, _LEAST = 0.008, -0.001  # Room around the hand: what is looked for, and what will do.
_GRASP_TRIES, _LANDING_TRIES = 60, 6
_LET_GO = 0.022  # The fingers open this much wider than the object.
_DROP = 0.003
_HOVER = 0.035  # Between the held object and the tallest thing nearby, before it is lowered.
_NEARBY = 0.12
_JUMP = 0.5  # Radians between waypoints that mean another branch of the inverse kinematics.
_PUSH_HEIGHT, _RUN_UP = 0.022, 0.02
# The fingers taper, so they must lean back for their tips to touch first, below the tipping point.
_PUSH_LEANS = np.radians([22, 15, 30, 8, 0, -8])


@dataclass(frozen=True, eq=False)
class Landing:
    """Where an object's centre is to rest, and the yaws that will do."""

    center: Array
    yaws: Array


@dataclass(frozen=True, eq=False)
class Descent:
    joints: Array
    opening: float
    """Of the gripper as it lets go."""


@dataclass(frozen=True, eq=False)
class Push:
    descent: Array
    stroke: Array
    """Joint angles down to behind the object, and from there along the table."""


def plan_take(
    arm: Arm, joints: Array, body: Body, others: Sequence[Body], landing: Landing | None, skip: int
) -> Grasp | None:
    """A grasp that leaves the others alone, here and at the landing."""

    def options() -> Iterator[tuple[float, Grasp]]:
        found = approaches(arm, joints, body, None, square=True)
        for frame, opening, approach in islice(found, _GRASP_TRIES):
            room = _hand_room(arm, approach, opening, others)
            lift = plan_lift(arm, frame, approach[-1]) if room > _LEAST else None
            if lift is None:
                continue
            if landing:
                held = Body(body.asset, invert(frame) @ body.frame)
                rooms = (room for room, _ in _descents(arm, lift[-1], held, others, landing))
                room = min(room, max(rooms, default=-np.inf))
            yield room, Grasp(arm, opening, approach, lift)

    return _roomiest(options(), skip)


def plan_descent(
    arm: Arm, joints: Array, held: Body, others: Sequence[Body], landing: Landing
) -> Descent | None:
    # The grasp had room, but the object may since have been measured a little differently.
    return _roomiest(_descents(arm, joints, held, others, landing), 0, least=-_AMPLE)


def plan_route(arm: Arm, start: Array, end: Array, held: Body, waypoints: Array) -> Array | None:
    """Joint angles that take the held object over points in plan, turning it on the way."""
    ends = (arm.grasp_frame(np.pad([start, end], ((0, 0), (0, 1)))) @ held.frame)[:, :3, 3]
    corners = np.vstack([ends[0, :2], waypoints, ends[1, :2]])
    knots = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    knots /= knots[-1]
    shares = np.union1d(knots, np.linspace(0, 1, 12))
    centers = np.column_stack(
        [resample(corners, knots, shares), np.interp(shares, (0, 1), ends[:, 2])]
    )
    guide = start + np.outer(shares, end - start)
    for lean in np.radians([0, 10, 20]):
        leans = leaning(arm, centers, lean * np.sin(np.pi * shares))
        turns = leans @ arm.chain.flange(guide)[:, :3, :3]
        path = arm.solve(transform(centers - turns @ held.frame[:3, 3], turns), guide)
        if _smooth(path):
            return path
    return None


def plan_push(
    arm: Arm,
    joints: Array,
    body: Body,
    others: Sequence[Body],
    offset: Array,
    skip: int,
) -> Push | None:
    """Slides the body by `offset`, in plan."""
    distance = float(np.linalg.norm(offset))
    heading = np.append(offset / distance, 0)
    ahead = turn_about_z(np.arctan2(heading[1], heading[0]))[:3, :3]
    depth = body.size[0] if body.round else np.abs(heading @ body.frame[:3, :3]) @ body.size
    outline = arm.hand_outline(PUSHING_OPENING)

    def options() -> Iterator[tuple[float, Push]]:
        for lean, flip in product(_PUSH_LEANS, (np.pi / 2, -np.pi / 2)):
            turn = ahead @ Rotation.from_euler("YZ", (np.pi - lean, flip)).as_matrix()
            points = outline @ turn.T
            lead = (points[points[:, 2] < body.size[2] - _PUSH_HEIGHT] @ heading).max()
            touch = np.append(body.frame[:2, 3], _PUSH_HEIGHT) - (depth / 2 + lead) * heading
            line = touch + np.outer(np.linspace(-_RUN_UP, distance, 4), heading)
            down = line[0] + np.outer(np.linspace(body.size[2] + _HOVER, 0, 4), (0, 0, 1))
            path = arm.solve(transform(np.vstack([down, line[1:]]), turn), joints)
            if _smooth(path):
                yield _hand_room(arm, path, PUSHING_OPENING, others), Push(path[:4], path[3:])

    return _roomiest(options(), skip)


def room_around(points: Array, bodies: Iterable[Body]) -> Array:
    """The distance from each point to the nearest of these, or above a bowl's inside."""
    room = np.full(points.shape[:-1], np.inf)
    for body in bodies:
        if body.asset.cavity:
            room = np.minimum(room, body.headroom(points))
            continue
        local, size = to_local(body.frame, points), body.size
        if body.round:
            radial = np.linalg.norm(local[..., :2], axis=-1)
            local, size = np.stack([radial, local[..., 2]], axis=-1), size[1:]
        room = np.minimum(room, box_distance(local, size))
    return room


def _descents(
    arm: Arm, joints: Array, held: Body, others: Sequence[Body], landing: Landing
) -> Iterator[tuple[float, Descent]]:
    across = held.size[0] if held.round else np.abs(held.frame[0, :3]) @ held.size
    opening = min(float(across) + _LET_GO, arm.max_opening)
    nearby = [b for b in others if np.linalg.norm((b.frame[:3, 3] - landing.center)[:2]) < _NEARBY]
    top = max((body.frame[2, 3] + body.size[2] / 2 for body in nearby), default=0)
    hover = max(top + held.size[2] / 2 - landing.center[2], 0) + _HOVER
    hands = transform(landing.center) @ turn_about_z(landing.yaws) @ invert(held.frame)
    lifts = transform(np.outer(np.linspace(hover, _DROP, 4), (0, 0, 1)))
    paths = arm.solve((lifts @ hands[:, None]).reshape(-1, 4, 4), joints).reshape(len(hands), 4, -1)
    paths = paths[[_smooth(path) for path in paths]]
    for path in paths[np.argsort(((paths[:, 0] - joints) ** 2).sum(axis=1))][:_LANDING_TRIES]:
        yield _hand_room(arm, path, opening, others), Descent(path, opening)


def _hand_room(arm: Arm, path: Array, opening: float, others: Sequence[Body]) -> float:
    frames = arm.grasp_frame(np.pad(path, ((0, 0), (0, 1))))
    points = to_parent(frames, arm.hand_outline(opening)).reshape(-1, 3)
    top = max((body.frame[2, 3] + body.size[2] / 2 for body in others), default=0)
    low = points[points[:, 2] < top + 2 * _AMPLE]
    if low[:, 2].min(initial=1) < 0.002:
        return -np.inf
    return float(room_around(low, others).min(initial=2 * _AMPLE))


def _smooth(path: Array) -> bool:
    """False as well if any of it is out of reach."""
    return bool(np.abs(np.diff(path, axis=0)).max() < _JUMP)


def _roomiest(options: Iterable[tuple[float, T]], skip: int, least: float = _LEAST) -> T | None:
    """The first option with ample room, or else the one with most. `skip` passes over some."""
    usable, ample = [], 0
    for room, option in options:
        if room > least:
            usable.append((min(room, _AMPLE), option))
        ample += room >= _AMPLE
        if ample > skip:
            break
    usable.sort(key=lambda pair: -round(pair[0], 3))
    return usable[min(skip, len(usable) - 1)][1] if usable else None
