"""A leader made of keys: they move one hand at a time, in the world's directions."""

from collections.abc import Collection

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Robot

HELP = (
    "1, 2: left or right arm. W, S: forward, back. A, D: left, right. Q, E: up, down. "
    "I, K: tilt up, down. J, L: twist. U, O: turn. Z, X: close, open."
)
KEY_TIMEOUT = 0.3
"""Seconds. Keys count as released unless the page keeps saying that they are held."""

_SPEED, _TURN_SPEED, _GRIPPER_SPEED = 0.12, 0.7, 0.1
_LOWEST = 0.008  # Metres from the table to between the finger pads.
_MAX_JOINT_SPEED = 2.0


class KeyboardLeader:
    """The configurations of two imaginary leader arms, in `state`."""

    def __init__(self, robot: Robot, state: Array) -> None:
        self._arms = list(robot.arms.values())
        self._arm = self._arms[0]
        self.state = state.copy()

    @property
    def driven_arm(self) -> str:
        return self._arm.name

    def rest_at(self, state: Array) -> None:
        """Take the followers' joint angles, and keep any grip."""
        for arm in self._arms:
            self.state[arm.span][:-1] = state[arm.span][:-1]

    def press(self, keys: Collection[str], seconds: float) -> None:
        """Moves the hand for `seconds` under these keys, unless the arm cannot."""

        def axis(pair: str) -> int:
            return (pair[0] in keys) - (pair[1] in keys)

        for key, arm in zip("12", self._arms, strict=True):
            self._arm = arm if key in keys else self._arm
        arm, configuration = self._arm, self.state[self._arm.span]
        configuration[-1] = np.clip(
            configuration[-1] + axis("xz") * _GRIPPER_SPEED * seconds, 0, arm.max_opening
        )
        shift = np.array([axis("ws"), axis("ad"), axis("qe")]) * _SPEED * seconds
        frame = arm.grasp_frame(configuration)
        sideways = np.array([np.sin(configuration[0]), -np.cos(configuration[0]), 0])
        turn = axis("ik") * sideways + axis("lj") * frame[:3, 2] + axis("uo") * np.array([0, 0, 1])
        if not shift.any() and not turn.any():
            return
        frame[:3, :3] = (
            Rotation.from_rotvec(turn * _TURN_SPEED * seconds).as_matrix() @ frame[:3, :3]
        )
        frame[:3, 3] += shift
        frame[2, 3] = max(frame[2, 3], _LOWEST)
        (joints,) = arm.solve(frame[None], configuration[:-1])
        change = np.abs(joints - configuration[:-1]).max()
        if change < 0.5:
            configuration[:-1] += (joints - configuration[:-1]) * min(
                1, _MAX_JOINT_SPEED * seconds / max(change, 1e-9)
            )
