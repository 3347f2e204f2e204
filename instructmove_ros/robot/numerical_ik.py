"""Inverse kinematics for an arm with more joints than a pose needs, such as the Panda."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.kinematics import Chain

_STEPS = 10  # A pose on the table takes four to six.
_TOLERANCE = 1e-6  # Metres and radians.
_LONGEST_STEP = 0.7  # Radians.
_DAMPING = 1e-6 * np.eye(6)
_NEAR_THE_AXIS = 0.03  # Metres. Closer in than this, a bearing says little about joint 1.
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


class NewtonIK:
    """Newton's method, with the shortest step that meets the pose, on all poses at once.

    The spare joint is spent on staying near the starting posture, so close poses get close joints.
    The Panda's closed forms fix one joint in advance, and each is singular somewhere over the
    table: joint 7's where the upper arm is upright, and joint 3's where the wrist is straight.
    """

    def __init__(self, chain: Chain) -> None:
        self._chain = chain

    def __call__(self, flanges: Array, near: Array) -> Array:
        """For flange poses (N, 4, 4), joints in range that are reached from the posture `near`.

        A row is NaN where the pose is out of reach, or needs another posture altogether.
        """
        chain, joints = self._chain, self._initial_guess(flanges, near)
        solved, rows = np.full(joints.shape, np.nan), np.arange(len(joints))
        for _ in range(_STEPS):
            frames = chain.frames(joints)[:, 1:]
            error, met = _error(frames[:, -1], flanges[rows])
            solved[rows[met]] = joints[met]
            if met.all():
                break
            rows, joints, frames, error = rows[~met], joints[~met], frames[~met], error[~met]
            joints = np.clip(joints + _step(frames, error), chain.lower, chain.upper)
        return solved

    def _initial_guess(self, flanges: Array, near: Array) -> Array:
        """`near`, with the first joint facing each pose and the last one taking up its twist."""
        chain = self._chain
        joints = np.broadcast_to(near, (len(flanges), len(chain.lower))).copy()
        here, there = (
            (frame[..., :2, 3] - chain.base[:2, 3]) @ (1, 1j)
            for frame in (chain.flange(near), flanges)
        )
        joints[:, 0] += np.angle(there * here.conj() + _NEAR_THE_AXIS**2)
        rest = np.swapaxes(chain.flange(joints)[:, :3, :2], 1, 2) @ flanges[:, :3, :2]
        twist = np.arctan2(rest[:, 1, 0] - rest[:, 0, 1], rest[:, 0, 0] + rest[:, 1, 1])
        joints[:, -1] = (joints[:, -1] + twist + np.pi) % (2 * np.pi) - np.pi
        return np.clip(joints, chain.lower, chain.upper)


def _error(flanges: Array, wanted: Array) -> tuple[Array, Array]:
    """The translation and rotation errors (N, 6), and a mask of the poses that are met."""
    turn = wanted[:, :3, :3] @ np.swapaxes(flanges[:, :3, :3], 1, 2)
    gap = wanted - flanges
    error = np.hstack([gap[:, :3, 3], (turn[:, _LAST, _NEXT] - turn[:, _NEXT, _LAST]) / 2])
    return error, np.abs(gap).max(axis=(1, 2)) < _TOLERANCE


def _step(frames: Array, error: Array) -> Array:
    axes, levers = frames[..., :3, 2], frames[:, -1:, :3, 3] - frames[..., :3, 3]
    moves = axes[..., _NEXT] * levers[..., _LAST] - axes[..., _LAST] * levers[..., _NEXT]
    motions = np.concatenate([moves, axes], axis=-1)
    weights = np.linalg.solve(np.swapaxes(motions, 1, 2) @ motions + _DAMPING, error[..., None])
    step = (motions @ weights)[..., 0]
    return step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
