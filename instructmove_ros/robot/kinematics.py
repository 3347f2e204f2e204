"""Forward kinematics of a serial arm, and the PiperX's closed-form inverse."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from instructmove_ros.geometry import Array, invert
from instructmove_ros.robot.urdf import Link

_RANGE_TOLERANCE = 1e-6  # Radians: the URDF rounds its angles to seven decimals.


class Chain:
    """Revolute links in series, from a base that is fixed in the world."""

    def __init__(self, base: Array, links: Sequence[Link]) -> None:
        self.base = base
        self.origins = np.array([link.origin for link in links])
        self.lower = np.array([link.lower for link in links])
        self.upper = np.array([link.upper for link in links])
        self.speeds = np.array([link.speed for link in links])
        # origin @ Rz(q) is linear in cos(q) and sin(q).
        quarter_turn = np.zeros((4, 4))
        quarter_turn[0, 1], quarter_turn[1, 0] = -1, 1
        terms = np.array([np.diag([1.0, 1, 0, 0]), quarter_turn, np.diag([0.0, 0, 1, 1])])
        self._terms = (self.origins[:, None] @ terms).reshape(-1, 3, 16)

    def frames(self, joints: Array) -> Array:
        """World frames (..., N + 1, 4, 4) of the base and each link, for joints (..., N)."""
        local = self._local(joints)
        frames = np.empty((len(local) + 1, *local.shape[1:]))
        frames[0] = self.base
        for index, step in enumerate(local):
            np.matmul(frames[index], step, out=frames[index + 1])
        return frames.swapaxes(0, 1).reshape(*joints.shape[:-1], len(frames), 4, 4)

    def flange(self, joints: Array) -> Array:
        if joints.ndim > 1:
            return self.frames(joints)[..., -1, :, :]
        return reduce(np.dot, self._local(joints)[:, 0], self.base)

    def _local(self, joints: Array) -> Array:
        """Each link's frame in its parent's, as (links, configurations, 4, 4)."""
        angles = joints.reshape(-1, len(self.origins)).T
        weights = np.empty((*angles.shape, 3))
        weights[..., 0], weights[..., 1], weights[..., 2] = np.cos(angles), np.sin(angles), 1
        return (weights @ self._terms).reshape(*angles.shape, 4, 4)


class PiperXIK:
    """Closed-form inverse kinematics.

    Joints 2, 3 and 4 are parallel, so the arm up to the point where axes 5 and 6 meet lies in one
    vertical plane. That point's bearing gives joint 1. The tool axis gives joint 5 and the
    elevation of link 4, which leaves a two-link triangle. Joint 6 takes the remaining rotation.
    """

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._from_world = invert(chain.base)
        lengths = np.linalg.norm(chain.origins[:, :3, 3], axis=1)
        self._shoulder, _, self._upper_arm, self._forearm, self._wrist, self._flange = lengths
        at_zero = self._from_world @ chain.frames(np.zeros(6))[2:5]
        self._elevations = np.arctan2(at_zero[:, 2, 0], at_zero[:, 0, 0])

    def __call__(self, flanges: Array, near: Array) -> Array:
        """For flange poses (N, 4, 4), the joints (N, 6) in range that are closest to `near`.

        A row is NaN where the pose is out of reach.
        """
        branches = self._branches(self._from_world @ flanges)
        lower, upper = self._chain.lower, self._chain.upper
        middle = (lower + upper) / 2
        turned = branches - middle + np.pi
        turned -= np.floor(turned / (2 * np.pi)) * (2 * np.pi)  # `%` is very slow on NaN.
        branches = turned - np.pi + middle
        valid = (np.abs(branches - middle) <= (upper - lower) / 2 + _RANGE_TOLERANCE).all(axis=-1)
        cost = np.where(valid, ((branches - near) ** 2).sum(axis=-1), np.inf)
        best = branches[cost.argmin(axis=0), np.arange(len(flanges))]
        return np.where(valid.any(axis=0)[:, None], np.clip(best, lower, upper), np.nan)

    def _branches(self, flanges: Array) -> Array:
        """Joints (4, N, 6): facing the target or leaning back over the base, with either elbow."""
        tool, across = flanges[:, :3, 2], flanges[:, :3, 0]
        wrist = flanges[:, :3, 3] - self._flange * tool
        joint1 = np.arctan2(wrist[:, 1], wrist[:, 0]) + np.array([[0], [0], [np.pi], [np.pi]])
        cos1, sin1 = np.cos(joint1), np.sin(joint1)

        def in_plane(vector: Array) -> tuple[Array, Array, Array]:
            x, y, z = vector.T
            return x * cos1 + y * sin1, y * cos1 - x * sin1, z

        out, left, up = in_plane(tool)
        joint5 = -np.arcsin(np.clip(left, -1, 1))
        link4 = np.arctan2(up, out)
        cos4, sin4 = np.cos(link4), np.sin(link4)

        out, _, up = in_plane(wrist)
        out, up = out - self._wrist * cos4, up - self._shoulder - self._wrist * sin4
        a, b = self._upper_arm, self._forearm
        cos_bend = (out**2 + up**2 - a**2 - b**2) / (2 * a * b)
        bend = np.arccos(np.where(np.abs(cos_bend) <= 1, cos_bend, np.nan))
        bend = bend * np.array([[1], [-1], [1], [-1]])
        link2 = np.arctan2(up, out) + np.arctan2(b * np.sin(bend), a + b * np.cos(bend))

        out, left, up = in_plane(across)
        along, below = out * cos4 + up * sin4, out * sin4 - up * cos4
        joint6 = np.arctan2(below, -left * np.cos(joint5) - along * np.sin(joint5))

        # Each parallel joint lowers every link after it by its own angle.
        zero2, zero3, zero4 = self._elevations
        sum2, sum3, sum4 = zero2 - link2, zero3 - (link2 - bend), zero4 - link4
        return np.stack([joint1, sum2, sum3 - sum2, sum4 - sum3, joint5, joint6], axis=-1)
