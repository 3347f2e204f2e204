"""Counts and intervals, as stored in `summary.json`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import fmean
from typing import Literal, Self

from scipy.stats import binomtest

from instructmove_ros.judge.failure import FAILURES
from instructmove_ros.judge.moment import PICK_STAGES
from instructmove_ros.judge.verdict import Scores, Stages, Verdict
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


class Rates(Section):
    """By stage, under each rule."""

    paper: dict[str, Rate]
    strict: dict[str, Rate]


class Tally(Rates):
    success: Rate
    any_object: Rates | None = None
    original: Rates | None = None


class TaskSummary(Tally):
    task: str
    policy: str
    language: str
    episodes: int
    chance: float
    """The most that a policy can expect if it ignores the instruction."""
    stage_chance: dict[str, float]
    """The same for each strict stage."""
    blind: Tally | None = None
    """The blind baseline on the same specs, if it played them all."""
    wrong_object: int
    failures: dict[str, int]
    shared_cues: dict[str, int]
    """How many of the wrong objects had each cue in common with the target."""
    retried: int
    """Demonstrations that took the expert more than one attempt."""


class Summary(Section):
    format: Literal[1] = 1
    tasks: tuple[TaskSummary, ...]


def summarize(results: Iterable[Result]) -> Summary:
    groups = groupby(sorted(results, key=_group), _group)
    return Summary(tasks=tuple(_summarize(list(group)) for _, group in groups))


def _group(result: Result) -> tuple[str, str, str]:
    return result.task, result.policy, result.language


def _summarize(results: list[Result]) -> TaskSummary:
    first = results[0]
    blind = [result.blind for result in results if result.blind]
    of_goal = fmean(1 / max(result.candidates, 1) for result in results)
    of_target = fmean(1 / max(result.targets, 1) for result in results)
    failures = Counter(result.failure for result in results)
    cues = Counter(
        cue for r in results if r.failure == "wrong_object" for cue in r.shared_cues or ["nothing"]
    )
    return TaskSummary(
        **dict(_tally(results)),
        task=first.task,
        policy=first.policy,
        language=first.language,
        episodes=len(results),
        chance=of_goal,
        stage_chance={s: of_target if s in PICK_STAGES else of_goal for s in first.strict},
        blind=_tally(blind) if len(blind) == len(results) else None,
        wrong_object=sum(bool(result.wrong_objects) for result in results),
        failures={kind: failures[kind] for kind in FAILURES if failures[kind]},
        shared_cues=dict(sorted(cues.items())),
        retried=sum(result.attempts > 1 for result in results),
    )


def _tally(verdicts: Sequence[Verdict]) -> Tally:
    return Tally(
        paper=_by_stage([verdict.paper for verdict in verdicts]),
        strict=_by_stage([verdict.strict for verdict in verdicts]),
        success=Rate.of([verdict.outcome for verdict in verdicts]),
        any_object=_rates([v.any_object for v in verdicts if v.any_object]),
        original=_rates([v.original for v in verdicts if v.original]),
    )


def _rates(scores: Sequence[Scores]) -> Rates | None:
    paper, strict = [s.paper for s in scores], [s.strict for s in scores]
    return Rates(paper=_by_stage(paper), strict=_by_stage(strict)) if scores else None


def _by_stage(trials: Sequence[Stages]) -> dict[str, Rate]:
    return {stage: Rate.of([stages[stage] for stages in trials]) for stage in trials[0]}
