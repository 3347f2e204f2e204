"""A leader made of the page's keys or gamepad: it moves one hand, in the world's directions."""

from collections.abc import Collection

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import may_hold_object
from instructmove_ros.rig.console.drive_keys import strengths
from instructmove_ros.robot.embodiment import Arm, Robot

_ARMS_HELP = {"keyboard": "1, 2", "gamepad": "LB, RB"}
_HELP = {
    "keyboard": (
        "W, S: forward, back. A, D: left, right. Q, E: up, down. "
        "I, K: tilt up, down. J, L: twist. U, O: turn. Z, X: close, open."
    ),
    "gamepad": (
        "Left stick: move. Right stick: up, down, turn. D-pad: tilt, twist. RT, LT: close, open."
    ),
}
_SPEED, _TURN_SPEED, _GRIPPER_SPEED = 0.12, 0.7, 0.1
_LOWEST = 0.008  # Metres from the table to between the finger pads.
_MAX_JOINT_SPEED = 2.0
_JUMP = 0.5  # Radians. A solution that is farther away has another elbow or wrist.
_TURN_WEIGHT, _DAMPING = 0.01, 0.002  # Metres of the hand's travel that a radian is worth.
_ASTRAY = 0.3  # The share of a step by which the hand may miss it.


def keys_help(leader: str, robot: Robot) -> str:
    """How to drive with this leader. It is empty unless the page drives."""
    if leader not in _HELP or len(robot.arms) == 1:
        return _HELP.get(leader, "")
    return f"{_ARMS_HELP[leader]}: {' or '.join(robot.arms)} arm. {_HELP[leader]}"


class KeyboardLeader:
    """The configurations of imaginary leader arms, in `state`."""

    def __init__(self, robot: Robot, state: Array) -> None:
        self._arms = list(robot.arms.values())
        self._arm = self._arms[0]
        self.state = state.copy()

    @property
    def driven_arm(self) -> str:
        return self._arm.name

    def open_empty_grippers(self) -> None:
        """Opens those that are shut on nothing, as after the power has been off."""
        for arm in self._arms:
            if not may_hold_object(arm, self.state[arm.span]):
                self.state[arm.span][-1] = arm.max_opening

    def rest_at(self, state: Array) -> None:
        """Take the followers' joint angles, and keep any grip."""
        for arm in self._arms:
            self.state[arm.span][:-1] = state[arm.span][:-1]

    def choose_arm(self, keys: Collection[str]) -> None:
        """Selects an arm by its key. Call it with each message, or a short tap may be missed."""
        held = strengths(keys)
        for key, arm in zip("12", self._arms, strict=False):
            self._arm = arm if held.get(key) else self._arm

    def press(self, keys: Collection[str], seconds: float) -> None:
        """Moves the hand for `seconds` under these keys, unless the arm cannot."""
        held = strengths(keys)

        def axis(pair: str) -> float:
            return held.get(pair[0], 0) - held.get(pair[1], 0)

        self.choose_arm(keys)
        arm, configuration = self._arm, self.state[self._arm.span]
        configuration[-1] = np.clip(
            configuration[-1] + axis("xz") * _GRIPPER_SPEED * seconds, 0, arm.max_opening
        )
        configuration[:] = np.clip(configuration, arm.lower, arm.upper)  # A folded arm is beyond.
        shift = np.array([axis("ws"), axis("ad"), axis("qe")]) * _SPEED * seconds
        frame = arm.grasp_frame(configuration)
        # It tilts about its own finger axis, so it can be pointed straight down after any turn.
        turn = frame[:3, :3] @ (axis("ik"), 0, axis("lj")) + (0, 0, axis("uo"))
        if not shift.any() and not turn.any():
            return
        frame[:3, :3] = (
            Rotation.from_rotvec(turn * _TURN_SPEED * seconds).as_matrix() @ frame[:3, :3]
        )
        frame[:3, 3] += shift
        frame[2, 3] = max(frame[2, 3], _LOWEST)
        (joints,) = arm.solve(frame[None], configuration[:-1])
        change = joints - configuration[:-1]
        if not np.abs(change).max() < _JUMP:
            change = _giving_way(arm, configuration, frame)
        largest = max(np.abs(change).max(), 1e-9)
        configuration[:-1] += change * min(1, _MAX_JOINT_SPEED * seconds / largest)


def _giving_way(arm: Arm, configuration: Array, goal: Array) -> Array:
    """The joints' step that takes the hand to a nearby goal, and turns it as little as need be.

    Near its base, a hand that points straight down cannot rise above 0.14 m.
    """
    joints, hand = configuration[:-1], arm.grasp_frame(configuration)
    links = arm.chain.frames(joints)[1:]
    axes, shift = links[:, :3, 2], goal[:3, 3] - hand[:3, 3]
    moves = np.cross(axes, hand[:3, 3] - links[:, :3, 3]).T
    turn = Rotation.from_matrix(goal[:3, :3] @ hand[:3, :3].T).as_rotvec()
    step = lsq_linear(
        np.vstack([moves, _TURN_WEIGHT * axes.T, _DAMPING * np.eye(len(joints))]),
        np.concatenate([shift, _TURN_WEIGHT * turn, np.zeros(len(joints))]),
        (arm.chain.lower - joints, arm.chain.upper - joints),
        method="bvls",
    ).x
    keeps_direction = np.linalg.norm(moves @ step - shift) <= _ASTRAY * np.linalg.norm(shift)
    return step if keeps_direction else np.zeros_like(step)
