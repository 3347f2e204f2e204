"""Random variations of a planned grasp or path. Each stays near the plan, and as clear as it."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, transform
from instructmove_ros.planning.grasps import Grasp, hand_fits, plan_lift, support_of
from instructmove_ros.planning.obstacles import Body, Obstacles
from instructmove_ros.planning.rrt import densify, interpolate, required_gaps, with_opening
from instructmove_ros.robot.embodiment import Arm, Robot

_TRIES = 4
# The most by which a grasp varies, in radians and metres.
_TILT, _TURN = np.radians([8, 7])  # About the closing axis, and about the fingers.
_SLIDE, _RISE, _WIDER = 0.005, 0.004, 0.012
_ASIDE = 0.018  # Of the stand-off, from the line on which the fingers come down.
_NEAR = 0.4  # Radians from the planned joints. Further is another pose of the arm.
_CLEARANCE = 0.003

# The most by which a path bows, as shares of the hand's travel: sideways and upwards.
_BOW, _ARCH = 0.2, 0.25
_BOW_TURN = 0.12  # Radians, about each axis.
_SHORTEST = 0.06  # Metres of travel, below which a path is left straight.

_TURN_LEVER = 0.15  # Metres of error in position that count as much as a radian of rotation.
_DAMPING = 0.02


def joint_step(arm: Arm, configuration: Array, shift: Array, turn: Array) -> Array:
    """The change of configuration that moves and turns the hand a little, along world axes.

    It is a damped least-squares step, so it stays small even where the arm cannot do that.
    """
    frames = arm.chain.frames(configuration[:-1])[1:]
    axes, hand = frames[:, :3, 2], arm.grasp_frame(configuration)[:3, 3]
    jacobian = np.hstack([np.cross(axes, hand - frames[:, :3, 3]), _TURN_LEVER * axes]).T
    gram = jacobian @ jacobian.T + _DAMPING**2 * np.eye(6)
    return np.append(jacobian.T @ np.linalg.solve(gram, np.append(shift, _TURN_LEVER * turn)), 0)


def bowed_paths(obstacles: Obstacles, path: Array, rng: np.random.Generator) -> Iterator[Array]:
    """A few clear versions of a path, each with its middle moved sideways and upwards."""
    arm = obstacles.arm
    travel = np.linalg.norm(np.diff(arm.grasp_frame(path[[0, -1]])[:, :3, 3], axis=0))
    needed = required_gaps(obstacles, path[0], path[-1])
    if travel < _SHORTEST or needed is None:
        return
    knots = np.append(0, (np.abs(np.diff(path, axis=0)) @ arm.levers).cumsum())
    shares = np.linspace(0, 1, 9)
    points = interpolate(path, knots / knots[-1], shares)
    for _ in range(_TRIES):
        shift = travel * rng.uniform((-_BOW, -_BOW, 0), (_BOW, _BOW, _ARCH))
        step = joint_step(arm, points[4], shift, rng.uniform(-_BOW_TURN, _BOW_TURN, 3))
        bowed = np.clip(points + np.outer(4 * shares * (1 - shares), step), arm.lower, arm.upper)
        if (obstacles.gaps(densify(arm, bowed)) >= needed).all():
            yield bowed


def vary_grasp(
    robot: Robot,
    state: Array,
    grasp: Grasp,
    body: Body,
    others: Sequence[Body],
    rng: np.random.Generator,
    *,
    square: bool = False,
) -> Grasp:
    """A grasp of the same faces from a slightly other pose, or this one if none is clear.

    `square` keeps the pads flat on the faces, so that they do not turn the object.
    """
    arm, support = grasp.arm, support_of(body, others)
    obstacles = Obstacles(robot, arm, state, (other for other in others if other is not support))
    stand_off, planned = arm.grasp_frame(with_opening(grasp.approach[[0, -1]], 0))
    back = float(np.linalg.norm((stand_off - planned)[:3, 3]))
    needed = np.minimum(_least_gaps(obstacles, grasp), _CLEARANCE)
    for _ in range(_TRIES):
        tilt, turn, slide = rng.uniform(-1, 1, 3) * (_TILT, 0 if square else _TURN, _SLIDE)
        rise = rng.uniform(0, min(_RISE, body.size[2] / 8))
        turned = Rotation.from_euler("XZ", (tilt, turn)).as_matrix()
        frame = planned @ transform((0, slide, -rise), turned)
        opening = min(grasp.opening + rng.uniform(0, 0 if square else _WIDER), arm.max_opening)
        line = np.outer(np.linspace(back, 0, len(grasp.approach)), (0, 0, -1))
        line[0, :2] = rng.uniform(-_ASIDE, _ASIDE, 2)
        approach = arm.solve(frame @ transform(line), grasp.approach)
        is_near = np.abs(approach - grasp.approach).max() < _NEAR
        if not (is_near and hand_fits(arm, frame, opening, back, body, support)):
            continue
        if (lift := plan_lift(arm, frame, approach[-1])) is not None:
            varied = Grasp(arm, opening, approach, lift)
            if (_least_gaps(obstacles, varied) >= needed).all():
                return varied
    return grasp


def _least_gaps(obstacles: Obstacles, grasp: Grasp) -> Array:
    path = with_opening(np.vstack([grasp.approach, grasp.lift]), grasp.opening)
    return obstacles.gaps(densify(grasp.arm, path)).min(axis=0)
