"""Counts and intervals, as stored in `summary.json`."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import fmean
from typing import Literal, Self

from scipy.stats import binomtest

from instructmove_ros.section import Section
from instructmove_ros.trials.result import Result


class Rate(Section):
    count: int
    trials: int
    unknown: int
    """Counted as not met. Leaving them out would flatter: only failures turn unknown."""
    interval: tuple[float, float]
    """Wilson's, at 95%."""

    @classmethod
    def of(cls, outcomes: Sequence[bool | None]) -> Self:
        count, unknown = outcomes.count(True), outcomes.count(None)
        trials = len(outcomes)
        low, high = binomtest(count, trials).proportion_ci(method="wilson") if trials else (0, 1)
        return cls(count=count, trials=trials, unknown=unknown, interval=(low, high))

    def __str__(self) -> str:
        return f"{self.count}/{self.trials}" + (
            f" ({self.unknown} unknown)" if self.unknown else ""
        )

    @property
    def percent(self) -> str:
        low, high = self.interval
        return (
            f"{self.count / self.trials:.0%} ({low * 100:.0f}-{high:.0%})"
            if self.unknown < self.trials
            else "unknown"
        )


class TaskSummary(Section):
    task: str
    policy: str
    episodes: int
    success: Rate
    chance: float
    """The most that a policy can expect if it ignores the instruction."""
    wrong_object: int
    paper: dict[str, Rate]
    strict: dict[str, Rate]


class Summary(Section):
    format: Literal[1] = 1
    tasks: tuple[TaskSummary, ...]


def summarize(results: Iterable[Result]) -> Summary:
    groups = groupby(sorted(results, key=_group), _group)
    return Summary(tasks=tuple(_summarize(list(group)) for _, group in groups))


def _group(result: Result) -> tuple[str, str]:
    return result.task, result.policy


def _summarize(results: list[Result]) -> TaskSummary:
    first = results[0]
    return TaskSummary(
        task=first.task,
        policy=first.policy,
        episodes=len(results),
        success=Rate.of([result.outcome for result in results]),
        chance=fmean(1 / max(result.candidates, 1) for result in results),
        wrong_object=sum(bool(result.wrong_objects) for result in results),
        paper={stage: Rate.of([r.paper[stage] for r in results]) for stage in first.paper},
        strict={stage: Rate.of([r.strict[stage] for r in results]) for stage in first.strict},
    )
