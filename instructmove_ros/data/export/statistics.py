"""The statistics that LeRobot keeps for each feature, for an episode and for a whole dataset."""

from typing import Any

import numpy as np

from instructmove_ros.data.ranges import DEVIATIONS, RANGES, widened
from instructmove_ros.geometry import Array

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_SAMPLE = 20_000  # Rows. The rank of q01 and q99 then has a standard error of 0.07%.


class RunningStatistics:
    """Statistics of rows (N, D). Quantiles come from a bounded sample; the rest is exact."""

    def __init__(self, width: int) -> None:
        self._count, self._frames = 0, 0
        self._mean, self._squares = np.zeros(width), np.zeros(width)
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)
        self._sample, self._keys = np.zeros((0, width), np.float32), np.zeros(0)
        self._random = np.random.default_rng(0)

    def add(self, rows: Array, frames: int) -> None:
        """Adds the rows of this many frames. An image gives several rows for each frame."""
        values = rows.astype(float)
        shift, count = values.mean(0) - self._mean, self._count + len(rows)
        self._squares += len(rows) * (values.var(0) + shift**2 * self._count / count)
        self._mean += shift * len(rows) / count
        self._count, self._frames = count, self._frames + frames
        self._low = np.minimum(self._low, values.min(0))
        self._high = np.maximum(self._high, values.max(0))
        keys = np.append(self._keys, self._random.random(len(rows)))
        kept = np.argpartition(keys, min(_SAMPLE, len(keys) - 1))[:_SAMPLE]
        self._keys = keys[kept]
        self._sample = np.vstack([self._sample, rows.astype(np.float32)])[kept]

    def summary(self, shape: tuple[int, ...], *, quantiles: bool) -> dict[str, Any]:
        deviation = np.sqrt(self._squares / self._count)
        found = {"min": self._low, "max": self._high, "mean": self._mean, "std": deviation}
        if quantiles:
            levels = np.quantile(self._sample.astype(float), list(_QUANTILES.values()), axis=0)
            found |= dict(zip(_QUANTILES, levels, strict=True))
        lists = {name: values.reshape(shape).tolist() for name, values in found.items()}
        return lists | {"count": [self._frames]}


def widened_stats(
    summary: dict[str, Any], narrowest: Array | float, whole: dict[str, Any] | None = None
) -> dict[str, Any]:
    """A summary in which no spread is so narrow that it magnifies noise.

    An episode's range stays inside that of the `whole` dataset, which lerobot so gets back when
    it aggregates the episodes' ranges.
    """
    found = {"std": np.maximum(summary["std"], narrowest / DEVIATIONS)}
    for low, high in (pair for pair in RANGES if pair[0] in summary):
        found[low], found[high] = widened(
            np.array(summary[low]), np.array(summary[high]), narrowest
        )
    if whole:
        shift = np.maximum(whole["min"] - found["min"], 0)
        shift += np.minimum(whole["max"] - found["max"], 0)
        found["min"], found["max"] = found["min"] + shift, found["max"] + shift
    return summary | {name: values.tolist() for name, values in found.items()}
