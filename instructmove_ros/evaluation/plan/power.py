"""Statistical power: what difference between two policies some paired trials can detect."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from instructmove_ros.evaluation.report.statistics import ALPHA

POWER = 0.8

_Discordance = Callable[[float], tuple[float, float]]
"""From a difference in rates to the chances that only the better, or the worse, succeeds."""


def independent(difference: float) -> tuple[float, float]:
    """The usual case: rates around 50%, where noise is greatest, and no scene hard for both."""
    better = (1 + difference) / 2
    return better**2, (1 - better) ** 2


def nested(difference: float) -> tuple[float, float]:
    """The best case: the better one succeeds wherever the other does."""
    return difference, 0


def power(pairs: int, only_better: float, only_worse: float, level: float) -> float:
    """The chance that the exact, two-sided McNemar test finds for the better policy."""
    from scipy.stats import binom

    discordant, share = np.arange(pairs + 1), only_better + only_worse
    # The most pairs that the worse one may win, with p still no more than the level.
    critical = binom.ppf(level / 2, discordant, 0.5)
    critical -= binom.cdf(critical, discordant, 0.5) > level / 2
    rejects = binom.cdf(critical, discordant, only_worse / share)
    return float(binom.pmf(discordant, pairs, share) @ rejects)


def detectable_difference(pairs: int, comparisons: int, discordance: _Discordance) -> int | None:
    """The least detectable difference in percentage points, or None if there is none.

    At worst, Holm's correction holds a comparison to the level over their number.
    """
    points, level = range(1, 101), ALPHA / comparisons
    index = bisect_left(points, POWER, key=lambda p: power(pairs, *discordance(p / 100), level))
    return points[index] if index < len(points) else None
