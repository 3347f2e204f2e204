"""What the page is told of an episode. Every field is named here, so none slips past a blinding."""

from typing import Any

from instructmove_ros.data.export.labels import label_of
from instructmove_ros.data.export.selection import EpisodeFilter
from instructmove_ros.data.result import Result, final_outcome, outcome_name
from instructmove_ros.evaluation.audit import AuditedTrial
from instructmove_ros.evaluation.review.edits import TRIAL_MODES, offered
from instructmove_ros.evaluation.review.runs import ReviewedEpisode, ReviewedRun
from instructmove_ros.evaluation.summary import failure_kind
from instructmove_ros.tasks.judge.explanation import explain_failure

Json = dict[str, Any]


def row(run: ReviewedRun, episode: ReviewedEpisode, audited: AuditedTrial | None) -> Json:
    """An episode as the list shows and filters it."""
    found: Json = {"name": episode.name, "outcome": _outcome(run, episode)}
    if (result := episode.result) is None:
        return found | {"instruction": "", "tags": ["damaged"]}
    notes = {
        "kept": not episode.discarded and run.mode == "teleop" and found["outcome"] != "kept",
        (failure_kind(result) or "").replace("_", " "): not (episode.discarded or result.void),
        "overridden": result.overridden,
        "corrected": result.corrections,
        "warned": result.warnings,
        "damaged": result.damaged,
        "audit disagrees": audited and audited.agrees is False,
    }
    found |= {"instruction": result.instruction, "task": result.task, "duration": result.duration}
    found["tags"] = [tag for tag, applies in notes.items() if tag and applies]
    return found if run.blind else found | {"policy": result.policy}


def details(run: ReviewedRun, episode: ReviewedEpisode, audited: AuditedTrial | None) -> Json:
    """The row, with what is shown once the episode is chosen."""
    result = episode.result
    return row(run, episode, audited) | {
        "revision": episode.revision,
        "edits": offered(run.mode, result, discarded=episode.discarded),
        "recorded": result is not None and run.recording(episode) is not None,
        "why": episode.why if episode.discarded or not result else _why(result),
        "stages": result.strict if result else {},
        "notes": _notes(run, episode, result, audited) if result else [],
    }


def _outcome(run: ReviewedRun, episode: ReviewedEpisode) -> str:
    result = episode.result
    if episode.discarded or result is None:
        return "discarded"
    if result.void:
        return "void"
    if result.strict or result.override:
        return outcome_name(final_outcome(result))
    return "kept" if run.mode == "teleop" else "unjudged"


def _why(result: Result) -> str:
    return result.override.reason if result.override else explain_failure(result)


def _notes(
    run: ReviewedRun, episode: ReviewedEpisode, result: Result, audited: AuditedTrial | None
) -> list[str]:
    notes = []
    if result.strict and (episode.discarded or result.override):
        why = explain_failure(result)
        notes.append(f"The judge said {outcome_name(result.outcome)}{why and ': '}{why}.")
    notes += [f"Marked {each.outcome} before: {each.reason}" for each in result.earlier_overrides]
    if result.corrections:
        done = "Recorded and judged" if result.strict else "Recorded"
        notes.append(f"{done} as \u201c{result.corrections[0].was}\u201d.")
    if audited:
        said = "could not tell" if audited.person == "unknown" else f"said {audited.person}"
        notes.append(f"The audit {said}.")
    notes += [f"Warning: {warning}." for warning in result.warnings]
    # A policy's error, which may name it, is among the problems.
    notes += [f"It {problem}." for problem in result.problems if not run.blind]
    if run.mode not in TRIAL_MODES and not episode.discarded:
        reason = EpisodeFilter().skip_reason(label_of(result, run.mode, listed=True))
        notes += [f"By default, export leaves it out: {reason}."] if reason else []
    return notes
