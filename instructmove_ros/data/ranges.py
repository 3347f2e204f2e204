"""Widens ranges so that a trainer can divide by them: a still joint's is zero, or noise."""

import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array
from instructmove_ros.robot.action_spaces import DELTA_SPACES, action_spans
from instructmove_ros.robot.catalog import load_robot

NARROWEST = 0.04
"""The narrowest range, in the dataset's units: about how far a resting arm is from its record."""
DEVIATIONS = 4
"""The narrowest range, as a multiple of the least standard deviation."""
RANGES = (("min", "max"), ("q01", "q99"), ("q10", "q90"))
"""The statistics whose difference a trainer may divide by."""


def widened(low: Array, high: Array, narrowest: Array | float = NARROWEST) -> tuple[Array, Array]:
    margin = np.maximum(narrowest - (high - low), 0) / 2
    return low - margin, high + margin


def narrowest_action(manifest: Manifest) -> Array | float:
    """An action's narrowest range. A delta's is what would add up to `NARROWEST` in a second."""
    if manifest.action_space not in DELTA_SPACES:
        return NARROWEST
    return np.where(delta_mask(manifest), NARROWEST / manifest.rate, NARROWEST)


def delta_mask(manifest: Manifest) -> Array:
    """Which numbers of an action are steps from the target before. An opening never is."""
    spans = action_spans(load_robot(manifest.robot), manifest.action_space).values()
    mask = np.concatenate([np.arange(span.start, span.stop) < span.stop - 1 for span in spans])
    return mask & (manifest.action_space in DELTA_SPACES)
