"""Widens ranges so that a trainer can divide by them: a still joint's is zero, or noise."""

import numpy as np

from instructmove_ros.geometry import Array

NARROWEST = 0.04
"""In the dataset's units. It is about how far a resting arm may be from where it was recorded."""
LEAST_DEVIATION = NARROWEST / 4
RANGES = (("min", "max"), ("q01", "q99"), ("q10", "q90"))
"""The statistics whose difference a trainer may divide by."""


def widened(low: Array, high: Array, narrowest: float = NARROWEST) -> tuple[Array, Array]:
    margin = np.maximum(narrowest - (high - low), 0) / 2
    return low - margin, high + margin
