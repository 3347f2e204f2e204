"""Plans the way to a recording's first pose, for one arm at a time, before either moves."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import FIRST_OBSTACLE, Box, Obstacles
from instructmove_ros.planning.planners import Planner
from instructmove_ros.planning.retiming import plan_motion
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import Limits

Move = tuple[Arm, Array]

_JOINT_SPEED = 0.8  # rad/s, of which `plan_motion` uses about half.
_GRIPPER_SPEED = 0.05
_THERE = 0.002  # Metres that any part of an arm may be from its goal, and need not move.
_SETTLING = CONTROL_RATE // 2  # Control periods.
_SLACK = 0.002  # Metres.


def approach(
    robot: Robot,
    state: Array,
    goal: Array,
    boxes: Mapping[str, Box],
    limits: Limits,
    planner: Planner,
) -> list[Move]:
    """Each arm with its targets. A gripper's are NaN, which keeps its grip, until it arrives."""
    arms = [a for a in robot.arms.values() if np.abs(goal - state)[a.span] @ a.levers > _THERE]
    for arm in arms:
        _check_goal(robot, arm, state, goal, boxes)
    speeds = {"joint_speed": _JOINT_SPEED, "gripper_speed": _GRIPPER_SPEED}
    slow = limits.model_copy(update={k: min(v, getattr(limits, k)) for k, v in speeds.items()})
    for stops in _itineraries(arms, state, goal):
        if (moves := _plan(robot, stops, state, list(boxes.values()), slow, planner)) is not None:
            return moves
    raise InstructMoveError(
        "the robot finds no clear path to the recording's first pose; send it home, and try again"
    )


def _check_goal(
    robot: Robot, arm: Arm, state: Array, goal: Array, boxes: Mapping[str, Box]
) -> None:
    """A planner accepts a goal that touches something, and would push it on the way."""
    ending = _ending(state[arm.span], goal[arm.span])
    for name, box in boxes.items():
        if Obstacles(robot, arm, goal, [box]).gaps(ending)[:, -1].min() < 0:
            raise InstructMoveError(
                f"the recording begins with the {arm.name} arm at the {name}, so it cannot be "
                "approached safely; clear the table, and pass --no-objects"
            )


def _itineraries(arms: Sequence[Arm], state: Array, goal: Array) -> Iterator[list[Move]]:
    """In either order, and then with the later arms waiting at home."""
    orders = list(permutations(arms))
    for order in orders:
        yield [(arm, goal[arm.span]) for arm in order]
    for order in orders if len(arms) > 1 else ():
        aside = [(arm, np.append(arm.home[:-1], state[arm.span][-1])) for arm in order[1:]]
        yield aside + [(arm, goal[arm.span]) for arm in order]


def _plan(
    robot: Robot,
    stops: Sequence[Move],
    state: Array,
    boxes: Sequence[Box],
    limits: Limits,
    planner: Planner,
) -> list[Move] | None:
    state, final, moves = state.copy(), state.copy(), []
    for arm, stop in stops:
        final[arm.span] = stop
    for arm, stop in stops:
        start = np.clip(state[arm.span], arm.lower, arm.upper)
        ending, obstacles = _ending(start, stop), Obstacles(robot, arm, state, boxes)
        # The arms may end close together, as they were recorded, but come no closer on the way.
        allowed = np.minimum(Obstacles(robot, arm, final, boxes).gaps(ending), 0) - _SLACK
        if (obstacles.gaps(ending) < allowed)[:, FIRST_OBSTACLE:].any():
            return None
        targets = plan_motion(obstacles, start, ending, limits, np.random.default_rng(0), planner)
        if targets is None:
            return None
        targets = np.vstack([targets, np.tile(stop, (_SETTLING, 1))])
        targets[np.abs(targets[:, -1] - start[-1]) < 1e-9, -1] = np.nan
        moves.append((arm, targets))
        state[arm.span] = stop
    return moves


def _ending(start: Array, stop: Array) -> Array:
    return np.stack([np.append(stop[:-1], start[-1]), stop])
