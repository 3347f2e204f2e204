"""Homing between trials, through the backend's `home` service."""

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.homing_dialogue import GOING_HOME, HomingDialogue
from instructmove_ros.rig.monitor import TIMEOUT
from instructmove_ros.rig.prompts import OPERATOR_TIMEOUT
from instructmove_ros.rig.steps import Steps

_REPORT_DELAY = 0.5  # Seconds for the report that the arms are homing to arrive.


class TrialHoming(HomingDialogue):
    """The arms carry whatever they hold home, and the operator takes it from them there."""

    def run(self, *, agreed: bool = False) -> Steps[None]:
        if self.monitor.backend.has_drivers or self.prompts.guided:
            yield from super().run(agreed=agreed)
        else:
            yield from self.await_rig()  # A simulation puts the arms at each spec's start.

    def blocker(self) -> str | None:
        """Another node's error is none, unless it stops a stream that the trial needs."""
        monitor, rig = self.monitor, self.monitor.status
        return (
            rig.holding
            or rig.stale
            or rig.not_ready
            or monitor.untracked
            or monitor.cannot_record()
            or (None if monitor.graph.has_service("home") else "waiting for the rig to start")
        )

    def go_home(self) -> Steps[str]:
        self.prompts.show("moving", GOING_HOME)
        problem = yield from self._call_home()
        if problem and not self.prompts.guided:
            raise InstructMoveError(f"{problem}; see /diagnostics")
        return problem

    def _call_home(self) -> Steps[str]:
        monitor, answers, set_out = self.monitor, list[tuple[bool, str]](), False

        def has_answered() -> bool:
            nonlocal set_out
            set_out |= monitor.status.halted  # A homing that fails may be over before the answer.
            return bool(answers)

        def is_over() -> bool:
            holding = monitor.status.holding or ""
            if holding and "homing" not in holding:
                self.prompts.show("waiting", holding)
            else:
                self.prompts.show("moving", GOING_HOME)
            is_free = has_answered() and monitor.now > reported and not monitor.status.holding
            return is_free and (set_out or self.at_home)

        monitor.graph.call("home", lambda *answer: answers.append(answer))
        yield from monitor.until(has_answered, TIMEOUT, lambda: "the home service has not answered")
        accepted, message = answers[0]
        if not accepted:
            return f"the robot cannot go home: {message}"
        reported = monitor.now + _REPORT_DELAY
        timeout = OPERATOR_TIMEOUT if self.prompts.guided else 2 * TIMEOUT
        yield from monitor.until(
            is_over, timeout, lambda: "the robot is not home; see /diagnostics"
        )
        if self.at_home:
            return ""
        # Repeated here, since /diagnostics ends with the graph.
        reports = monitor.board.entries(monitor.now).values()
        causes = [each.summary for each in reports if each.level and "holding" in each.values]
        return "; ".join(("the robot did not get home", *causes))
