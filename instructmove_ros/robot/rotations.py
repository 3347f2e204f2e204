"""Rotation vectors, by way of quaternions (x, y, z, w) whose sign is kept. All of it broadcasts."""

import numpy as np

from instructmove_ros.geometry import Array

_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


def multiply(first: Array, second: Array) -> Array:
    """The rotation `second` and then `first`, both about the parent's axes."""
    u, a, v, b = first[..., :3], first[..., 3:], second[..., :3], second[..., 3:]
    vector = a * v + b * u + u[..., _NEXT] * v[..., _LAST] - u[..., _LAST] * v[..., _NEXT]
    return np.concatenate([vector, a * b - (u * v).sum(axis=-1, keepdims=True)], axis=-1)


def inverse(quaternions: Array) -> Array:
    return quaternions * (-1, -1, -1, 1)


def shortest(quaternions: Array) -> Array:
    """The same rotations, with the sign that makes each at most a half turn."""
    return np.where(quaternions[..., 3:] < 0, -quaternions, quaternions)


def to_vectors(quaternions: Array) -> Array:
    """Rotation vectors. They are longer than a half turn where w is negative."""
    sine = np.linalg.norm(quaternions[..., :3], axis=-1, keepdims=True)
    return quaternions[..., :3] * 2 * np.arctan2(sine, quaternions[..., 3:]) / (sine + 1e-300)


def from_vectors(vectors: Array) -> Array:
    half = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return np.concatenate([vectors * np.sinc(half / np.pi) / 2, np.cos(half)], axis=-1)


def matrices_of(vectors: Array) -> Array:
    """The matrices (..., 3, 3) of rotation vectors of any length."""
    quaternions = from_vectors(vectors)
    v, w = quaternions[..., :3], quaternions[..., 3, None, None]
    skew = np.zeros((*v.shape, 3))
    skew[..., _LAST, _NEXT], skew[..., _NEXT, _LAST] = v, -v
    return np.eye(3) + 2 * w * skew + 2 * skew @ skew
