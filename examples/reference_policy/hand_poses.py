"""Poses of the hand. The networks know only the left arm, and see the right one in a mirror."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from examples.reference_policy.height_map import Array, Observation

ARMS = ("left", "right")


class Hand(NamedTuple):
    """The frame between the pads, 4x4, and the opening. Its x is across the fingers."""

    frame: Array
    opening: float

    @classmethod
    def from_row(cls, row: Array) -> "Hand":
        """From an arm's seven numbers of the action space `hand_poses`."""
        frame = np.eye(4)
        frame[:3, :3], frame[:3, 3] = Rotation.from_rotvec(row[3:6]).as_matrix(), row[:3]
        return cls(frame, float(row[6]))

    @classmethod
    def of(cls, observation: Observation, arm: str) -> "Hand":
        opening = observation.state.reshape(len(ARMS), -1)[ARMS.index(arm), -1]
        return cls(observation.hands[arm], float(opening))

    @property
    def yaw(self) -> float:
        """The direction across the fingers, in plan."""
        return float(np.arctan2(self.frame[1, 0], self.frame[0, 0]))

    @property
    def position(self) -> Array:
        return self.frame[:3, 3]

    def row(self) -> Array:
        turn = Rotation.from_matrix(self.frame[:3, :3]).as_rotvec()
        return np.array([*self.position, *turn, self.opening])

    def seen_by(self, arm: str) -> "Hand":
        """Mirrored if the arm is the right one. Doing so twice undoes it."""
        if arm == "left":
            return self
        return Hand(np.diag([1, -1, 1, 1]) @ self.frame @ np.diag([-1, 1, 1, 1]), self.opening)


def mirrored(vector: Array, arm: str) -> Array:
    """An x and a y, as `Hand.seen_by` would have them."""
    return vector * (1, -1) if arm == "right" else vector


def axes_of(yaw: float) -> Array:
    return np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])


def deltas_between(starts: Array, ends: Array) -> Array:
    """The shifts and rotation vectors (..., 6), in the world, from frames to frames."""
    turns = ends[..., :3, :3] @ starts[..., :3, :3].swapaxes(-1, -2)
    vectors = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec()
    shifts = ends[..., :3, 3] - starts[..., :3, 3]
    return np.concatenate([shifts, vectors.reshape(shifts.shape)], axis=-1)


def moved(start: Array, delta: Array) -> Array:
    """The frame that one of `deltas_between` leads to."""
    end = start.copy()
    end[:3, :3] = Rotation.from_rotvec(delta[3:]).as_matrix() @ start[:3, :3]
    end[:3, 3] += delta[:3]
    return end
