"""How well simulation predicts success on the rig, or on the emulated rig."""

from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

from instructmove_ros.data.result import final_outcome
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by
from instructmove_ros.evaluation.report.statistics import mmrv
from instructmove_ros.evaluation.summary import Rate, Setting
from instructmove_ros.utils.schema import StrictModel

_ENOUGH_POINTS = 5
"""With fewer, even a perfect ranking comes by luck more than 1 time in 25."""


class SimToRealPoint(StrictModel):
    """One policy's success on one task, in simulation and on the rig."""

    task: str
    policy: str
    sim: Rate
    rig: Rate
    agreement: Rate
    """On the scenes that both played. An unknown on either side counts against."""
    only_sim: int
    only_rig: int
    """Of those scenes, how many succeeded on one side and failed on the other."""


class Metrics(StrictModel):
    """How well simulation and the rig agree on one task, or on all (`task` None)."""

    task: str | None = None
    points: int
    pearson: float | None = None
    pearson_interval: tuple[float, float] | None = None
    mmrv: float | None = None
    """The mean maximum rank violation. For all tasks, it is the mean of theirs."""
    agreement: Rate
    caution: str = ""


class SimToReal(StrictModel):
    """The comparison of one setting in simulation with one on the rig."""

    sim: Setting
    rig: Setting
    points: tuple[SimToRealPoint, ...]
    measures: tuple[Metrics, ...]


def compare_sim_to_real(groups: Sequence[TrialGroup]) -> Iterator[SimToReal]:
    settings = group_by((group for group in groups if group.counted), lambda group: group.setting)
    rigs = [setting for setting in settings if setting.backend.has_drivers]
    sims = [setting for setting in settings if not setting.backend.has_drivers]
    for rig, sim in product(rigs, sims):
        in_sim = {(group.task, group.policy): group for group in settings[sim]}
        pairs = [(in_sim[key], g) for g in settings[rig] if (key := (g.task, g.policy)) in in_sim]
        if pairs and _conditions(sim) == _conditions(rig):
            points = tuple(_point(*pair) for pair in pairs)
            yield SimToReal(sim=sim, rig=rig, points=points, measures=_by_task(points))


def _conditions(setting: Setting) -> tuple[str, ...]:
    return setting.robot, setting.split, setting.language, setting.wording, setting.rules


def _point(sim: TrialGroup, rig: TrialGroup) -> SimToRealPoint:
    outcomes = [(final_outcome(ours), final_outcome(theirs)) for ours, theirs in sim.pairs(rig)]
    return SimToRealPoint(
        task=sim.task,
        policy=sim.policy,
        sim=sim.summary.success,
        rig=rig.summary.success,
        agreement=Rate.of([None if None in pair else pair[0] == pair[1] for pair in outcomes]),
        only_sim=outcomes.count((True, False)),
        only_rig=outcomes.count((False, True)),
    )


def _by_task(points: Sequence[SimToRealPoint]) -> tuple[Metrics, ...]:
    each = []
    for task, own in sorted(group_by(points, lambda point: point.task).items()):
        each.append(_metrics(task, own, mmrv(*_shares(own)) if len(own) > 1 else None))
    ranked = [measures.mmrv for measures in each if measures.mmrv is not None]
    overall = [_metrics(None, points, fmean(ranked) if ranked else None)] if len(each) > 1 else []
    return (*each, *overall)


def _shares(points: Sequence[SimToRealPoint]) -> tuple[list[float], list[float]]:
    return [point.sim.share for point in points], [point.rig.share for point in points]


def _metrics(
    task: str | None, points: Sequence[SimToRealPoint], violation: float | None
) -> Metrics:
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
        caution = "too few policies for MMRV to mean much" if policies < _ENOUGH_POINTS else ""
    return Metrics(
        task=task,
        points=len(points),
        pearson=fit and fit.statistic,
        pearson_interval=tuple(fit.confidence_interval()) if fit and len(points) > 3 else None,
        mmrv=violation,
        agreement=Rate.sum([point.agreement for point in points]),
        caution=caution,
    )
