"""Resamples time series: recordings to a dataset's rate, and chunks to the control rate."""

import numpy as np

from instructmove_ros.geometry import Array

_SLACK = 1e-4  # Seconds. Stamps are whole nanoseconds, and a thirtieth of a second is not.


def latest(times: Array, at: Array) -> Array:
    """For each instant, the index of the last sample at or before it; 0 before the first.

    It never looks ahead, so training sees only what a deployed policy could.
    """
    return np.maximum(np.searchsorted(times, at + _SLACK, side="right") - 1, 0)


def interpolate(times: Array, values: Array, at: Array) -> Array:
    """Interpolates rows (N, D) linearly at the instants `at`, holding the first and last.

    An instant that all but meets a sample takes it exactly.
    """
    nearest = times[latest(times, at)]
    at = np.where(np.abs(at - nearest) < _SLACK, nearest, at)
    return np.column_stack([np.interp(at, times, column) for column in values.T])


def ticks(duration: float, rate: float) -> Array:
    """The instants from 0 up to and including `duration` seconds, at `rate` hertz."""
    return np.arange(int((duration + _SLACK) * rate) + 1) / rate
