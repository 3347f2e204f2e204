"""What the operator is told of a kept take or a trial: its verdict, and why."""

from typing import Literal

from instructmove_ros.data.result import Override, Result
from instructmove_ros.rig.reasons import as_cause
from instructmove_ros.tasks.judge.explanation import explain_failure

OutcomeVerdict = Literal["success", "failure", "void", "unknown"]


_CUT_SHORT = "was cut short: "
_UNSEEN = "the cameras lost sight of an object"


def verdict_of(result: Result) -> tuple[OutcomeVerdict | None, str]:
    """The operator's verdict if there is one, or else the judge's, and why. It names no policy."""
    if override := result.override:
        return override.outcome, _reason(result, override)
    if not result.strict:
        return None, ""
    if result.outcome is None:
        return "unknown", cut_short_by(result) or _UNSEEN
    return "success" if result.outcome else "failure", explain_failure(result)


def cut_short_by(result: Result) -> str:
    """What ended an episode early, if anything did."""
    causes = (p.removeprefix(_CUT_SHORT) for p in result.problems if p.startswith(_CUT_SHORT))
    return as_cause(next(causes, ""))


def problems_of(result: Result, *, said: str = "") -> tuple[str, ...]:
    """Its problems as sentences, but for a cause that has been `said` already."""
    sentences = dict.fromkeys(f"it {as_cause(problem)}" for problem in result.problems)
    return tuple(each for each in sentences if each != f"it {_CUT_SHORT}{said}")


def _reason(result: Result, override: Override) -> str:
    if result.voided_by_error:  # Its problem would name the policy.
        return "the policy gave an error" if result.stop_reason == "error" else "it was cut off"
    if override.by_watcher:
        return cut_short_by(result)
    return f"your verdict: {override.reason}"
