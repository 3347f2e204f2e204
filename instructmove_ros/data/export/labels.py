"""What a result line says of its recording's use as training data."""

from instructmove_ros.data.export.source import Label
from instructmove_ros.data.recording.following_check import is_take
from instructmove_ros.data.result import Result, corrected
from instructmove_ros.tasks.robofollow.cells import CELLS
from instructmove_ros.tasks.user_instructions import OWN_TASK

KINDS = {
    "trials": "from an evaluation",
    "controls": "from a language control",
    "held-out": "with held-out objects",
    "unseen-wording": "in held-out words",
    "test-cells": "of RoboFollow's test levels",
}
"""What is left out unless `--include` names it, and how it is counted."""

_OUTCOMES = {True: "success", False: "failure", None: "unknown"}
_FLAWS = {"discarded": "discarded", "incomplete": "cut short by a crash"}
_FAITHFUL = ("given", "swapped")  # Under the other languages, the words do not name the goal.


def label_of(result: Result, mode: str, *, listed: bool = False) -> Label:
    """`mode` is its run's or its recording's, if known. `listed` is whether its folder lists it."""
    take = is_take({"policy": result.policy, "timing": result.timing})
    deployed = result.task == OWN_TASK and not take
    kinds = {
        "trials": not (take or deployed or _is_generated(result, mode)),
        "controls": result.language not in _FAITHFUL,
        "held-out": result.split != "seen",
        "unseen-wording": result.wording.startswith("unseen"),
        "test-cells": result.task in CELLS and CELLS[result.task][1] != "L0",
    }
    flaw = "void" if result.void else _FLAWS.get(result.stop_reason, "")
    return Label(
        task=result.task,
        split=result.split,
        backend=result.backend,
        instruction=result.instruction,
        verdicts=_of_take(result, listed=listed) if take else (_OUTCOMES[corrected(result)],),
        flaw="damaged" if result.damaged else flaw,
        seed=None if (result.task, result.backend) == (OWN_TASK, "real") else result.seed,
        kinds=tuple(kind for kind, applies in kinds.items() if applies),
        deployed=deployed,
        drawn=result.model_dump(include={"label", "language", "scene", "candidates"}),
    )


def _is_generated(result: Result, mode: str) -> bool:
    """With no mode, it goes by the result: only a trial ends as soon as its verdict is clear."""
    if mode:
        return mode == "demonstrations"
    of_a_trial = result.stop_reason == "decided" or result.blind or result.trial or result.timing
    return (result.policy, result.backend) == ("expert", "sim") and not of_a_trial


def _of_take(result: Result, *, listed: bool) -> tuple[str, ...]:
    """The time limit is nobody's word. An operator's stands, unless true poses gainsay it."""
    kept = result.stop_reason == "kept" or (listed and result.stop_reason != "time_limit")
    if result.override:
        return ("success", *["kept"] * kept) if corrected(result) else ("failure",)
    if result.wrong_objects and (result.tracking == "truth" or not kept):
        return ("failure",)
    return (_OUTCOMES[result.outcome], *["kept"] * kept)
