"""Chooses an arm and a grasp: many candidates, filtered by reach and collision, cheapest first."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import (
    Array,
    invert,
    rotation_about_z,
    to_local,
    to_parent,
    transform,
)
from instructmove_ros.planning.grasp_sampling import TIP_CLEARANCE, sample_grasps, sample_surface
from instructmove_ros.planning.obstacles import Body, Obstacles
from instructmove_ros.planning.placements import lean_rotations, plan_placement
from instructmove_ros.planning.rrt import densify, with_opening
from instructmove_ros.robot.embodiment import Arm, Gripper, Robot

# Tilts about the closing axis keep the pads on the same faces; rolls, across it, do not.
_TILTS, _ROLLS, _FLIPS = np.radians(
    list(product((0, 15, -15, 30, -30, 45, -45), (0, 12, -12), (0, 180)))
).T
_WRISTS = Rotation.from_euler("XYZ", np.column_stack([np.pi + _TILTS, _ROLLS, _FLIPS])).as_matrix()
_WRIST_COSTS = 0.8 * _TILTS**2 + 3 * np.abs(_ROLLS)
_JOINT_COST = 0.12  # For each squared radian from the present pose.

_OPENING_MARGIN = 0.03  # The fingers open this much wider than the object.
_STAND_OFF = 0.05  # Between the object's top and the fingertips, before the approach.
_LIFT = 0.12
_LIFT_LEANS = np.radians([0, 8, 16, 26, 38])
_CLEARANCE = 0.002
_SPARE = 0.015  # Around a placement, since the object will not sit in the hand exactly as planned.
_TRIES = 14
_FIRST_BATCH = 72


@dataclass(frozen=True, eq=False)
class Grasp:
    """A planned grasp: the arm, its gripper's opening in metres, and two paths (N, joints)."""

    arm: Arm
    opening: float
    approach: Array  # A straight line from the stand-off to the grasp.
    lift: Array  # From the grasp upwards.


def plan_grasp(
    robot: Robot,
    state: Array,
    bodies: Mapping[str, Body],
    target: str,
    container: str | None = None,
    skip: int = 0,
) -> Grasp | None:
    """A grasp from which the object can be lifted and, if one is named, put in the container.

    The nearer arm is preferred. `skip` passes over that many of the best grasps.
    """
    position = bodies[target].frame[:3, 3]
    arms = sorted(robot.arms.values(), key=lambda a: np.linalg.norm(a.chain.base[:3, 3] - position))
    grasps = (g for arm in arms for g in _grasps(robot, arm, state, bodies, target, container))
    best = list(islice(grasps, skip + 1))
    return best[-1] if best else None


def _grasps(
    robot: Robot,
    arm: Arm,
    state: Array,
    bodies: Mapping[str, Body],
    target: str,
    container: str | None,
) -> Iterator[Grasp]:
    body = bodies[target]
    others = {name: other for name, other in bodies.items() if name != target}
    support = support_of(body, others.values())
    obstacles = Obstacles(robot, arm, state, (b for b in others.values() if b is not support))
    options = plan_approaches(arm, state[arm.span][:-1], body, support)
    for frame, opening, approach in islice(options, _TRIES):
        if not obstacles.clear(densify(arm, with_opening(approach, opening)), _CLEARANCE):
            continue
        lift = plan_lift(arm, frame, approach[-1])
        if lift is None or not obstacles.clear(densify(arm, with_opening(lift, opening)), 0):
            continue
        lifted = state.copy()
        lifted[arm.span] = np.append(lift[-1], opening)
        held = Body(body.asset, invert(frame) @ body.frame)
        if container is not None:
            descent = plan_placement(robot, arm, lifted, others, held, container, opening, _SPARE)
            if descent is None:
                continue
        yield Grasp(arm, opening, approach, lift)


def support_of(body: Body, others: Iterable[Body]) -> Body | None:
    """The container that it stands in or on, if any."""
    center = body.frame[None, :3, 3]
    return next((b for b in others if b.asset.cavity and 0 < b.headroom(center)[0] < np.inf), None)


def hand_fits(
    arm: Arm, frame: Array, opening: float, back: float, body: Body, support: Body | None
) -> bool:
    """Whether the open hand, from this far back, touches neither the body nor its support."""
    points = to_local(invert(body.frame) @ frame, sample_surface(body.asset))
    if _hand_hits(arm.gripper, points, opening):
        return False
    return not (support and _hits_support(support, arm, frame, opening, back))


