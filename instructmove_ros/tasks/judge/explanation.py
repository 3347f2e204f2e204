"""Why a verdict is a failure, in words for the operator."""

from instructmove_ros.tasks.judge.failure_modes import Failure
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.judge.word_choices import ObjectInfo

_CAUSES: dict[Failure, str] = {
    "wrong_object": "took another object than the {}",
    "wrong_arm": "used the wrong arm",
    "missed_grasp": "did not get hold of the {}",
    "drop": "dropped the {}",
    "wrong_place": "put the {} in the wrong place",
    "no_motion": "did not move",
    "no_reach": "did not reach the {}",
    "unfinished": "did not finish",
    "bad_action": "the policy gave an action that cannot be played",
}


def explain_failure(verdict: Verdict) -> str:
    """Such as "took the cucumber, not the peach". Empty unless it is known to have failed."""
    if verdict.outcome is not False:
        return ""
    target = verdict.target.category if verdict.target else "named object"
    if verdict.failure == "wrong_object" and (mix_up := _mix_up(verdict.chosen, verdict.target)):
        return f"took {mix_up}"
    mix_up = _mix_up(verdict.chosen_container, verdict.container)
    if verdict.failure == "wrong_place" and mix_up:
        return f"took the {target} to {mix_up}"
    return _CAUSES[verdict.failure or "unfinished"].format(target)


def _mix_up(chosen: ObjectInfo | None, named: ObjectInfo | None) -> str:
    if not (chosen and named) or chosen.id == named.id:
        return ""
    if chosen.category != named.category:
        return f"the {chosen.category}, not the {named.category}"
    if chosen.color != named.color:
        return f"the {chosen.color} {chosen.category}, not the {named.color} one"
    return f"the wrong {chosen.category}"
