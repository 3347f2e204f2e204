"""The expert as an operator, on true poses: it moves the leaders, and starts and keeps takes."""

from collections.abc import Iterator

import numpy as np

from instructmove_ros.config import Config
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import is_lagging
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.planning.retiming import TRANSIT_SPEED, retime_path
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec

LAG = 0.25
"""Seconds from the expert's action to the follower's motion."""
TAKES = 3
"""How many takes the expert tries of one scene."""


class ScriptedOperator:
    """Plays a person at the leader arms, for rehearsals and tests."""

    def __init__(self, robot: Robot, config: Config, state: Array) -> None:
        self._robot, self._limits = robot, config.limits
        self._planner = load_planner(config.planner, robot)
        self.state = state.copy()
        """The leaders' configurations."""
        self._trial: Trial | None = None
        self._returning: Iterator[Array] = iter(())
        self._handled = ""

    def step(self, snapshot: Snapshot, status: PageStatus, spec: Spec) -> str | None:
        """Move on by one control period. Returns the collection action to take, if any."""
        if status.state == "recording":
            # It keeps still until the take has ended, or its way home would be recorded too.
            return self._demonstrate(snapshot, spec) if spec.name != self._handled else None
        if self._trial:
            self._trial, self._returning = None, self._way_home()
        action = next(self._returning, None)
        if action is not None:
            self.state = action
            return None
        return "start" if status.state == "ready" else None

    def _demonstrate(self, snapshot: Snapshot, spec: Spec) -> str | None:
        if self._trial is None:
            agent = ScriptedAgent(
                SCRIPTS["expert"],
                self._limits,
                spec.take - 1,
                LAG,
                self._planner,
                robot=self._robot,
            )
            self._trial = Trial(spec, agent, snapshot.stamp, demonstration=True, robot=self._robot)
        self._trial.observe(snapshot)
        if not is_lagging(snapshot.state, self.state):  # It waits, as a person would.
            action = self._trial.act(snapshot)
            self.state = self.state if action is None else action
        if self._trial.stop_reason is None:
            return None
        self._handled = spec.name
        if self._trial.verdict.success:
            return "keep"
        return "redo" if spec.take < TAKES else "discard"

    def _way_home(self) -> Iterator[Array]:
        """The states on the way home. It is straight, since the scene is about to be cleared."""
        state = self.state.copy()
        for arm in self._robot.arms.values():
            if np.abs(state[arm.span] - arm.home).max() > 0.01:
                path = np.stack([state[arm.span], arm.home])
                for target in retime_path(arm, path, np.array([TRANSIT_SPEED]), self._limits):
                    state[arm.span] = target
                    yield state.copy()
