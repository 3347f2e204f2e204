"""Plays a strategy in MuJoCo, and judges it."""

from collections.abc import Sequence
from typing import NamedTuple

import strategy_sloppy as sloppy
import strategy_word_blind as word_blind
from strategy_moves import Actions

from instructmove_ros.evaluation.trial import Trial, TrialJudge
from instructmove_ros.policies.scripted.agents import ScriptedAgent
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.judge.world_state import PICK_STAGES, world_state_of
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.seeds import random_stream, shuffled
from instructmove_ros.tasks.spec import Goal, Spec
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP

_TIME_LIMIT = 60  # Longer than usual, so that no strategy is beaten by the clock.


class Job(NamedTuple):
    """One strategy in one scene."""

    strategy: str
    task: str
    seed: int

    @property
    def spec(self) -> Spec:
        return make_spec(self.task, self.seed, time_limit=_TIME_LIMIT)


class Credit(NamedTuple):
    """What one word-blind motion earns: shares of the scene's goals, each as likely to be asked."""

    job: Job
    strict: float
    paper: float
    chance: float
    excess: tuple[str, ...]
    """The strict stages that it earns more often than chance allows."""


class SloppyOutcome(NamedTuple):
    """The verdict on a sloppy strategy, or None if the planner found no way to play it."""

    job: Job
    verdict: Verdict | None


def play_blind(job: Job) -> Credit | None:
    """Plays a word-blind motion once, and judges it against each goal in turn."""
    spec = job.spec
    if not word_blind.suits(job.strategy, spec.candidates):
        return None
    goals = shuffled(spec.candidates, random_stream("word-blind", *job))

    def script(expert: Expert, spec: Spec, goal: Goal) -> Actions:
        return word_blind.WORD_BLIND[job.strategy](expert, goals)

    trial = Trial(spec, ScriptedAgent(script, Limits()), FIRST_STAMP, demonstration=True)
    verdicts = _against_each_goal(spec, [step.snapshot for step in play(trial, Limits(), None)])
    each = verdicts.values()
    return Credit(
        job,
        strict=sum(verdict.success for verdict in each) / len(each),
        paper=sum(bool(v.complete if v.intent is not None else all(v.paper.values())) for v in each)
        / len(each),
        chance=verdicts[goals[0]].goals_at_once / len(each),
        excess=_excess(verdicts),
    )


def play_sloppy(job: Job) -> SloppyOutcome | None:
    spec = job.spec
    if not (spec.goal and sloppy.suits(job.strategy, spec.goal)):
        return None
    played = sloppy_trial(job.strategy, spec)
    return SloppyOutcome(job, played and played[0])


def sloppy_trial(strategy: str, spec: Spec) -> tuple[Verdict, list[Snapshot]] | None:
    """The verdict and every step, or None if the planner found no way to play the strategy."""
    planned = True

    def script(expert: Expert, spec: Spec, goal: Goal) -> Actions:
        nonlocal planned
        try:
            yield from sloppy.SLOPPY[strategy](expert, spec, goal)
            yield from expert.wait(2)  # For what rolls to come to rest.
        except NoPlanError:
            planned = False

    trial = Trial(spec, ScriptedAgent(script, Limits()), FIRST_STAMP)
    snapshots = [step.snapshot for step in play(trial, Limits(), None)]
    return (trial.verdict, snapshots) if planned else None


def _against_each_goal(spec: Spec, snapshots: Sequence[Snapshot]) -> dict[Goal, Verdict]:
    """Each trial ends where it would have, had that goal been asked for."""
    specs = {g: spec.model_copy(update={"goal": g, "meaning": None}) for g in spec.candidates}
    if spec.candidates[0].steps:  # RoboFollow's trials never end early.
        history = [world_state_of(load_robot(spec.robot), each, FIRST_STAMP) for each in snapshots]
        return {goal: judge(asked, history) for goal, asked in specs.items()}
    verdicts = {}
    for goal, asked in specs.items():
        trial_judge = TrialJudge(asked, FIRST_STAMP)
        for snapshot in snapshots:
            trial_judge.observe(snapshot)
        trial_judge.stop_reason = trial_judge.stop_reason or "policy_finished"
        verdicts[goal] = trial_judge.verdict
    return verdicts


def _excess(verdicts: dict[Goal, Verdict]) -> tuple[str, ...]:
    """A motion may earn the first stages for one object, and the last for one goal."""
    most = next(iter(verdicts.values())).goals_at_once
    excess = ["success"] if sum(verdict.success for verdict in verdicts.values()) > most else []
    for stage in (*PICK_STAGES, "select_intent"):
        met = [goal for goal, verdict in verdicts.items() if verdict.strict.get(stage)]
        if len({(goal.pick, goal.steps and goal.steps[0].arm) for goal in met}) > 1:
            excess.append(stage)
    for stage in ("reach_place", "action_execution", "pose_execution"):
        if sum(bool(verdict.strict.get(stage)) for verdict in verdicts.values()) > most:
            excess.append(stage)
    return tuple(excess)
