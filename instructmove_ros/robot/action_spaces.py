"""The action spaces, and the pair of functions between their actions and joint targets.

An action has each arm's joint angles, or its hand's position and rotation vector in `world`, and
then its opening in metres. A delta is the step from the previous *target*, so a sequence of them
sums to the targets however the arm lags. A rotation delta is about the world's axes, and an
opening is never a delta.
"""

from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from instructmove_ros.errors import choose
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.robot import rotations
from instructmove_ros.robot.differential_ik import DifferentialIK
from instructmove_ros.robot.embodiment import Arm, Robot

ActionSpace = Literal["joints", "joint_deltas", "hand_poses", "hand_deltas"]
ACTION_SPACES: tuple[ActionSpace, ...] = get_args(ActionSpace)
HAND_SPACES: tuple[ActionSpace, ...] = ("hand_poses", "hand_deltas")
DELTA_SPACES: tuple[ActionSpace, ...] = ("joint_deltas", "hand_deltas")
LARGEST = 50.0
"""Metres or radians, beyond which a pose or a delta is in other units."""

_HAND_AXES = ("x", "y", "z", "rx", "ry", "rz")
_TABLE_SLACK = 1e-4  # Metres, for rounding.


class Targets(NamedTuple):
    """The joint targets that some actions come to."""

    joints: Array
    """(N, D), with the openings."""
    unreachable: Array
    """(N,): whether a hand falls short of the row's pose."""


def to_actions(targets: Array, previous: Array, robot: Robot, space: ActionSpace) -> Array:
    """The actions (N, A) for joint targets (N, D). `previous` is the target before the first."""
    rows, parts = np.vstack([previous, targets]).astype(float), []
    for arm in robot.arms.values():
        joints = rows[:, arm.span]
        if space == "joints":
            motion = joints[1:, :-1]
        elif space == "joint_deltas":
            motion = np.diff(joints[:, :-1], axis=0)
        else:
            places, turns = arm.grasp_frame(joints)[:, :3, 3], _hand_quaternions(arm, joints)
            if space == "hand_deltas":
                steps = rotations.multiply(turns[1:], rotations.inverse(turns[:-1]))
                places, turns = np.diff(places, axis=0), rotations.shortest(steps)
            else:
                places, turns = places[1:], turns[1:]
            motion = np.hstack([places, rotations.to_vectors(turns)])
        parts += [motion, joints[1:, -1:]]
    return np.hstack(parts)


def to_targets(actions: Array, previous: Array, robot: Robot, space: ActionSpace) -> Targets:
    """The joint targets for finite actions (N, A). It undoes `to_actions`.

    Each row goes on from the one before it, so a delta that cannot be followed is not owed later.
    """
    actions = np.asarray(actions, float)
    targets, unreachable = np.empty((len(actions), len(previous))), np.zeros(len(actions), bool)
    for name, span in action_spans(robot, space).items():
        arm, motion = robot.arms[name], actions[:, span][:, :-1]
        start = previous[arm.span][:-1]
        if space in HAND_SPACES:
            motion, missed = _follow_hand(arm, motion, start, relative=space in DELTA_SPACES)
            unreachable |= missed
        elif space in DELTA_SPACES:
            motion = _sum_in_range(arm, motion, start)
        targets[:, arm.span] = np.column_stack([motion, actions[:, span][:, -1]])
    return Targets(targets, unreachable)


def hand_poses(states: Array, robot: Robot) -> Array:
    """The states (N, D) as the space `hand_poses` has them."""
    return to_actions(states, states[0], robot, "hand_poses")


def space_named(name: str) -> ActionSpace:
    return cast(ActionSpace, choose("action_space", name, ACTION_SPACES))


def action_spans(robot: Robot, space: ActionSpace) -> dict[str, slice]:
    """Where each arm's part of an action lies. Its last number is the opening."""
    if space not in HAND_SPACES:
        return {name: arm.span for name, arm in robot.arms.items()}
    size = len(_HAND_AXES) + 1
    return {name: slice(i * size, (i + 1) * size) for i, name in enumerate(robot.arms)}


def action_names(robot: Robot, space: ActionSpace) -> list[str]:
    """A name for each number of an action, such as `left_joint1`, `left_rx` or `left_delta_x`."""
    names = []
    for arm in robot.arms.values():
        *parts, gripper = arm.joint_names
        if space in HAND_SPACES:
            parts = [f"{arm.name}_{axis}" for axis in _HAND_AXES]
        if space in DELTA_SPACES:
            parts = [f"{arm.name}_delta_{part.removeprefix(f'{arm.name}_')}" for part in parts]
        names += [*parts, gripper]
    return names


def _hand_quaternions(arm: Arm, configurations: Array) -> Array:
    """The hand's rotations (N, 4), with a sign that is continuous in the joint angles.

    A hand that points down has made half a turn, where the shortest rotation vector changes sign.
    A product along the chain does not. Its sign is the one that is shortest at home.
    """
    chain, angles = arm.chain, np.vstack([arm.home, configurations])[:, :-1]
    turns = np.array([0.0, 0, 0, 1])
    for origin, angle in zip(chain.origins, angles.T, strict=True):
        turns = rotations.multiply(turns, Pose.from_matrix(origin).quaternion)
        turns = rotations.multiply(turns, rotations.from_vectors(angle[:, None] * (0, 0, 1)))
    base = rotations.shortest(Pose.from_matrix(chain.base).quaternion)
    return rotations.multiply(base, turns[1:] * np.copysign(1, turns[0, 3]))


def _follow_hand(arm: Arm, rows: Array, start: Array, *, relative: bool) -> tuple[Array, Array]:
    """The joint angles for poses or deltas (N, 6), and a mask of the rows that are not reached."""
    hand = DifferentialIK(arm, start)
    joints, missed = np.empty((len(rows), len(start))), np.empty(len(rows), bool)
    for index, pose in enumerate(transform(rows[:, :3], rotations.matrices_of(rows[:, 3:]))):
        if relative:
            pose[:3, :3] = pose[:3, :3] @ hand.pose[:3, :3]
            pose[:3, 3] += hand.pose[:3, 3]
        is_under_table, pose[2, 3] = pose[2, 3] < -_TABLE_SLACK, max(pose[2, 3], 0)
        missed[index] = not hand.approach(pose, is_step=relative) or is_under_table
        joints[index] = hand.joints
    return joints, missed


def _sum_in_range(arm: Arm, deltas: Array, start: Array) -> Array:
    joints = np.empty_like(deltas)
    for index, delta in enumerate(deltas):
        start = joints[index] = np.clip(start + delta, arm.chain.lower, arm.chain.upper)
    return joints
