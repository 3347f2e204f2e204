"""The end of a launch: what the page says last, and the wait in which the operator parks.

The page ends with the launch, and an arm that is not parked falls when it is switched off.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.planning.execution.arrival import is_folded
from instructmove_ros.rig.console.status import NOTHING_ASKED, PageStatus
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.prompts import OPERATOR_TIMEOUT, UNANSWERED
from instructmove_ros.rig.reasons import as_cause
from instructmove_ros.rig.steps import Steps
from instructmove_ros.robot.arm_state import ArmState

_LAST_STATUS = 0.7  # Seconds for the page to get the last status, and the arms' last state.
_PARK = "press Park, which ends the launch"
_UNPARKED = (
    "Warning: the robot has not been parked, and falls if it is switched off. "
    "To park it, launch again and press Park."
)


class Closing:
    """Ends a session. With an operator, it keeps the page until the arms have been parked.

    An operator is there if the arms are real, or if the page of a `guided` session has been open.
    """

    def __init__(self, monitor: RigMonitor, *, guided: bool) -> None:
        self._monitor, self._guided = monitor, guided
        self._fields: dict[str, object] = {}
        self._states: dict[str, str] = dict.fromkeys(monitor.robot.arms, "")

    @property
    def has_begun(self) -> bool:
        return bool(self._fields)

    @property
    def is_over(self) -> bool:
        """Whether the session takes no more actions."""
        return "actions" in self._fields

    def refuse_if_over(self) -> None:
        if self.is_over:
            raise InstructMoveError("this session has ended; launch again to go on")

    def shown_over(self, status: PageStatus) -> PageStatus:
        """A session's status, as the page is to show it."""
        return status.model_copy(update=self._fields)

    def finish(
        self, report: Path | None, reopened: Callable[[], bool] | None = None
    ) -> Steps[None]:
        """Says that the work is done. `reopened` is for work that the operator can still take up
        again: the page then stays for that too, and this returns as soon as it is true."""
        shown = {"state": "finished", "report": str(report.absolute()) if report else ""}
        self._fields = {**shown, "hands": False, "countdown": 0}
        if self._has_operator and (reopened or self._arms_could_fall):
            yield from self._await_park("All done", "all done; ", reopened)
        if reopened and reopened():
            self._fields = {}
        else:
            yield from self._say_last("all done")

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Puts an error that ends the launch on the page, and then passes it on."""
        try:
            yield
        except (InstructMoveError, OSError) as error:
            text = explain(error)
            self._fields = {"state": "failed", "error": as_cause(text), "hint": "", **NOTHING_ASKED}
            self._monitor.run(self._fail(text))
            raise

    def _fail(self, error: str) -> Steps[None]:
        # Beside a rival the arms cannot be parked, and an operator who has gone will not do it.
        is_futile = self._monitor.rival or UNANSWERED in error
        if self._has_operator and self._arms_could_fall and not is_futile:
            yield from self._await_park(f"Ended early: {error}", "")
        yield from self._say_last("")

    def _await_park(
        self, news: str, lead: str, reopened: Callable[[], bool] | None = None
    ) -> Steps[None]:
        """Waits for Park. `news` is for the terminal, and `lead` begins the page's hint."""
        monitor, deadline = self._monitor, self._monitor.now + OPERATOR_TIMEOUT
        can_park = monitor.can_hold_arms
        self._fields["hint"] = lead + (_PARK if can_park else "end the launch with Ctrl-C")
        how = "press Park on the operator page, or Ctrl-C" if can_park else "press Ctrl-C"
        print(f"{news}.\nTo end the launch, {how}.", flush=True)
        while not ((reopened and reopened()) or self._are_parked()) and monitor.now < deadline:
            yield
        if monitor.now >= deadline and self._arms_could_fall:
            print(_UNPARKED, file=sys.stderr)

    def _say_last(self, hint: str) -> Steps[None]:
        monitor = self._monitor
        self._fields |= {"hint": hint, "actions": ()}
        yield
        until = monitor.now + (_LAST_STATUS if self._guided or monitor.page_was_open else 0)
        while monitor.now < until:
            yield

    @property
    def _has_operator(self) -> bool:
        monitor = self._monitor
        has_real_arms = monitor.backend.moves_real_arms and monitor.can_hold_arms
        return has_real_arms or (self._guided and monitor.page_was_open)

    @property
    def _arms_could_fall(self) -> bool:
        monitor = self._monitor
        if not (monitor.backend.has_drivers and monitor.can_hold_arms and monitor.has_seen_arms):
            return False
        arms = monitor.robot.arms.values()
        return not all(is_folded(arm, monitor.state[arm.span]) for arm in arms)

    def _are_parked(self) -> bool:
        for name in self._states:
            topic = interface.arm_state(name)
            for data in self._monitor.graph.receive(topic, 1):
                self._states[name] = messages.decode(topic, data).data
        return set(self._states.values()) == {ArmState.PARKED}
