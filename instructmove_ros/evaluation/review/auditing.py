"""Takes a person through an audit's sample, in the order that its keys have fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from instructmove_ros.data.result import OutcomeName, outcome_name, time_of_day
from instructmove_ros.data.results_file import ResultsFile
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.evaluation.audit import OUTCOMES, Audit, AuditedTrial, can_be_audited
from instructmove_ros.evaluation.review.runs import ReviewedEpisode, ReviewedRun


@dataclass(frozen=True)
class DrawnTrial:
    """The trial that is to be audited next. Only its alias may go to the page."""

    alias: str
    run: ReviewedRun
    episode: ReviewedEpisode


@dataclass(frozen=True)
class AuditProgress:
    """How far an audit has come. `draw` is None once every trial has its verdict."""

    draw: DrawnTrial | None
    audited: int
    population: int


def progress_of(runs: Sequence[ReviewedRun]) -> AuditProgress:
    """The aliases are uniform, so the least of several folders' is a fair draw from them all."""
    draws, audited, population = [], 0, 0
    for run in runs:
        if run.error or not any(map(can_be_audited, run.results.values())):
            continue
        audit = Audit.read(run.path) or _begin(run)
        order = audit.order(run.results)
        audited, population = audited + len(audit.trials), population + len(order)
        if name := next((name for name in order if name not in audit.trials), None):
            draws.append(DrawnTrial(audit.alias(name), run, run.episodes[name]))
    return AuditProgress(min(draws, key=lambda draw: draw.alias, default=None), audited, population)


def record(draw: DrawnTrial, verdict: str) -> None:
    """Stores the person's verdict beside the judge's own. It is final."""
    person, result = cast(OutcomeName, choose("verdict", verdict, OUTCOMES)), draw.episode.result
    assert result
    with ResultsFile(draw.run.path).locked():
        audit = Audit.read(draw.run.path)
        if audit is None or result.name in audit.trials:
            raise InstructMoveError("this one already has its verdict")
        trial = AuditedTrial(person=person, judge=outcome_name(result.outcome), time=time_of_day())
        audit.trials[result.name] = trial
        audit.write(draw.run.path)


def _begin(run: ReviewedRun) -> Audit:
    """Stores a key before anything is shown, so that opening the page again draws nothing new."""
    with ResultsFile(run.path).locked():
        if (audit := Audit.read(run.path)) is None:
            (audit := Audit.new()).write(run.path)
        return audit
