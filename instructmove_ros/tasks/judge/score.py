"""Chooses the judge for an episode's benchmark, and judges whole episodes."""

from collections.abc import Iterable

from instructmove_ros.tasks.judge.robofollow.verdict import RoboFollowJudge
from instructmove_ros.tasks.judge.stages.verdict import StageJudge
from instructmove_ros.tasks.judge.verdict import UNJUDGED, Judge, Verdict
from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Goal, Spec


def make_judge(
    spec: Spec, goal: Goal, *, whole: bool = False
) -> Judge | RoboFollowJudge | StageJudge:
    """The judge for a goal. A demonstration is judged `whole`, since all of it is learnt from."""
    if goal.stages:
        return StageJudge(spec, goal, whole=whole)
    return RoboFollowJudge(spec, goal) if goal.steps else Judge(spec, goal, whole=whole)


def judge(spec: Spec, history: Iterable[WorldState], *, cut_short: bool = False) -> Verdict:
    """Judge a whole episode. An instruction of the user's own has no goal, and so no stages."""
    if spec.goal is None:
        return UNJUDGED
    trial_judge = make_judge(spec, spec.goal, whole=True)
    for world in history:
        trial_judge.update(world)
    if cut_short:
        trial_judge.mark_tracking_lost()
    return trial_judge.verdict
