"""Chooses the judge of an episode's benchmark."""

from collections.abc import Iterable
from typing import Protocol

from instructmove_ros.judge.moment import Moment
from instructmove_ros.judge.robofollow.verdict import RoboFollowJudge
from instructmove_ros.judge.verdict import UNJUDGED, Judge, Verdict
from instructmove_ros.tasks.spec import Goal, Spec


class AnyJudge(Protocol):
    """Give it every moment of a trial in order."""

    def update(self, moment: Moment) -> None: ...

    def lose_sight(self) -> None:
        """Note that something may have happened unseen."""

    @property
    def decided(self) -> bool:
        """Whether there is nothing left to wait for."""

    @property
    def verdict(self) -> Verdict:
        """As it would be if the trial ended now."""


def judge_of(spec: Spec, goal: Goal) -> AnyJudge:
    return RoboFollowJudge(spec, goal) if goal.steps else Judge(spec, goal)


def judge(spec: Spec, moments: Iterable[Moment], *, cut_short: bool = False) -> Verdict:
    """An instruction of the user's own has no goal, and so no stages."""
    if spec.goal is None:
        return UNJUDGED
    referee = judge_of(spec, spec.goal)
    for moment in moments:
        referee.update(moment)
    if cut_short:
        referee.lose_sight()
    return referee.verdict