def plan_approaches(
    arm: Arm, joints: Array, body: Body, support: Body | None, *, square: bool = False
) -> Iterator[tuple[Array, float, Array]]:
    """Grasp frames that the arm can reach in a straight line, with their openings and paths.

    `square` keeps those whose fingers close flat on the faces, and so do not turn the object.
    """
    frames, openings, costs = _candidates(arm, body, support)
    if square:
        along = np.abs(frames[:, :3, 0] @ body.frame[:3, :3])
        flat = along[:, 2] < 0.01 if body.round else along.max(axis=1) > 0.999
        frames, openings, costs = frames[flat], openings[flat], costs[flat]
    top = body.frame[2, 3] + np.abs(body.frame[2, :3]) @ body.asset.size / 2
    backs = (top - frames[:, 2, 3] + _STAND_OFF) / -frames[:, 2, 2]
    for index, at in _reachable(arm, joints, frames, backs, costs):
        frame, opening = frames[index], float(openings[index])
        if not hand_fits(arm, frame, opening, backs[index], body, support):
            continue
        approach = arm.solve(_retracted(frame, np.linspace(backs[index], 0, 4)), at)
        if np.abs(np.diff(approach, axis=0)).max() < 0.4:
            yield frame, opening, approach


def _reachable(
    arm: Arm, joints: Array, frames: Array, backs: Array, costs: Array
) -> Iterator[tuple[int, Array]]:
    """Candidates by index, with their joints. The poor ones are solved only if they are needed."""
    for batch in np.split(np.argsort(costs.round(6), kind="stable"), [_FIRST_BATCH]):
        if not len(batch):
            return
        both = np.vstack([frames[batch], _retracted(frames[batch], backs[batch])])
        at, before = arm.solve(both, joints).reshape(2, len(batch), len(joints))
        travel = _JOINT_COST * ((at - joints) ** 2).sum(axis=1)
        total = costs[batch] + travel + np.abs(at - before).max(axis=1) / 2
        for row in np.argsort(total.round(6), kind="stable")[: np.isfinite(total).sum()]:
            yield batch[row], at[row]


def _retracted(frames: Array, distances: Array) -> Array:
    return frames @ transform(np.outer(distances, (0, 0, -1)))


def _candidates(arm: Arm, body: Body, support: Body | None) -> tuple[Array, Array, Array]:
    """World grasp frames, gripper openings and costs: every sampled grasp at every wrist tilt."""
    found = sample_grasps(body.asset, arm.gripper)
    level = body.frame @ transform(found.centers) @ rotation_about_z(found.yaws)
    frames = (level[:, None] @ transform(rotation=_WRISTS)).reshape(-1, 4, 4)
    openings = np.repeat(np.minimum(found.widths + _OPENING_MARGIN, arm.max_opening), len(_WRISTS))
    costs = (found.costs[:, None] + _WRIST_COSTS).ravel()

    # A tilted fingertip hangs lower. Rise to clear the ground, at the price of a shallower hold.
    closing, sideways, down = np.abs(frames[:, 2, :3]).T
    hang = closing * (openings / 2 + arm.gripper.tip) + (sideways + down) * arm.gripper.pad / 2
    heights = frames[:, 2, 3]
    if support:
        heights = np.minimum(heights, support.headroom(frames[:, :3, 3]))
    rise = np.maximum(TIP_CLEARANCE + hang - heights, 0)
    frames[:, 2, 3] += rise
    usable = (rise < min(0.012, body.asset.size[2] / 4)) & (frames[:, 2, 2] < -0.5)
    return frames[usable], openings[usable], (costs + rise / 0.01)[usable]


def _hits_support(support: Body, arm: Arm, frame: Array, opening: float, back: float) -> bool:
    """Whether the hand, coming from this far back, touches the support's floor, wall or rim."""
    line = _retracted(frame, np.arange(0, back, 0.01))
    return bool(support.headroom(to_parent(line, arm.hand_outline(opening))).min() < _CLEARANCE)


def _hand_hits(gripper: Gripper, points: Array, opening: float) -> bool:
    """Whether an object's points, in the grasp frame, are in the way of the palm or a finger."""
    closing, sideways, depth = np.abs(points[:, 0]), np.abs(points[:, 1]), points[:, 2]
    half = gripper.pad / 2
    half_width = half + 0.003 + np.maximum(half - depth, 0) * gripper.taper
    on_finger = (closing > opening / 2 - 0.0025) & (sideways < half_width) & (depth < half + 0.002)
    return bool((on_finger | (depth < -gripper.palm_depth)).any())


def plan_lift(arm: Arm, frame: Array, joints: Array) -> Array | None:
    """Joint angles (5, joints) straight up from a grasp, leaning outwards as little as possible."""
    progress = np.linspace(0, 1, 5)
    leans = lean_rotations(arm, frame[:3, 3], np.outer(_LIFT_LEANS, progress**2).ravel())
    positions = frame[:3, 3] + np.outer(np.tile(progress, len(_LIFT_LEANS)), (0, 0, _LIFT))
    paths = arm.solve(transform(positions, leans @ frame[:3, :3]), joints)
    for path in paths.reshape(len(_LIFT_LEANS), len(progress), -1):
        if np.abs(np.diff(path, axis=0)).max() < 0.4:
            return path
    return None
