"""The review of a guided trial, in which the operator checks its verdict against the scene."""

from collections.abc import Callable

from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.pending_review import forget_review
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.outcomes import outcome_of, problems_of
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
            if action == "override" and prompts.override and not folder.results[name].void:
                blind = folder.run.plan is not None
                folder.add_override(name, prompts.override.timestamped(blind=blind))
            if folder.results[name] != result:
                result = folder.results[name]
                self._announce(result)
                self._show(result)
            return action == "go_on"

        result = folder.results[name]
        self._show(result)
        yield from self._monitor.until(goes_on, OPERATOR_TIMEOUT, lambda: UNANSWERED)
        forget_review(folder.path)
        prompts.note(notice="")
        prompts.show("waiting", "keep clear of the arms")

    def _show(self, result: Result) -> None:
        prompts, outcome = self._prompts, outcome_of(result, self._count)
        prompts.note(
            instruction=result.instruction,
            episode=result.name,
            outcome=outcome,
            last=f"{result.name}, {result.duration:.1f} s",
            stages=result.strict,
            warnings=result.warnings,
            problems=problems_of(result, said=outcome.why),
        )
        prompts.show("waiting", "")  # So that a press meant for the last verdict does not count.
        if result.void:
            hint = "this trial will be repeated; keep clear of the arms, and press Go on"
            prompts.show("review", hint, "go_on")
        else:
            hint = "check the verdict against the scene, keep clear of the arms, and press Go on"
            prompts.show("review", hint, "go_on", "override")
