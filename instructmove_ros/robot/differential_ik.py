"""Inverse kinematics that follows a moving pose from the present joints, as far as it can.

`Arm.solve` answers a planner: exactly or not at all, in any posture. This answers a policy: always,
and without a change of posture. It is damped least squares inside the joints' ranges.
"""

import math

import numpy as np

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.embodiment import Arm

_LEVER = 0.05  # Metres that a radian of error counts as. So the position comes first.
_EXACT = 1e-7  # Metres.
_REACHED = 0.002, 0.02  # Metres and radians, within which a pose counts as reached.
_LOST, _NEGLIGIBLE = 0.1, 1e-4  # The share of a step, or the metres, that it may fall short by.
_STEPS = 20
_LONGEST_STEP = 0.4  # Radians.
_STALLED = 3e-4  # The share of the error that a step must remove for another to follow.
# Near a singularity a short move of the hand would swing the joints. They may turn this far:
_TURN, _TURN_PER_METRE, _TURN_PER_RADIAN = 0.05, 20.0, 4.0
_LONG_TURN = 1.0  # Radians, from which the wrist may have to go the other way round.
_SAME_POSTURE = 2.0  # Radians of any other joint.
_POSTURE_GAIN = 1.0  # The share of a spare joint's way home that it takes per radian of motion.
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
_IDENTITY = np.eye(6)


class DifferentialIK:
    """One arm's joint angles, which move to each pose of the hand in turn."""

    def __init__(self, arm: Arm, joints: Array) -> None:
        self._arm = arm
        self.joints = np.clip(joints, arm.chain.lower, arm.chain.upper)
        self._frames = self._frames_at(self.joints)

    @property
    def pose(self) -> Array:
        """The frame between the pads, 4x4."""
        return self._frames[-1]

    def approach(self, pose: Array, *, is_step: bool = False) -> bool:
        """Moves to a pose, or as near as this posture allows. Returns whether it got there.

        What a step falls short by is lost for good, so it counts however small the step is.
        """
        chain, error = self._arm.chain, _error(self.pose, pose)
        metres, radians = _sizes(error)
        if radians > _LONG_TURN and self._solve_exactly(pose):
            return True
        turn = _TURN + _TURN_PER_METRE * metres + _TURN_PER_RADIAN * radians
        lower = np.maximum(chain.lower, self.joints - turn)
        upper = np.minimum(chain.upper, self.joints + turn)
        cost, caution = error @ error, 0.1
        allowed = max(_LOST**2 * float(cost), _NEGLIGIBLE**2) if is_step else math.inf
        for _ in range(_STEPS):
            if cost < _EXACT**2:
                break
            step = self._step(error, caution * cost + 1e-10, lower, upper)
            joints = np.minimum(np.maximum(self.joints + step, lower), upper)
            frames = self._frames_at(joints)
            left = _error(frames[-1], pose)
            gain = 1 - math.sqrt(left @ left / cost)
            if abs(gain) < _STALLED:
                break
            if gain < 0:
                caution *= 8
                continue
            self.joints, self._frames, error, cost = joints, frames, left, left @ left
        metres, radians = _sizes(error)
        return metres < _REACHED[0] and radians < _REACHED[1] and float(cost) < allowed

    def _solve_exactly(self, pose: Array) -> bool:
        """Takes a planner's answer, if the pose has one in this posture."""
        arm = self._arm
        if math.dist(pose[:3, 3], self._frames[0, :3, 3]) > arm.levers[0]:
            return False
        (joints,) = arm.solve(pose[None], self.joints)
        if not np.abs(joints - self.joints)[:-1].max() < _SAME_POSTURE:  # It is NaN if it has none.
            return False
        self.joints, self._frames = joints, self._frames_at(joints)
        return True

    def _frames_at(self, joints: Array) -> Array:
        """Each link's frame. The last is moved along its own axis, to between the pads."""
        frames = self._arm.chain.frames(joints)[1:]
        frames[-1, :3, 3] += self._arm.pad_offset * frames[-1, :3, 2]
        return frames

    def _step(self, error: Array, damping: float, lower: Array, upper: Array) -> Array:
        joints, axes = self.joints, self._frames[:, :3, 2].T
        levers = (self.pose[:3, 3] - self._frames[:, :3, 3]).T
        moves = axes[_NEXT] * levers[_LAST] - axes[_LAST] * levers[_NEXT]
        jacobian = np.concatenate([moves, _LEVER * axes])
        low, high = joints <= lower, joints >= upper
        descent = error @ jacobian
        free = ~((low & (descent < 0)) | (high & (descent > 0)))
        while True:  # Each pass holds another joint at its limit.
            used = jacobian * free
            inverse = np.linalg.solve(used @ used.T + damping * _IDENTITY, used).T
            step = inverse @ error
            outwards = (low & (step < 0)) | (high & (step > 0))
            if not outwards.any():
                break
            free &= ~outwards
        longest = np.abs(step).max()
        if longest > _LONGEST_STEP:
            step, longest = step * (_LONGEST_STEP / longest), _LONGEST_STEP
        if np.count_nonzero(free) > len(error):
            # In step with the motion, so that a still hand leaves the elbow still.
            homewards = (self._arm.home[:-1] - joints) * free
            step += _POSTURE_GAIN * longest * (homewards - inverse @ (used @ homewards))
        return step


def _error(pose: Array, wanted: Array) -> Array:
    """The translation to `wanted`, then the rotation vector times `_LEVER`."""
    turn = wanted.copy()
    turn[:3, :3] = wanted[:3, :3] @ pose[:3, :3].T
    x, y, z, w = Pose.from_matrix(turn).quaternion.tolist()
    sine = math.hypot(x, y, z)
    scale = math.copysign(2 * _LEVER * math.atan2(sine, abs(w)) / (sine or 1), w)
    return np.array([*(wanted[:3, 3] - pose[:3, 3]).tolist(), x * scale, y * scale, z * scale])


def _sizes(error: Array) -> tuple[float, float]:
    values = error.tolist()
    return math.hypot(*values[:3]), math.hypot(*values[3:]) / _LEVER
