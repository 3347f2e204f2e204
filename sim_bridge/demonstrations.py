"""Plays the expert, without images, until it has a demonstration that the judge accepts."""

from typing import NamedTuple

from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.policies.scripted.demonstrator import Demonstrator
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.spec import Spec
from sim_bridge.rollout import RolloutStep, play
from sim_bridge.world import FIRST_STAMP

_ATTEMPTS = 8


class Take(NamedTuple):
    """One attempt at a demonstration."""

    trial: Trial
    steps: list[RolloutStep]
    attempt: int
    """From 0."""


def demonstrate(spec: Spec, robot: Robot, limits: Limits, *, varied: bool) -> Take:
    """The first attempt that succeeds, or else the last.

    A failure is tried again on the same scene and goal, so that hard goals are not left out.
    """
    for attempt in range(_ATTEMPTS):
        take = (play_varied if varied else play_plain)(spec, robot, limits, attempt)
        if take.trial.verdict.success:
            break
    return take


def play_plain(spec: Spec, robot: Robot, limits: Limits, attempt: int) -> Take:
    """An attempt by the expert as `evaluate` plays it."""
    agent = ScriptedAgent(SCRIPTS["expert"], limits, attempt, robot=robot)
    trial = Trial(spec, agent, FIRST_STAMP, demonstration=True, robot=robot)
    return Take(trial, list(play(trial, limits, None)), attempt)


def play_varied(spec: Spec, robot: Robot, limits: Limits, attempt: int) -> Take:
    """An attempt with varied motions and disturbed arms."""
    agent = Demonstrator(robot, limits, attempt, lambda: trial.verdict_so_far.success)
    trial: Trial = Trial(spec, agent, FIRST_STAMP, demonstration=True, robot=robot)
    return Take(trial, list(play(trial, limits, None, agent.disturb)), attempt)
