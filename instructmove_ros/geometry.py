"""Rigid transforms as 4x4 matrices. Every function broadcasts over leading axes."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]

BOX_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
"""The corners of a unit box centred on the origin."""


@dataclass(frozen=True, eq=False)
class Pose:
    """A pose as it travels on topics: metres, and a quaternion ordered x, y, z, w."""

    position: Array
    quaternion: Array

    @classmethod
    def from_matrix(cls, matrix: Array) -> Self:
        return cls(matrix[:3, 3].copy(), Rotation.from_matrix(matrix[:3, :3]).as_quat())

    @classmethod
    def upright(cls, position: ArrayLike, yaw: float) -> Self:
        return cls(np.array(position, float), np.array([0, 0, np.sin(yaw / 2), np.cos(yaw / 2)]))

    @cached_property
    def matrix(self) -> Array:
        """Written out, since a judge needs it at every step and SciPy is slow for one pose."""
        x, y, z, w = map(float, self.quaternion)
        length = math.sqrt(x * x + y * y + z * z + w * w)
        if not length > 0:
            raise ValueError("a quaternion has no length")
        x, y, z, w = x / length, y / length, z / length, w / length
        matrix = np.eye(4)
        matrix[:3, :3] = (
            (x * x - y * y - z * z + w * w, 2 * (x * y - z * w), 2 * (x * z + y * w)),
            (2 * (x * y + z * w), -x * x + y * y - z * z + w * w, 2 * (y * z - x * w)),
            (2 * (x * z - y * w), 2 * (y * z + x * w), -x * x - y * y + z * z + w * w),
        )
        matrix[:3, 3] = self.position
        return matrix


def transform(position: ArrayLike = (0, 0, 0), rotation: Array | None = None) -> Array:
    """The transform with this translation (..., 3) and rotation (..., 3, 3)."""
    rotation = np.eye(3) if rotation is None else rotation
    matrix = np.zeros((*np.broadcast_shapes(np.shape(position)[:-1], rotation.shape[:-2]), 4, 4))
    matrix[..., :3, :3] = rotation
    matrix[..., :3, 3] = position
    matrix[..., 3, 3] = 1
    return matrix


def turn_about_z(angle: ArrayLike) -> Array:
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = np.zeros((*np.shape(angle), 4, 4))
    matrix[..., 0, 0] = matrix[..., 1, 1] = cos
    matrix[..., 0, 1], matrix[..., 1, 0] = -sin, sin
    matrix[..., 2, 2] = matrix[..., 3, 3] = 1
    return matrix


def invert(matrix: Array) -> Array:
    rotation = np.swapaxes(matrix[..., :3, :3], -1, -2)
    return transform(-(rotation @ matrix[..., :3, 3:])[..., 0], rotation)


def to_parent(frame: Array, points: Array) -> Array:
    """Points (..., N, 3) given in `frame` (..., 4, 4), in the frame's parent."""
    return points @ np.swapaxes(frame[..., :3, :3], -1, -2) + frame[..., None, :3, 3]


def to_local(frame: Array, points: Array) -> Array:
    """The reverse of `to_parent`."""
    return (points - frame[..., None, :3, 3]) @ frame[..., :3, :3]


def box_distance(points: Array, size: Array) -> Array:
    """Distance from points to a box centred on the origin; negative inside it."""
    excess = np.abs(points) - size / 2
    outside = np.maximum(excess, 0)
    return np.sqrt((outside * outside).sum(axis=-1)) + np.minimum(excess.max(axis=-1), 0)
