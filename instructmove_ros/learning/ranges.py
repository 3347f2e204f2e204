"""Ranges that a trainer can divide by. That of a joint which never moved is zero, or noise."""

import numpy as np

from instructmove_ros.geometry import Array

NARROWEST = 0.04
"""In the dataset's units. It is about how far a resting arm may be from where it was recorded."""


def widened(low: Array, high: Array, narrowest: float = NARROWEST) -> tuple[Array, Array]:
    margin = np.maximum(narrowest - (high - low), 0) / 2
    return low - margin, high + margin
