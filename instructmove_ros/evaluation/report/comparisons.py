"""Whether one policy succeeds more often than another."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Literal

from instructmove_ros.data.result import Result, final_outcome
from instructmove_ros.evaluation.report import statistics
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by
from instructmove_ros.evaluation.summary import Rate, Setting


class Comparison(Setting):
    """A test of two policies' success on a task, after overrides. An unknown is a failure."""

    task: str
    policies: tuple[str, str]
    """The more successful first."""
    test: Literal["McNemar", "Fisher"]
    success: tuple[Rate, Rate]
    """In the trials that the test used."""
    left_out: int
    """Trials that had no partner."""
    difference: float
    interval: tuple[float, float]
    p: float
    p_holm: float
    """Corrected for all of the report's comparisons."""
    p_automatic: float
    """Uncorrected, had the operator's successes and failures been ignored."""


def compare(groups: Sequence[TrialGroup]) -> list[Comparison]:
    """Compares each two policies where the words name the goal. Elsewhere success is luck."""
    asked = (group for group in groups if group.counted and group.setting.names_the_goal)
    rivals = group_by(asked, lambda group: (group.setting, group.task))
    found = [_compare(*pair) for each in rivals.values() for pair in combinations(each, 2)]
    adjusted = statistics.holm([each.p for each in found])
    return [each.model_copy(update={"p_holm": p}) for each, p in zip(found, adjusted, strict=True)]


def _compare(first: TrialGroup, second: TrialGroup) -> Comparison:
    pairs = first.pairs(second)
    # Where few scenes are shared, pairing would throw most of the evidence away.
    paired = 2 * len(pairs) >= min(len(first.counted), len(second.counted))
    ours, theirs = zip(*pairs, strict=True) if paired else (first.counted, second.counted)

    def rates(outcome: Callable[[Result], bool | None]) -> tuple[Rate, Rate]:
        return Rate.of([*map(outcome, ours)]), Rate.of([*map(outcome, theirs)])

    def test(outcome: Callable[[Result], bool | None]) -> statistics.Difference:
        if paired:
            return statistics.paired([(bool(outcome(a)), bool(outcome(b))) for a, b in pairs])
        return statistics.unpaired(*rates(outcome))

    difference = test(final_outcome)
    if difference.estimate < 0:
        return _compare(second, first)
    return Comparison(
        **dict(first.setting),
        task=first.task,
        policies=(first.policy, second.policy),
        test="McNemar" if paired else "Fisher",
        success=rates(final_outcome),
        left_out=len(first.counted) + len(second.counted) - len(ours) - len(theirs),
        difference=difference.estimate,
        interval=difference.interval,
        p=difference.p,
        p_holm=difference.p,
        p_automatic=test(lambda result: result.outcome).p,
    )
