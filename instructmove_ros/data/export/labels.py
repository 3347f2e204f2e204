"""Decides from a result line whether, and as what, its recording can be training data."""

from dataclasses import replace

from instructmove_ros.data.export.source import Label
from instructmove_ros.data.recording.following_check import is_teleoperated
from instructmove_ros.data.result import GOAL_LANGUAGES, Result, final_outcome, outcome_name
from instructmove_ros.tasks.robofollow.cells import CELLS
from instructmove_ros.tasks.user_instructions import OWN_TASK

KINDS = {
    "trials": "from an evaluation",
    "controls": "from a language control",
    "held-out": "with held-out objects",
    "unseen-wording": "in held-out words",
    "test-cells": "of RoboFollow's test levels",
}
"""The kinds of episode that are left out unless `--include` names them, with their descriptions."""

_FLAWS = {"discarded": "discarded", "incomplete": "cut short by a crash"}
_DRAWN = {"label", "language", "wording", "template", "scene", "candidates"}


def label_of(result: Result, mode: str, *, listed: bool = False) -> Label:
    """A result's label. `mode` is its run's, if known; `listed` is whether its folder lists it."""
    teleop = is_teleoperated({"policy": result.policy, "timing": result.timing})
    deployed = result.task == OWN_TASK and not teleop
    kinds = {
        "trials": not (teleop or deployed or _is_generated(result, mode)),
        "controls": result.language not in GOAL_LANGUAGES,
        "held-out": result.split != "seen",
        "unseen-wording": result.wording in ("unseen", "unseen_caption"),
        "test-cells": result.task in CELLS and CELLS[result.task][1] != "L0",
    }
    outcome = outcome_name(final_outcome(result))
    flaw = "void" if result.void else _FLAWS.get(result.stop_reason, "")
    return Label(
        task=result.task,
        split=result.split,
        backend=result.backend,
        instruction=result.instruction,
        verdicts=_teleop_verdicts(result, listed=listed) if teleop else (outcome,),
        flaw="damaged" if result.damaged else flaw,
        seed=result.seed if result.task != OWN_TASK or result.backend.simulates_objects else None,
        kinds=tuple(kind for kind, applies in kinds.items() if applies),
        deployed=deployed,
        drawn=result.model_dump(include=_DRAWN),
    )


def of_correction(run: Label) -> Label:
    """The label of a deployment's corrections. The operator stands by them, unless it failed."""
    return run if "failure" in run.verdicts else replace(run, verdicts=(*run.verdicts, "kept"))


def of_whole(run: Label) -> Label:
    """The label of all of a run that was taken over. Its success does not vouch for the policy."""
    return replace(run, verdicts=("unknown",)) if "success" in run.verdicts else run


def _is_generated(result: Result, mode: str) -> bool:
    """Whether it is a demonstration. With no mode to say: only a trial ends once it is decided."""
    if mode:
        return mode == "demonstrations"
    of_a_trial = result.stop_reason == "decided" or result.blind or result.trial or result.timing
    return result.policy == "expert" and not (result.backend.has_drivers or of_a_trial)


def _teleop_verdicts(result: Result, *, listed: bool) -> tuple[str, ...]:
    """A teleoperated episode's verdicts. An operator's stands, unless true poses contradict it."""
    # Reaching the time limit is not the operator's decision to keep it.
    kept = result.stop_reason == "kept" or (listed and result.stop_reason != "time_limit")
    if result.override and not final_outcome(result):
        return ("failure",)
    if not result.override and result.wrong_objects and (result.tracking == "truth" or not kept):
        return ("failure",)
    outcome = outcome_name(final_outcome(result))
    return (outcome, "kept") if kept else (outcome,)
