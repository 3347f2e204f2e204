"""RoboFollow's Intent, Execution and Completion Rate in each cell, averaged as published."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from instructmove_ros.evaluation.report.groups import TrialGroup
from instructmove_ros.evaluation.summary import Setting
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.robofollow.cells import CELLS, is_robofollow, round_size, tasks_of
from instructmove_ros.tasks.robofollow.constant import best_constant
from instructmove_ros.utils.schema import StrictModel


class MeanScores(StrictModel):
    """Mean scores from 0 to 1, an unknown counting as 0."""

    intent: float
    execution: float
    """These two are over episodes."""
    completion: float
    """For each label, then equally over the labels."""
    unknown: int = 0


class ScoresByRule(StrictModel):
    """The mean scores under the paper's rule and under the strict one."""

    paper: MeanScores
    strict: MeanScores


class ConstantAction(MeanScores):
    """The best action that ignores the instruction, scored by the paper's rule."""

    words: str


class CellScores(ScoresByRule, Setting):
    """One policy's scores in one cell. They are the judge's own: overrides change none."""

    task: str
    policy: str
    episodes: int
    labels: int
    """How many of the cell's tasks were played."""
    labels_in_cell: int | None = None
    blind: ScoresByRule | None = None
    constant: ConstantAction | None = None


def score_cells(groups: Iterable[TrialGroup]) -> Iterator[CellScores]:
    for group in groups:
        if is_robofollow(group.task) and (results := group.counted):
            labels = [result.label or "" for result in results]
            blind = [result.blind for result in results if result.blind]
            yield CellScores(
                **dict(group.setting),
                **dict(_by_rule(labels, results)),
                task=group.task,
                policy=group.policy,
                episodes=len(results),
                labels=len(set(labels)),
                labels_in_cell=round_size(group.task),
                blind=_by_rule(labels, blind) if len(blind) == len(results) else None,
                constant=_constant(group, set(labels)),
            )


def _by_rule(labels: Sequence[str], verdicts: Sequence[Verdict]) -> ScoresByRule:
    paper = [(v.intent, v.execution, v.complete) for v in verdicts]
    strict = [(v.strict_intent, v.strict_execution, v.strict_complete) for v in verdicts]
    return ScoresByRule(paper=_means(labels, paper), strict=_means(labels, strict))


def _means(labels: Sequence[str], scores: Sequence[tuple[float | None, ...]]) -> MeanScores:
    by_label = defaultdict(list)
    for label, (_, _, complete) in zip(labels, scores, strict=True):
        by_label[label].append(bool(complete))
    return MeanScores(
        intent=fmean(intent or 0 for intent, _, _ in scores),
        execution=fmean(execution or 0 for _, execution, _ in scores),
        completion=fmean(map(fmean, by_label.values())),
        unknown=sum(None in each for each in scores),
    )


def _constant(group: TrialGroup, labels: set[str]) -> ConstantAction | None:
    """The best constant action on these labels. Under `swapped` the goal is not the label's."""
    known = group.task in CELLS and labels <= tasks_of(group.task).keys()
    best = known and group.setting.language != "swapped" and best_constant(group.task, labels)
    return ConstantAction(**best.scores._asdict(), words=best.words) if best else None
