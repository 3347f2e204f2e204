"""The review of a guided trial, in which the operator checks its verdict against the scene."""

from collections.abc import Callable

from instructmove_ros.data.result import Override, Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.pending_review import forget_review
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.rig.console.status import Outcome
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.outcomes import problems_of, verdict_of
from instructmove_ros.rig.prompts import OPERATOR_TIMEOUT, UNANSWERED, OperatorPrompts
from instructmove_ros.rig.steps import Steps


class TrialReview:
    """Shows each trial's outcome, and stores the operator's overrides."""

    def __init__(
        self,
        monitor: RigMonitor,
        prompts: OperatorPrompts,
        folder: RunFolder,
        announce: Callable[[Result], None],
    ) -> None:
        """`announce` tells the terminal of a result that has been overridden."""
        self._monitor, self._prompts, self._folder = monitor, prompts, folder
        self._announce, self._count = announce, 0

    def run(self, result: Result) -> Steps[None]:
        """Leaves the scene as it is until the operator goes on."""
        prompts, folder, name = self._prompts, self._folder, result.name
        self._count += 1

        def goes_on() -> bool:
            nonlocal result
            action = prompts.take()
            if action == "override" and prompts.override:
                self._override(name, prompts.override)
            folder.refresh()  # The review page and `instructmove override` can edit it too.
            if folder.results[name] != result:
                result = folder.results[name]
                self._announce(result)
                self._show(result)
            return action == "go_on"

        result = folder.results[name]
        self._show(result)
        yield from self._monitor.until(goes_on, OPERATOR_TIMEOUT, lambda: UNANSWERED)
        forget_review(folder.path)
        prompts.note(notice="", error="")
        prompts.show("waiting", "keep clear of the robot")

    def _override(self, name: str, override: Override) -> None:
        """An override that cannot be stored must not end the run."""
        try:
            blind = self._folder.run.plan is not None
            self._folder.add_override(name, override.timestamped(blind=blind))
            self._prompts.note(error="")
        except InstructMoveError as error:
            self._prompts.note(error=f"your verdict has not been stored: {error}")

    def _show(self, result: Result) -> None:
        prompts, (verdict, why) = self._prompts, verdict_of(result)
        prompts.note(
            instruction=result.instruction,
            episode=result.name,
            outcome=Outcome(number=self._count, verdict=verdict, why=why),
            last=f"{result.name}, {result.duration:.1f} s",
            stages=result.strict,
            warnings=result.warnings,
            problems=problems_of(result, said=why),
        )
        prompts.show("waiting", "")  # So that a press meant for the last verdict does not count.
        if result.void:
            hint = "this trial will be repeated; keep clear, and press Go on"
            prompts.show("review", hint, "go_on")
        else:
            hint = "check the verdict, keep clear of the robot, and press Go on"
            prompts.show("review", hint, "go_on", "override")
