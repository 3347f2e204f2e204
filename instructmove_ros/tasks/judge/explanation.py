"""Why a verdict is a failure, in words for the operator."""

from instructmove_ros.tasks.judge.failure_modes import Failure
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.judge.word_choices import ObjectInfo

_CAUSES: dict[Failure, str] = {
    "wrong_object": "took the wrong object",
    "wrong_arm": "used the wrong arm",
    "missed_grasp": "did not get hold of {}",
    "drop": "dropped {}",
    "wrong_place": "put {} in the wrong place",
    "wrong_action": "did the wrong thing with {}",
    "wrong_order": "did the stages in the wrong order",
    "disturbed": "disturbed what had to stay",
    "no_motion": "did not move",
    "no_reach": "did not reach {}",
    "unfinished": "did not finish with {}",
    "bad_action": "gave an action that cannot be played",
}
_STAGES: dict[tuple[Failure, str], str] = {
    ("unfinished", "lift_pick"): "did not lift {} high enough",
    ("unfinished", "reach_place"): "did not bring {} to {}",
    ("unfinished", "place"): "did not leave {} in {}",
    ("unfinished", "select_execution"): "did not hold {} up",
    ("unfinished", "second_execution"): "did not hold {} up",
    ("unfinished", "action_intent"): "did not put {} in its place",
    ("unfinished", "action_execution"): "did not let go of {} in its place",
    ("unfinished", "pose_intent"): "did not put {} in its place",
    ("unfinished", "pose_execution"): "did not let go of {} in its place",
    ("unfinished", "route_intent"): "did not carry {} along the named route",
    ("unfinished", "finish_intent"): "did the task, but did not end with both arms at home",
    ("wrong_place", "reach_place"): "did not put {} in {}",
    ("wrong_place", "place"): "did not leave {} in {}",
    ("wrong_place", "lift_pick"): "put {} down again",
    ("wrong_place", "route_intent"): "did not carry {} along the named route",
    ("wrong_place", "action_intent"): "moved {} to the wrong place",
    ("wrong_place", "pose_intent"): "left {} in the wrong place, or facing the wrong way",
    # A disturbed bystander costs the same stage, and the verdict does not tell the two apart.
    ("wrong_place", "action_execution"): "left {} short of its place, or moved another object",
    ("wrong_place", "pose_execution"): "left {} out of line, or moved another object",
}
"""Closer words, by the kind of failure and the first stage that was not met."""
_BYSTANDER = "moved an object that was not named"


def explain_failure(verdict: Verdict) -> str:
    """Such as "took the cucumber, not the peach". Empty unless it is known to have failed."""
    if verdict.outcome is not False:
        return ""
    failure = verdict.failure or "unfinished"
    if verdict.cause and failure != "bad_action":
        return verdict.cause
    stage = next(stage for stage, met in verdict.strict.items() if met is False)
    is_robofollow = "select_intent" in verdict.strict
    target = _name(verdict.target, with_color=is_robofollow)
    if stage.startswith("second"):  # The verdict describes only the first step's object.
        target = "the second object"
    if failure == "wrong_object":
        return _wrong_object(verdict, is_robofollow=is_robofollow)
    if failure == "wrong_place":
        if mix_up := _mix_up(verdict.chosen_container, verdict.container):
            return f"took {target} to {mix_up}"
        if is_robofollow and (failure, stage) not in _STAGES:
            is_push = stage == "select_execution" and "action_intent" in verdict.strict
            return f"did not push {target} along the table" if is_push else _BYSTANDER
    words = _STAGES.get((failure, stage), _CAUSES[failure])
    return words.format(target, _name(verdict.container))


def _wrong_object(verdict: Verdict, *, is_robofollow: bool) -> str:
    mix_up = _mix_up(verdict.chosen, verdict.target, with_color=is_robofollow)
    if is_robofollow:  # It may have been pushed, or named for a later step.
        return f"went for {mix_up}" if mix_up else "also went for a wrong object, or out of turn"
    if mix_up:
        is_left = verdict.any_object and verdict.any_object.strict.get("lift_pick") is False
        return f"{'went for' if is_left else 'took'} {mix_up}"
    return "also took an object that was not named" if verdict.chosen else _CAUSES["wrong_object"]


def _mix_up(
    chosen: ObjectInfo | None, named: ObjectInfo | None, *, with_color: bool = False
) -> str:
    if not (chosen and named) or chosen.id == named.id:
        return ""
    if chosen.category != named.category:
        return f"{_name(chosen, with_color=with_color)}, not {_name(named, with_color=with_color)}"
    if chosen.color != named.color:
        return f"{_name(chosen, with_color=True)}, not the {named.color} one"
    return f"the wrong {chosen.category}"


def _name(item: ObjectInfo | None, *, with_color: bool = False) -> str:
    if item is None:
        return "the named object"
    return f"the {item.color} {item.category}" if with_color else f"the {item.category}"
