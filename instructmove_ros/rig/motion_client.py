"""Leads the arms along planned targets, for a command that has the rig alone, as `replay` does.

It only ever sends targets that are close to the arm, so the arms hold wherever it ends.
"""

from collections.abc import Callable, Iterator

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import has_arrived, is_lagging
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.monitor import STARTUP_TIMEOUT, RigMonitor
from instructmove_ros.robot.embodiment import Arm

DEVICE_TIMEOUT = 15.0
"""Seconds for an arm or a camera to do its part."""


class MotionClient:
    """Runs steps to their end, and raises as soon as the arms have been stopped or have faulted."""

    def __init__(self, monitor: RigMonitor, work: str) -> None:
        """`work` names what is abandoned if the arms are stopped."""
        self._monitor, self._work = monitor, work
        self._commands = CommandMux(monitor)
        self._commands.give("policy")

    def await_rig(self, also: Callable[[], str | None] = lambda: None) -> None:
        """Waits until the arms are ready, no hand is in view, and `also` has no reason to wait."""
        monitor = self._monitor

        def blocker() -> str | None:
            if monitor.rival:
                raise InstructMoveError(monitor.rival)
            rig = monitor.status
            return rig.holding or rig.not_ready or rig.hazard or also()

        def problem() -> str:
            return monitor.board.holding() or monitor.status.fault or str(blocker())

        monitor.run(monitor.until(lambda: not blocker(), STARTUP_TIMEOUT, problem))

    def await_period(self) -> None:
        """Waits until the next command is due."""
        self.wait(lambda: self._commands.is_due, "the simulation has not moved on")

    def tick(self) -> None:
        """Lets a period pass."""
        self._monitor.tick()
        if holding := self._monitor.status.holding:
            raise InstructMoveError(
                f"{self._work} was abandoned, since the robot holds ({holding})"
            )

    def run(self, steps: Iterator[None]) -> None:
        for _ in steps:
            self.tick()

    def wait(self, condition: Callable[[], object], problem: str) -> None:
        self.run(self._monitor.until(condition, DEVICE_TIMEOUT, lambda: problem))

    def send(self, action: Array) -> None:
        """Sends a target for the whole state. A joint whose target is NaN is left out."""
        self._commands.send("policy", action)

    def play(self, arm: Arm, targets: Array, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Takes one arm through `targets`, one configuration for each period, until it arrives.

        When this computer or the arm is late, the motion slows down; it never skips ahead.
        `meanwhile` is called after each target.
        """
        self.tick()  # Planning has left the readings stale, and may have hidden a stop.
        for target in targets:
            self._drive(arm, target, lambda now, goal: not is_lagging(now, goal))
            meanwhile()
        self._drive(arm, targets[-1], lambda now, goal: has_arrived(now, goal[:-1]))

    def _drive(self, arm: Arm, target: Array, is_near: Callable[[Array, Array], bool]) -> None:
        """Sends a target in each period until the arm is near it, and at least once."""
        monitor, action = self._monitor, np.full(len(self._monitor.state), np.nan)
        action[arm.span], deadline = target, monitor.now + DEVICE_TIMEOUT
        while monitor.now < deadline:
            self.send(action)
            self.await_period()
            # A folded arm may rest beyond its range, where no correction of sag lifts it.
            if is_near(monitor.state[arm.span].clip(arm.lower, arm.upper), target):
                return
        raise InstructMoveError(
            f"after {DEVICE_TIMEOUT:g} s, the {arm.name} arm has not followed; "
            "check that nothing is in its way"
        )
