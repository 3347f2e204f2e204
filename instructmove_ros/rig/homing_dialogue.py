"""The homing dialogue: between episodes, it brings the arms home with empty and open grippers.

A person reaches in between episodes. So with an operator, the arms leave their place only once
that person agrees, and so does an object in a gripper.
"""

from abc import ABC, abstractmethod

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.planning.execution.arrival import has_arrived
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.monitor import STARTUP_TIMEOUT, TIMEOUT, RigMonitor
from instructmove_ros.rig.operator_control import GripperOpener
from instructmove_ros.rig.prompts import OPERATOR_TIMEOUT, UNANSWERED, OperatorPrompts
from instructmove_ros.rig.reasons import as_cause
from instructmove_ros.rig.steps import Steps

GOING_HOME = "keep clear, and wait for the next step"

_CONSENT_LASTS = 1.0  # Seconds. After a longer wait, the operator may be reaching for its cause.


class HomingDialogue(ABC):
    """The questions and their order. A subclass says how the arms move, and what forbids that."""

    releases_first = False
    """Whether the operator empties the grippers before the arms go home, instead of at home."""

    def __init__(self, monitor: RigMonitor, commands: CommandMux, prompts: OperatorPrompts) -> None:
        self.monitor, self.commands, self.prompts = monitor, commands, prompts
        self._opener = GripperOpener(monitor.robot)

    @abstractmethod
    def blocker(self) -> str | None:
        """What is wrong with the rig, so that nothing may move."""

    @abstractmethod
    def go_home(self) -> Steps[str]:
        """Moves the arms. Returns what went wrong, if anything."""

    def show_hazard(self) -> bool:
        """Shows what must be cleared away before the arms may go, and returns whether it did."""
        return False

    @property
    def at_home(self) -> bool:
        state, arms = self.monitor.state, self.monitor.robot.arms.values()
        return all(has_arrived(state[arm.span], arm.home[:-1]) for arm in arms)

    @property
    def at_rest(self) -> bool:
        return self.at_home and self._opener.are_open(self.monitor.state)

    def run(self, *, agreed: bool = False) -> Steps[None]:
        """Returns once the rig is ready and the arms are at rest.

        `agreed` says that an episode has ended, and that the arms may now go home unasked.
        """
        must_move, problem, deadline = agreed, "", self.monitor.now + OPERATOR_TIMEOUT
        while True:
            if (yield from self.await_rig()) or self.monitor.status.hazard:
                agreed = False
            if not must_move and self.at_rest:
                return
            action = "go_on" if agreed else (yield from self._ask(problem, must_move=must_move))
            if action == "go_on":
                problem = yield from self.go_home()
                must_move = agreed = False
            elif action == "release":
                problem = yield from self._open_grippers()
            if action != "wait":
                deadline = self.monitor.now + OPERATOR_TIMEOUT
            elif self.monitor.now > deadline:
                raise InstructMoveError(UNANSWERED)

    def await_rig(self) -> Steps[bool]:
        """Waits out any blocker. Returns whether the operator's consent to move has lapsed."""
        monitor, lapsed, lapses_at = self.monitor, False, self.monitor.now + _CONSENT_LASTS

        def is_ready() -> bool:
            nonlocal lapsed
            blocker, cancelled = self.blocker(), self.prompts.take()
            if not self.prompts.guided:  # An operator may be reaching in to empty a gripper.
                blocker = blocker or monitor.status.hazard
            if cancelled or (blocker and monitor.status.trouble) or monitor.now > lapses_at:
                lapsed = True
            if blocker:
                self.prompts.show("waiting", blocker)
            return not blocker

        timeout = OPERATOR_TIMEOUT if self.prompts.guided else STARTUP_TIMEOUT
        yield from monitor.until(
            is_ready,
            timeout,
            lambda: f"the rig is not ready: {self.blocker() or monitor.status.hazard}",
        )
        return lapsed

    def _ask(self, problem: str, *, must_move: bool) -> Steps[str]:
        """Waits for `go_on` or `release`. It ends with "wait" if there is nothing to ask now."""
        prompts, why = self.prompts, f"{as_cause(problem)}; " if problem else ""

        def answer() -> str | None:
            self.commands.interrupt()  # A trajectory may move the arms meanwhile.
            if self.blocker() or (self.at_rest and not must_move):
                return "wait"
            precaution = self._opener.precaution(self.monitor.state)
            releasing = precaution if self.releases_first else self.at_home and not must_move
            if releasing and not (precaution or problem):
                return "release"  # The grippers are shut on nothing.
            if releasing:
                hint = f"{precaution}, then press Release" if precaution else "press Release"
                prompts.show("holding", why + hint, "release", hands=True)
            elif self.show_hazard():
                return None
            elif hazard := self.monitor.status.hazard:
                prompts.show("waiting", hazard)
                return None
            else:
                hint = f"{why}keep clear, and press Go on to send the robot home"
                prompts.show("ready", hint, "go_on")
            if prompts.guided:
                return prompts.take()
            return "release" if releasing else "go_on"

        return (yield from self.monitor.until(answer, OPERATOR_TIMEOUT, lambda: UNANSWERED))

    def _open_grippers(self) -> Steps[str]:
        """Returns what went wrong, if anything. Without an operator, that ends the session."""
        monitor, opener, state = self.monitor, self._opener, self.monitor.state
        reaching_in = self.prompts.guided and bool(opener.precaution(state))
        self.prompts.show("moving", opener.hint, hands=reaching_in)
        grippers = np.full(len(state), np.nan)  # The joints are left out, so they stay as they are.
        for arm in monitor.robot.arms.values():
            grippers[arm.span][-1] = state[arm.span][-1]
        opener.take(grippers)
        self.commands.give("operator")  # Whose hand may be under what a gripper holds.
        while not opener.done:
            if self.blocker():
                return ""
            self.commands.send("operator", opener.command(monitor.state, monitor.now))
            yield from monitor.until(lambda: self.commands.is_due, TIMEOUT, monitor.silence)
        self.commands.give("none")
        if opener.are_open(monitor.state):
            return ""
        if not self.prompts.guided:
            raise InstructMoveError("a gripper has not opened; see /diagnostics")
        return "a gripper has not opened"
