"""How well simulation foretells the rig, or the emulated rig that stands in for it."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from instructmove_ros.data.result import corrected
from instructmove_ros.evaluation.report.groups import TrialGroup, collect
from instructmove_ros.evaluation.report.statistics import mmrv
from instructmove_ros.evaluation.summary import Rate, Setting
from instructmove_ros.utils.schema import StrictModel

_ENOUGH_POINTS = 5
"""With fewer, even a perfect ranking comes by luck more than 1 time in 25."""


class Point(StrictModel):
    task: str
    policy: str
    sim: Rate
    rig: Rate
    agreement: Rate
    """On the scenes that both played. An unknown on either side counts against."""
    only_sim: int
    only_rig: int
    """Of those scenes, how many succeeded on one side and failed on the other."""


class Measures(StrictModel):
    task: str | None = None
    """None for all tasks together, where MMRV is the mean of theirs."""
    points: int
    pearson: float | None = None
    pearson_interval: tuple[float, float] | None = None
    mmrv: float | None = None
    agreement: Rate
    caution: str = ""


class SimToReal(StrictModel):
    sim: Setting
    rig: Setting
    points: tuple[Point, ...]
    measures: tuple[Measures, ...]


def transfers(groups: Sequence[TrialGroup]) -> Iterator[SimToReal]:
    settings = collect((group for group in groups if group.counted), lambda group: group.setting)
    for rig, on_rig in settings.items():
        for sim, in_sim in settings.items():
            if sim.backend == "sim" != rig.backend and _question(sim) == _question(rig):
                twins = {(group.task, group.policy): group for group in in_sim}
                pairs = [(twins[key], g) for g in on_rig if (key := (g.task, g.policy)) in twins]
                if pairs:
                    points = tuple(_point(*pair) for pair in pairs)
                    yield SimToReal(sim=sim, rig=rig, points=points, measures=_by_task(points))


def _question(setting: Setting) -> tuple[str, ...]:
    return setting.robot, setting.split, setting.language, setting.wording, setting.rules


def _point(sim: TrialGroup, rig: TrialGroup) -> Point:
    outcomes = [(corrected(ours), corrected(theirs)) for ours, theirs in sim.pairs(rig)]
    return Point(
        task=sim.task,
        policy=sim.policy,
        sim=sim.summary.success,
        rig=rig.summary.success,
        agreement=Rate.of([None if None in pair else pair[0] == pair[1] for pair in outcomes]),
        only_sim=outcomes.count((True, False)),
        only_rig=outcomes.count((False, True)),
    )


def _by_task(points: Sequence[Point]) -> tuple[Measures, ...]:
    each = []
    for task in sorted({point.task for point in points}):
        own = [point for point in points if point.task == task]
        each.append(_measures(task, own, mmrv(*_shares(own)) if len(own) > 1 else None))
    ranked = [measures.mmrv for measures in each if measures.mmrv is not None]
    overall = [_measures(None, points, fmean(ranked) if ranked else None)] if len(each) > 1 else []
    return (*each, *overall)


def _shares(points: Sequence[Point]) -> tuple[list[float], list[float]]:
    return [point.sim.share for point in points], [point.rig.share for point in points]


def _measures(task: str | None, points: Sequence[Point], violation: float | None) -> Measures:
    from scipy.stats import pearsonr

    sim, rig = _shares(points)
    varies = len(set(sim)) > 1 and len(set(rig)) > 1
    fit = pearsonr(sim, rig) if varies and len(points) > 2 else None  # Two always lie on a line.
    policies = len({point.policy for point in points})
    if len(points) < _ENOUGH_POINTS:
        caution = "too few points for r or MMRV to mean much"
    elif not varies:
        caution = "no r, since one side's rates are all the same"
    else:
        caution = "too few policies for MMRV to mean much" * (policies < _ENOUGH_POINTS)
    return Measures(
        task=task,
        points=len(points),
        pearson=fit and fit.statistic,
        pearson_interval=tuple(fit.confidence_interval()) if fit and len(points) > 3 else None,
        mmrv=violation,
        agreement=Rate.sum([point.agreement for point in points]),
        caution=caution,
    )
