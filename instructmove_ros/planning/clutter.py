"""Plans grasps, set-downs, carries, pushes and presses among solids a finger's width apart.

The arm's collision spheres are too coarse for that, so these check the hand's outline instead.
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
    rotation_about_z,
    to_local,
    to_parent,
    transform,
)
from instructmove_ros.planning.grasps import Grasp, plan_approaches, plan_lift
from instructmove_ros.planning.obstacles import Body, Obstacles
from instructmove_ros.planning.placements import lean_rotations
from instructmove_ros.planning.rrt import interpolate, with_opening
from instructmove_ros.robot.embodiment import Arm, Robot

T = TypeVar("T")

PUSHING_OPENING = 0.018
"""Two fingertips this far apart keep an object straight, and still count as closed."""

_AMPLE, _LEAST = 0.008, -0.001  # Metres around the hand: preferred, and the least accepted.
_GRASP_TRIES, _LANDING_TRIES = 60, 6
_RELEASE_MARGIN = 0.022  # The fingers open this much wider than the object.
_DROP = 0.003
_HOVER = 0.035  # Between the held object and the tallest thing nearby, before it is lowered.
_NEARBY = 0.12
_JUMP = 0.5  # Radians between waypoints that mean another branch of the inverse kinematics.
_CARRY_LEANS = np.radians([0, 10, 20])
_GAPS = np.arange(0.03, 0.005, -0.002)  # Between an object and its anchor, the best first.
_PRESS = 0.002  # How far below an object's top the fingertips aim.
_PRESS_LEANS, _PRESS_TURNS = np.radians([0, 12, 24]), np.radians([90, -90, 0, 180])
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
    """A path that lowers a held object to its landing."""

    joints: Array  # (N, joints)
    opening: float  # Of the gripper as it lets go, in metres.


@dataclass(frozen=True, eq=False)
class Push:
    """The two paths of a push, each (N, joints)."""

    descent: Array  # Down to behind the object.
    stroke: Array  # From there along the table.


class ClutterPlanner:
    """Plans for one arm from a robot state. `others` leaves out the object that it works on."""

    def __init__(self, robot: Robot, arm: Arm, state: Array, others: Sequence[Body]) -> None:
        self._arm, self._joints, self._others = arm, state[arm.span][:-1].copy(), others
        self._robot_and_table = Obstacles(robot, arm, state, ())

    def plan_grasp(self, body: Body, landing: Landing | None, skip: int) -> Grasp | None:
        """A grasp that touches no other object, here or at the landing, past the `skip` best."""
        return _clearest(self._grasps(body, landing), skip)

    def plan_descent(self, held: Body, landing: Landing) -> Descent | None:
        """A path that lowers the held body, whose frame is in the grasp frame, to the landing."""
        # The grasp had room, but the object may since have been measured a little differently.
        return _clearest(self._descents(self._joints, held, landing), 0, least=-_AMPLE)

    def plan_carry(self, held: Body, waypoints: Array, end: Array) -> Array | None:
        """A path to the joint angles `end` that takes the held object over points (N, 2)."""
        arm, start = self._arm, self._joints
        ends = (arm.grasp_frame(with_opening(np.stack([start, end]), 0)) @ held.frame)[:, :3, 3]
        corners = np.vstack([ends[0, :2], waypoints, ends[1, :2]])
        knots = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
        knots /= knots[-1]
        shares = np.union1d(knots, np.linspace(0, 1, 12))
        heights = np.interp(shares, (0, 1), ends[:, 2])
        centers = np.column_stack([interpolate(corners, knots, shares), heights])
        guide = start + np.outer(shares, end - start)
        for lean in _CARRY_LEANS:
            leans = lean_rotations(arm, centers, lean * np.sin(np.pi * shares))
            turns = leans @ arm.chain.flange(guide)[:, :3, :3]
            path = arm.solve(transform(centers - turns @ held.frame[:3, 3], turns), guide)
            if _is_smooth(path) and self._clearance(path, held.size[1]) > _LEAST:
                return path
        return None

    def plan_push(self, body: Body, heading: Array, distance: float, skip: int) -> Push | None:
        """A push that slides the body `distance` metres along a level unit vector."""
        return _clearest(self._pushes(body, heading, distance), skip)

    def plan_press(self, body: Body) -> Array | None:
        """A path (N, joints) on which closed fingers come down on the middle of the body's top."""
        return _clearest(self._presses(body), 0)

    def landing_beside(self, body: Body, anchor: Body, way: Array) -> Landing:
        """The place, in the direction `way` from the anchor, that is clearest of every object."""
        centers = anchor.frame[:3, 3] + np.outer((anchor.size[0] + body.size[0]) / 2 + _GAPS, way)
        centers[:, 2] = body.size[2] / 2
        return Landing(centers[self.distances(centers).round(4).argmax()], resting_yaws(body))

    def distances(self, points: Array) -> Array:
        """The distance from each point to the nearest other object, or down to a bowl's inside."""
        nearest = np.full(points.shape[:-1], np.inf)
        for body in self._others:
            if body.asset.cavity:
                nearest = np.minimum(nearest, body.headroom(points))
                continue
            local, size = to_local(body.frame, points), body.size
            if body.round:
                radial = np.linalg.norm(local[..., :2], axis=-1)
                local, size = np.stack([radial, local[..., 2]], axis=-1), size[1:]
            nearest = np.minimum(nearest, box_distance(local, size))
        return nearest

    def _grasps(self, body: Body, landing: Landing | None) -> Iterator[tuple[float, Grasp]]:
        found = plan_approaches(self._arm, self._joints, body, None, square=True)
        for frame, opening, approach in islice(found, _GRASP_TRIES):
            gap = self._clearance(approach, opening)
            lift = plan_lift(self._arm, frame, approach[-1]) if gap > _LEAST else None
            if lift is None or not self._robot_and_table.clear(with_opening(lift, opening), 0):
                continue
            if landing:
                held = Body(body.asset, invert(frame) @ body.frame)
                gaps = (gap for gap, _ in self._descents(lift[-1], held, landing))
                gap = min(gap, max(gaps, default=-np.inf))
            yield gap, Grasp(self._arm, opening, approach, lift)

    def _descents(
        self, joints: Array, held: Body, landing: Landing
    ) -> Iterator[tuple[float, Descent]]:
        arm, center = self._arm, landing.center
        opening = min(_width(held, np.array([1, 0, 0])) + _RELEASE_MARGIN, arm.max_opening)
        nearby = (b for b in self._others if np.linalg.norm(b.frame[:2, 3] - center[:2]) < _NEARBY)
        hover = max(_top(nearby) + held.size[2] / 2 - center[2], 0) + _HOVER
        hands = transform(center) @ rotation_about_z(landing.yaws) @ invert(held.frame)
        lifts = transform(np.outer(np.linspace(hover, _DROP, 4), (0, 0, 1)))
        paths = arm.solve((lifts @ hands[:, None]).reshape(-1, 4, 4), joints)
        usable = filter(_is_smooth, paths.reshape(len(hands), len(lifts), -1))
        for path in sorted(usable, key=lambda p: ((p[0] - joints) ** 2).sum())[:_LANDING_TRIES]:
            yield self._clearance(path, opening), Descent(path, opening)

    def _pushes(self, body: Body, heading: Array, distance: float) -> Iterator[tuple[float, Push]]:
        ahead = rotation_about_z(np.arctan2(heading[1], heading[0]))[:3, :3]
        back = np.append(body.frame[:2, 3], _PUSH_HEIGHT) - _width(body, heading) / 2 * heading
        outline = self._arm.hand_outline(PUSHING_OPENING)
        for lean, flip in product(_PUSH_LEANS, (np.pi / 2, -np.pi / 2)):
            turn = ahead @ Rotation.from_euler("YZ", (np.pi - lean, flip)).as_matrix()
            points = outline @ turn.T
            lead = (points[points[:, 2] < body.size[2] - _PUSH_HEIGHT] @ heading).max()
            line = back + np.outer(np.linspace(-_RUN_UP, distance, 4) - lead, heading)
            down = line[0] + np.outer(np.linspace(body.size[2] + _HOVER, 0, 4), (0, 0, 1))
            path = self._arm.solve(transform(np.vstack([down, line[1:]]), turn), self._joints)
            if _is_smooth(path):
                yield self._clearance(path, PUSHING_OPENING), Push(path[:4], path[3:])

    def _presses(self, body: Body) -> Iterator[tuple[float, Array]]:
        arm, top = self._arm, body.frame[:3, 3] + (0, 0, body.size[2] / 2)
        line = top + np.outer(np.linspace(2 * _HOVER, -_PRESS, 4), (0, 0, 1))
        outward = np.arctan2(*(top - arm.chain.base[:3, 3])[1::-1])
        for lean, turn in product(lean_rotations(arm, top, _PRESS_LEANS), _PRESS_TURNS):
            hand = lean @ Rotation.from_euler("ZX", (outward + turn, np.pi)).as_matrix()
            frames = transform(line - arm.gripper.pad / 2 * hand[:, 2], hand)
            if _is_smooth(path := arm.solve(frames, self._joints)):
                yield self._clearance(path, 0), path

    def _clearance(self, joints: Array, opening: float) -> float:
        """The least distance from the hand to another object along a path, up to `_AMPLE`."""
        path = with_opening(joints, opening)
        if not self._robot_and_table.clear(path, 0):
            return -np.inf
        points = to_parent(self._arm.grasp_frame(path), self._arm.hand_outline(opening))
        low = points[points[..., 2] < _top(self._others) + _AMPLE]
        return float(self.distances(low).min(initial=_AMPLE))


