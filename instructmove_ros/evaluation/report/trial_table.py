"""The trials that a report counts, as one flat table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from instructmove_ros.data.policy_fingerprint import digest
from instructmove_ros.data.result import Result, final_outcome, video_path
from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.groups import ReportedTrial
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.report.training_curves import CHECKPOINT
from instructmove_ros.evaluation.summary import failure_kind
from instructmove_ros.robot.action_spaces import HAND_SPACES
from instructmove_ros.tasks.judge.world_state import PLACE_STAGES
from instructmove_ros.tasks.robofollow.cells import is_robofollow
from instructmove_ros.utils.progress import warner

_TEXT, _WHOLE, _NUMBER, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_RULES = ("strict", "paper")
_SCORES = ("intent", "execution", "complete")
_ROBOFOLLOW = (*_SCORES, *(f"strict_{score}" for score in _SCORES))
_SETTING = ("backend", "robot", "split", "language", "wording", "tracking")
_COLUMNS = {
    **dict.fromkeys(("policy", "task", "conditions"), _TEXT),
    "seed": _WHOLE,
    "instruction": _TEXT,
    "success": _FLAG,
    "failure": _TEXT,
    **dict.fromkeys(("unknown", "overridden", "blind_success"), _FLAG),
    **dict.fromkeys(("chance", "duration"), _NUMBER),
    "name": _TEXT,
    **dict.fromkeys(("step", "unreachable"), _WHOLE),
    **dict.fromkeys((*_SETTING, "template", "label", "target", "chosen", "stop_reason"), _TEXT),
    **dict.fromkeys(("fingerprint", "run", "trial", "video"), _TEXT),
    **{f"{rule}_{stage}": _FLAG for rule in _RULES for stage in PLACE_STAGES},
    **{f"robofollow_{score}": _NUMBER for score in _ROBOFOLLOW},
}
"""Every table has these. Any other stage adds a column for each rule, at the end."""


def trial_table(runs: Sequence[StoredRun]) -> pa.Table:
    """It warns of an unfinished run, whose trials so far may not be typical."""
    report, rows = Report(runs), []
    for notice in report.summary.notices:
        if notice.startswith(("Unfinished", "Missing")):
            warner()(notice)
    for group in report.groups:
        checkpoint = CHECKPOINT.fullmatch(group.trials[0].result.policy)
        shared = {
            "policy": group.policy,
            "task": group.task,
            "conditions": report.describe(group.setting),
            "chance": group.summary.chance,
            "name": checkpoint["training"] if checkpoint else group.trials[0].result.policy,
            "step": int(checkpoint["step"]) if checkpoint else None,
            **{key: str(getattr(group.setting, key)) for key in _SETTING},
        }
        rows += [shared | _row(each) for each in group.trials if not each.result.void]
    added = sorted({key for row in rows for key in row} - _COLUMNS.keys())
    return pa.Table.from_pylist(rows, pa.schema(_COLUMNS | dict.fromkeys(added, _FLAG)))


def _row(trial: ReportedTrial) -> dict[str, Any]:
    result, run = trial
    video, outcome = video_path(run.path, result), final_outcome(result)
    moves_hands = result.timing and result.timing.action_space in HAND_SPACES
    return {
        "seed": result.seed,
        "instruction": result.instruction,
        "template": result.template or None,
        "label": result.label,
        "success": bool(outcome),  # An unknown outcome is a failure, as in every rate.
        "failure": failure_kind(result),
        "unknown": outcome is None,
        "overridden": result.overridden,
        "blind_success": result.blind.success if result.blind else None,
        "duration": result.duration,
        "target": result.target.category if result.target else None,
        "chosen": result.chosen.category if result.chosen else None,
        "stop_reason": result.stop_reason,
        "unreachable": result.timing.unreachable if result.timing and moves_hands else None,
        "fingerprint": digest(result.fingerprint.model_dump()) if result.fingerprint else None,
        "run": _text(run.path),
        "trial": result.name,
        "video": _text(video) if result.episode and video.is_file() else None,
        **_scores(result),
    }


def _scores(result: Result) -> dict[str, Any]:
    """The judge's own, whatever the operator said. A stage that the task lacks stays empty."""
    stages = {"strict": result.strict, "paper": result.paper}
    scores: dict[str, Any] = {
        f"{rule}_{stage}": bool(met) for rule in _RULES for stage, met in stages[rule].items()
    }
    for score in _ROBOFOLLOW if is_robofollow(result.task) else ():
        scores[f"robofollow_{score}"] = float(getattr(result, score) or 0)
    return scores


def _text(path: object) -> str:
    return str(path).encode(errors="replace").decode()
