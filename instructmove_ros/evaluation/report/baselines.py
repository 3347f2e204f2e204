"""Tests whether a policy follows instructions: its success against chance and the blind policy."""

from collections.abc import Iterator, Sequence
from typing import Literal

from instructmove_ros.evaluation.report.groups import TrialGroup, group_by
from instructmove_ros.evaluation.report.statistics import ALPHA, above_chance, holm
from instructmove_ros.evaluation.summary import Rate, Setting, wilson

RELIABLE = 0.8
"""The success rate from which the answer is a plain yes. It is a convention."""
MARGIN = 0.25
"""A plain no needs enough trials to rule out a success rate this far above chance."""

Reading = Literal["yes", "above", "partly", "chooses", "not_shown", "too_few"]
READINGS: dict[Reading, str] = {
    "yes": "Yes",
    "above": "Above chance",
    "partly": "Part of the time",
    "chooses": "Right object, but fails",
    "not_shown": "Not above chance",
    "too_few": "Too few trials to say",
}


class BaselineTest(Setting):
    """One policy's success on one task, tested against chance."""

    task: str
    policy: str
    reading: Reading
    success: Rate
    chance: float
    blind: Rate | None = None
    """The success of the run's own baseline, or else of the policy `blind` in the same setting."""
    p_holm: float
    """Against chance, one-sided, corrected for the policy's tasks in this setting."""


def baseline_tests(groups: Sequence[TrialGroup]) -> list[BaselineTest]:
    asked = [group for group in groups if group.setting.names_the_goal and group.counted]
    baselines = (g for g in asked if g.policy == g.trials[0].policy == "blind")
    blind = {(group.task, group.setting): group for group in baselines}
    families = group_by(asked, lambda group: (group.policy, group.setting))
    return [each for family in families.values() for each in _test_family(family, blind)]


def _test_family(
    family: list[TrialGroup], blind: dict[tuple[str, Setting], TrialGroup]
) -> Iterator[BaselineTest]:
    tasks = [group.summary for group in family]
    succeeds = holm([above_chance(t.success.count, t.episodes, t.chance) for t in tasks])
    chooses = holm([_choice_p(group) for group in family])
    flawless = holm([above_chance(t.episodes, t.episodes, t.chance) for t in tasks])
    for group, p, p_choice, p_best in zip(family, succeeds, chooses, flawless, strict=True):
        task = group.summary
        rival = blind.get((group.task, group.setting), group)
        rival_success = None if rival is group else rival.summary.success
        yield BaselineTest(
            **dict(group.setting),
            task=group.task,
            policy=group.policy,
            reading=_reading(task.success, task.chance, p, p_choice, p_best),
            success=task.success,
            chance=task.chance,
            blind=task.blind.success if task.blind else rival_success,
            p_holm=p,
        )


def _reading(success: Rate, chance: float, p: float, p_choice: float, p_best: float) -> Reading:
    """Classifies a test. An unknown counts against success, but is no evidence of failure."""
    at_best = success.count + success.unknown
    fails = at_best / success.trials < RELIABLE
    if p < ALPHA:
        reliable = success.share >= RELIABLE and success.interval[0] > 1 / 2
        return "yes" if reliable else "partly" if fails else "above"
    if p_choice < ALPHA and fails:
        return "chooses"
    _, at_most = wilson(at_best, success.trials)
    return "not_shown" if p_best < ALPHA and at_most < min(chance + MARGIN, RELIABLE) else "too_few"


def _choice_p(group: TrialGroup) -> float:
    """The p-value of reaching the target first, which a clumsy policy may do and still fail."""
    task = group.summary
    if (reach := task.strict.get("reach_pick")) is None or reach.count <= task.success.count:
        return 1
    return above_chance(reach.count, reach.trials, task.stage_chance["reach_pick"])
