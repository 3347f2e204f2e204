"""The scripts of the built-in policies, and the agent that runs one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.planners import Planner
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.policies.scripted.expert import Expert, NoPlanError
from instructmove_ros.policies.scripted.robofollow_faults import STEP_FAULTS, choose_fault
from instructmove_ros.policies.scripted.robofollow_skills import perform
from instructmove_ros.policies.scripted.stage_skills import perform_stages
from instructmove_ros.policies.scripted.tracked_expert import TrackedExpert
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.seeds import choose_one, random_stream
from instructmove_ros.tasks.spec import Goal, Spec

E = TypeVar("E", bound=Expert)
Script = Callable[[Expert, Spec, Goal], Iterator[Array]]

FAULTS = ("miss", "drop", "knock", "wrong_object")
FINAL_WAIT = 0.7  # Seconds of waiting after every script, for the last stage to be judged.


class ScriptedAgent:
    """An agent that runs one of `SCRIPTS` on the spec's goal."""

    cameras: tuple[str, ...] = ()
    wants_images = False
    fingerprint = None

    def __init__(
        self,
        script: Script,
        limits: Limits,
        attempt: int = 0,
        lag: float = 0,
        planner: Planner = plan_path,
        *,
        robot: Robot | None = None,
    ) -> None:
        """Each `attempt` at the same spec takes another grasp and other paths.

        `robot` is the spec's, with its bases where a calibration has found them.
        """
        self._script, self._limits, self._attempt = script, limits, attempt
        self._lag, self._planner, self._robot = lag, planner, robot

    def begin(self, spec: Spec) -> None:
        if self._script in (_expert, _blind) and not all(g.has_expert for g in spec.candidates):
            raise InstructMoveError(
                f"the expert cannot do the stages of {spec.name}; name a policy of your own"
            )
        if self._script is _faulty and spec.goal and spec.goal.stages:
            raise InstructMoveError(
                f"the policy faulty has no faults for the stages of {spec.task}; use another policy"
            )
        self._spec = spec
        self._expert: Expert | None = None

    def act(self, snapshot: Snapshot) -> Array | None:
        """The next joint targets, or None once the script is over."""
        if self._expert is None:
            self._expert, self._actions = self._start(snapshot)
        self._expert.update(snapshot)
        return next(self._actions, None)

    def report(self) -> None:
        return None

    def close(self) -> None:
        pass

    def _start(self, now: Snapshot) -> tuple[Expert, Iterator[Array]]:
        """The episode's expert, and all the actions that it will give."""
        expert = self._new_expert(TrackedExpert if now.tracked else Expert, now)
        expert.lag = self._lag
        return expert, chain(self._run_script(expert), expert.wait(FINAL_WAIT))

    def _new_expert(self, kind: type[E], now: Snapshot) -> E:
        robot = self._robot or load_robot(self._spec.robot)
        return make_expert(kind, self._spec, now, robot, self._limits, self._attempt, self._planner)

    def _run_script(self, expert: Expert) -> Iterator[Array]:
        # With no plan the arms hold, and the judge scores what was done up to then.
        with suppress(NoPlanError):
            if self._spec.goal:
                yield from self._script(expert, self._spec, self._spec.goal)


def make_expert(
    kind: type[E],
    spec: Spec,
    now: Snapshot,
    robot: Robot,
    limits: Limits,
    attempt: int = 0,
    planner: Planner = plan_path,
) -> E:
    """An expert of this class for a spec. Objects that `now` lacks are where the spec has them."""
    assets = {item.id: item.load() for item in spec.objects}
    now = replace(now, objects={item.id: item.pose for item in spec.objects} | now.objects)
    rng = random_stream("paths", spec.task, spec.seed, attempt)
    return kind(robot, limits, assets, now, rng, attempt, planner)


def achieve(expert: Expert, goal: Goal) -> Iterator[Array]:
    """The actions that carry out a goal of any kind."""
    if goal.stages:
        yield from perform_stages(expert, goal)
        return
    if goal.steps:
        yield from perform(expert, goal.steps)
        return
    grasp = yield from expert.pick(goal.pick, goal.place)
    if goal.place:
        yield from expert.place(grasp, goal.pick, goal.place)
        yield from expert.move(grasp.arm, grasp.arm.home)


def _expert(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Do as instructed: any goal for `generic`, and nothing for `empty` and `absent`."""
    if spec.language == "generic":
        return _blind(expert, spec, goal)
    return expert.wait(0) if spec.language in ("empty", "absent") else achieve(expert, goal)


def _blind(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Carry out one of the scene's goals at random, whatever the instruction."""
    rng = random_stream("blind", spec.task, spec.split, spec.seed)
    return achieve(expert, choose_one(spec.candidates, rng))


def _idle(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    return expert.wait(spec.time_limit)


def _faulty(expert: Expert, spec: Spec, goal: Goal) -> Iterator[Array]:
    """Commits the faults in turn, by seed. RoboFollow has faults of its own."""
    if goal.steps:
        yield from STEP_FAULTS[choose_fault(spec, goal)].script(expert, spec, goal)
        return
    fault = FAULTS[spec.seed % len(FAULTS)]
    if fault == "wrong_object":
        yield from achieve(expert, next(g for g in spec.candidates if g.pick != goal.pick))
        return
    grasp = expert.choose_grasp(goal.pick)
    arm = grasp.arm
    yield from expert.reach(grasp)
    if fault == "miss":
        yield from expert.follow(arm, grasp.approach[::-1])
        yield from expert.grip(arm, 0.0)
    elif fault == "drop":
        yield from expert.grip(arm, 0.0)
        yield from expert.shift(arm, np.array([0, 0, 0.025]))
        yield from expert.grip(arm, arm.max_opening)
    else:
        closing = arm.grasp_frame(expert.action[arm.span])[:3, 0] * (1, 1, 0)
        inward = arm.chain.base[:3, 3] - expert.now.objects[goal.pick].position
        yield from expert.shift(arm, 0.08 * closing * np.sign(closing @ inward))
    yield from expert.shift(arm, np.array([0, 0, 0.05]))


SCRIPTS: dict[str, Script] = {"expert": _expert, "blind": _blind, "faulty": _faulty, "idle": _idle}
