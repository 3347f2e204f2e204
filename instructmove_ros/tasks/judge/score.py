"""Chooses the judge of an episode's benchmark."""

from collections.abc import Iterable
from typing import Protocol

from instructmove_ros.tasks.judge.robofollow.verdict import RoboFollowJudge
from instructmove_ros.tasks.judge.verdict import UNJUDGED, Judge, Verdict
from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Goal, Spec


class AnyJudge(Protocol):
    """Give it every moment of a trial in order."""

    def update(self, moment: WorldState) -> None: ...

    def lose_sight(self) -> None:
        """Note that something may have happened unseen."""

    @property
    def decided(self) -> bool:
        """Whether there is nothing left to wait for."""

    @property
    def success_is_final(self) -> bool:
        """Whether the strict rule is met, and nothing that follows can count against it."""

    @property
    def verdict(self) -> Verdict:
        """As it would be if the trial ended now."""


def judge_of(spec: Spec, goal: Goal, *, whole: bool = False) -> AnyJudge:
    """A demonstration is judged `whole`: what follows a success is learnt too, and can spoil it."""
    return RoboFollowJudge(spec, goal) if goal.steps else Judge(spec, goal, whole=whole)


def judge(spec: Spec, moments: Iterable[WorldState], *, cut_short: bool = False) -> Verdict:
    """Judges a take as a whole. An instruction of the user's own has no goal, and so no stages."""
    if spec.goal is None:
        return UNJUDGED
    referee = judge_of(spec, spec.goal, whole=True)
    for moment in moments:
        referee.update(moment)
    if cut_short:
        referee.lose_sight()
    return referee.verdict
