"""The one resampler. It puts recordings on a dataset's clock, and chunks on the controller's."""

import numpy as np

from instructmove_ros.geometry import Array

_SLACK = 1e-4  # Seconds. Stamps are whole nanoseconds, and a thirtieth of a second is not.


def latest(times: Array, at: Array) -> Array:
    """For each instant, the index of the last sample at or before it; 0 before the first.

    It never looks ahead, so training sees only what a deployed policy could.
    """
    return np.maximum(np.searchsorted(times, at + _SLACK, side="right") - 1, 0)


def interpolate(times: Array, values: Array, at: Array) -> Array:
    """Rows (N, D) of targets at other instants, holding the first and last beyond the ends.

    An instant that all but meets a sample takes it exactly.
    """
    nearest = times[latest(times, at)]
    at = np.where(np.abs(at - nearest) < _SLACK, nearest, at)
    return np.column_stack([np.interp(at, times, column) for column in values.T])


def ticks(duration: float, rate: float) -> Array:
    """The instants from 0 up to and including `duration`, at a rate."""
    return np.arange(int((duration + _SLACK) * rate) + 1) / rate
