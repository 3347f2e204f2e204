"""`TrialJudge` lets snapshots wait, which must change neither a trial's end nor its verdict."""

from functools import cache

import pytest

from instructmove_ros.evaluation.trial import Trial, TrialJudge
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.judge.score import make_judge
from instructmove_ros.tasks.judge.world_state import world_state_of
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.scenes import spec_for


@cache
def demonstration():
    spec, agent = spec_for("pick_category", 0), ScriptedAgent(SCRIPTS["expert"], Limits())
    trial = Trial(spec, agent, FIRST_STAMP, demonstration=True)
    return spec, [step.snapshot for step in play(trial, Limits(), None)]


@pytest.mark.parametrize("skipped", range(0, 13, 3))
def test_a_trial_ends_thirteen_steps_after_it_was_last_undecided(skipped):
    spec, snapshots = demonstration()
    snapshots, start = snapshots[skipped:], snapshots[skipped].stamp
    trial, judge = TrialJudge(spec, start), make_judge(spec, spec.goal)
    decided_for = 0
    for snapshot in snapshots:
        trial.observe(snapshot)
        judge.update(world_state_of(trial.robot, snapshot, start))
        decided_for = decided_for + 1 if judge.decided else 0
        if trial.stop_reason:
            break
    assert (trial.stop_reason, decided_for) == ("decided", 13)
    assert trial.verdict == judge.verdict


def test_a_verdict_counts_the_latest_snapshot():
    spec, snapshots = demonstration()
    shown, ended = TrialJudge(spec, FIRST_STAMP), TrialJudge(spec, FIRST_STAMP)
    judge = make_judge(spec, spec.goal)
    for snapshot in snapshots:
        shown.observe(snapshot)
        ended.observe(snapshot)
        judge.update(world_state_of(shown.robot, snapshot, FIRST_STAMP))
        if judge.verdict.success:
            break
    ended.stop_reason = "policy_finished"
    assert shown.verdict_so_far.success
    assert ended.verdict.success
