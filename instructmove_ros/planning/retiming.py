"""Turns waypoints into one target for each control period, with bounded speed and acceleration."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.planners import Planner
from instructmove_ros.planning.rrt import MARGIN, interpolate, plan_path
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm
from instructmove_ros.robot.limiter import Limits

TRANSIT_SPEED = 0.6  # Of the hand, in m/s.
CAREFUL_SPEED = 0.18

_HEADROOM = 0.55  # The share of the speed limit that is used, so that the limiter adds little lag.


def retime_path(
    arm: Arm, path: Array, hand_speeds: Array, limits: Limits, pace: float = 1.0
) -> Array:
    """Targets for each control period: each leg at a steady speed, then smoothed over time.

    A moving average bounds the acceleration and a second one the jerk. They also round the
    corners, so check the result against obstacles. `pace` multiplies the speeds of the hand and
    the joints, and is at most 1.8.
    """
    top_speeds = limits.speeds(arm)
    top_speeds[:-1] *= _HEADROOM * pace
    hand_travel = np.linalg.norm(np.diff(arm.grasp_frame(path)[:, :3, 3], axis=0), axis=1)
    joint_times = (np.abs(np.diff(path, axis=0)) / top_speeds).max(axis=1)
    durations = np.maximum(joint_times, hand_travel / (hand_speeds * pace))
    knots = np.append(0, durations.cumsum()) * CONTROL_RATE
    targets = interpolate(path, knots, np.arange(np.ceil(knots[-1]) + 1))
    reversal = 2 * top_speeds[:-1].max() / limits.joint_acceleration
    for window in (int(np.ceil(reversal * CONTROL_RATE)) + 1, 3):
        padded = np.pad(targets, ((window - 1, window - 1), (0, 0)), mode="edge")
        targets = sliding_window_view(padded, window, axis=0).mean(axis=-1)
    targets[-1] = path[-1]
    return targets[1:]


def plan_motion(
    obstacles: Obstacles,
    start: Array,
    ending: Array,
    limits: Limits,
    rng: np.random.Generator,
    planner: Planner = plan_path,
    pace: float = 1.0,
) -> Array | None:
    """Targets that follow a planned path to the start of `ending`, then `ending` slowly."""
    transit = planner(obstacles, start, ending[0], rng)
    if transit is None:
        return None
    if (targets := retime_motion(obstacles, transit, ending, limits, pace)) is not None:
        return targets
    # Rounding the corners came too close to something, so stop at each of them.
    legs = [(np.stack(leg), np.array([TRANSIT_SPEED])) for leg in pairwise(transit)]
    legs.append((ending, np.full(len(ending) - 1, CAREFUL_SPEED)))
    return np.vstack([retime_path(obstacles.arm, *leg, limits, pace) for leg in legs])


def retime_motion(
    obstacles: Obstacles, transit: Array, ending: Array, limits: Limits, pace: float = 1.0
) -> Array | None:
    """Targets through `transit` and then `ending` with no stop, or None if that is not clear."""
    path = np.vstack([transit, ending[1:]])
    speeds = np.repeat([TRANSIT_SPEED, CAREFUL_SPEED], [len(transit) - 1, len(ending) - 1])
    targets = retime_path(obstacles.arm, path, speeds, limits, pace)
    needed = np.minimum(obstacles.gaps(path).min(axis=0) - 0.004, MARGIN / 2)
    return targets if (obstacles.gaps(targets) >= needed).all() else None