def landing_on(body: Body, support: Body) -> Landing:
    """The middle of another body's top, or of its floor if it is a container."""
    ground = support.asset.cavity.floor_z if support.asset.cavity else support.size[2] / 2
    return Landing(support.frame[:3, 3] + (0, 0, ground + body.size[2] / 2), resting_yaws(body))


def resting_yaws(body: Body) -> Array:
    turns = 12 if body.round else 4
    return np.arange(turns) * 2 * np.pi / turns


def _top(bodies: Iterable[Body]) -> float:
    return max((body.frame[2, 3] + body.size[2] / 2 for body in bodies), default=0)


def _width(body: Body, axis: Array) -> float:
    return float(body.size[0] if body.round else np.abs(axis @ body.frame[:3, :3]) @ body.size)


def _is_smooth(path: Array) -> bool:
    """Whether a path is all within reach, with no jump between two waypoints."""
    return bool(np.abs(np.diff(path, axis=0)).max() < _JUMP)


def _clearest(options: Iterable[tuple[float, T]], skip: int, least: float = _LEAST) -> T | None:
    """The first option with ample clearance, or else the one with most, past the `skip` best."""
    usable, ample = [], 0
    for gap, option in options:
        if gap > least:
            usable.append((min(gap, _AMPLE), option))
        ample += int(gap >= _AMPLE)
        if ample > skip:
            break
    usable.sort(key=lambda pair: -round(pair[0], 3))
    return usable[min(skip, len(usable) - 1)][1] if usable else None
