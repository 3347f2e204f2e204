"""Estimates how long a plan will take, and what difference between policies it can detect."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from math import ceil, comb

import numpy as np

from instructmove_ros.data.result import GOAL_LANGUAGES
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.report.statistics import ALPHA

POWER = 0.8

_Discordance = Callable[[float], tuple[float, float]]
"""From a difference in rates to the chances that only the better, or the worse, succeeds."""

# Seconds. These are guesses: nobody has been timed at a rig.
_NEW_SCENE = 90
_BETWEEN_TRIALS = 25  # Going home, saving, and putting back what was moved.


def forecast(plan: Plan) -> Iterator[str]:
    """The lines that `instructmove plan` prints."""
    scenes = plan.scene_count
    yield f"Scenes: {scenes}. Trials: {plan.share_size} on {' and on '.join(plan.backends)}."
    if len(plan.policies) > 1 and {*plan.languages} & {*GOAL_LANGUAGES}:
        yield from _detectable(plan)
    if "real" in plan.backends:
        limit = max(map(plan.time_limit_of, plan.tasks))
        seconds = scenes * _NEW_SCENE + plan.share_size * (limit + _BETWEEN_TRIALS)
        hours, minutes = divmod(5 * ceil(seconds / 300), 60)
        yield (
            f"The real share takes roughly {hours} h {minutes:02} min, at {_NEW_SCENE} s to set a "
            f"scene, {limit:g} s for a trial and {_BETWEEN_TRIALS} s between trials."
        )


def _detectable(plan: Plan) -> Iterator[str]:
    comparisons = comb(len(plan.policies), 2) * len(plan.tasks) * len(plan.backends)
    comparisons *= len({*plan.languages} & {*GOAL_LANGUAGES})
    sizes = sorted({len(plan.seeds(task)) for task in plan.tasks})
    usual, best = (detectable_difference(sizes[0], comparisons, s) for s in (independent, nested))
    corrected = f", with Holm's correction for {comparisons} comparisons" if comparisons > 1 else ""
    pairs = f"at least {sizes[0]}" if len(sizes) > 1 else sizes[0]
    yield (
        f"Pairs in each comparison of two policies: {pairs}. "
        f"The test is McNemar's exact one at {ALPHA:.0%}{corrected}."
    )
    if usual is None:
        yield "That is too few to detect any difference at all; plan more scenes."
    else:
        yield (
            f"That detects a difference of {usual} points in success rate {POWER:.0%} of the time, "
            "assuming rates around 50% and independent outcomes. At best, if the better policy "
            f"succeeds wherever the other does, it detects {best} points."
        )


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
