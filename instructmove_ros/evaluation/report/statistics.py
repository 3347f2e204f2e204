"""Statistical tests, on plain numbers. SciPy is imported late, so that nodes start sooner."""

from collections import Counter
from collections.abc import Sequence
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from instructmove_ros.evaluation.summary import Rate

ALPHA = 0.05


class Difference(NamedTuple):
    """The first rate less the second, with its 95% interval and a two-sided exact p-value."""

    estimate: float
    interval: tuple[float, float]
    p: float


def unpaired(first: Rate, second: Rate) -> Difference:
    """Fisher's test, and Newcombe's interval (Statistics in Medicine 17, 873, method 10)."""
    from scipy.stats import fisher_exact

    table = [[rate.count, rate.trials - rate.count] for rate in (first, second)]
    return _difference(first, second, 0, fisher_exact(table).pvalue)


def paired(pairs: Sequence[tuple[bool, bool]]) -> Difference:
    """McNemar's test, and Newcombe's interval (Statistics in Medicine 17, 2635, method 10)."""
    from scipy.stats import binomtest

    counts = Counter(pairs)
    both, neither = counts[True, True], counts[False, False]
    only_first, only_second = counts[True, False], counts[False, True]
    trials, discordant = len(pairs), only_first + only_second
    first, second = Rate.of([a for a, _ in pairs]), Rate.of([b for _, b in pairs])
    excess = both * neither - only_first * only_second
    corrected = max(excess - trials / 2, 0) if excess > 0 else excess
    margins = first.count * (trials - first.count) * second.count * (trials - second.count)
    correlation = corrected / sqrt(margins) if margins else 0
    p = binomtest(only_first, discordant).pvalue if discordant else 1
    return _difference(first, second, correlation, p)


def _difference(first: Rate, second: Rate, correlation: float, p: float) -> Difference:
    def spread(a: float, b: float) -> float:
        return hypot(a - correlation * b, b * sqrt(1 - correlation**2))

    estimate = first.share - second.share
    below = spread(first.share - first.interval[0], second.interval[1] - second.share)
    above = spread(first.interval[1] - first.share, second.share - second.interval[0])
    return Difference(estimate, (estimate - below, estimate + above), float(p))


def above_chance(count: int, trials: int, chance: float) -> float:
    """The one-sided exact p-value. Where chance varies by scene, its mean errs on the safe side."""
    from scipy.stats import binomtest

    return float(binomtest(count, trials, chance, alternative="greater").pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction for multiple comparisons, in the same order."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def mmrv(sim: Sequence[float], real: Sequence[float]) -> float:
    """SIMPLER's mean maximum rank violation (Li et al., 2024), with ties as its code has them."""
    sim_gaps, real_gaps = np.subtract.outer(sim, sim), np.subtract.outer(real, real)
    violations = np.abs(real_gaps) * ((sim_gaps > 0) != (real_gaps > 0))
    return float(violations.max(axis=1).mean())
