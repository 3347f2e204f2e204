"""A person's edits of a run folder. Each is safe beside a launch that is writing to it."""

from pathlib import Path

from instructmove_ros.data.result import Override, Result, episode_path
from instructmove_ros.data.results_folder import ResultsFolder, read_settings
from instructmove_ros.data.take_folder import TakeFolder
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.evaluation.plan.blinding import is_blind, write_share_report
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.report.write import write_report
from instructmove_ros.evaluation.review.runs import revision_of
from instructmove_ros.tasks.typed_text import checked_instruction, checked_reason
from instructmove_ros.utils.locks import InUseError

TRIAL_MODES = ("batch", "lockstep", "real_time")
EDITS = ("discard", "restore", "correct", "success", "failure", "void")

_OFFERED = {
    # A trial's words are those that its policy was given, and only a void is counted and repeated.
    **dict.fromkeys(TRIAL_MODES, ("success", "failure", "void")),
    **dict.fromkeys(("teleop", "deploy"), ("discard", "correct", "success", "failure")),
    "demonstrations": ("correct", "success", "failure"),
}


def offered(mode: str, result: Result | None, *, discarded: bool) -> tuple[str, ...]:
    """The edits that an episode allows, in a folder of this mode."""
    if result is None or result.void:
        return ()
    edits = _OFFERED.get(mode, ())
    if discarded:
        return ("restore",) if "discard" in edits else ()
    return edits


class Editor:
    """Edits one folder, whether or not a run holds it."""

    def __init__(self, path: Path) -> None:
        self._folder = TakeFolder(path, read_settings(path))
        self._folder.refresh()  # The first reading is slow, and must keep no run from the lock.

    def edit(self, name: str, action: str, text: str | bytes, seen: str | None = None) -> str:
        """Makes one of `EDITS`, and says what it did. `seen` is the revision that was on show."""
        folder = self._folder
        blind = is_blind(folder.path, folder.settings)
        with folder.editing():
            discarded = folder.discarded()
            name = choose("episode", name, [*folder.results, *discarded])
            is_kept = name in folder.results and (folder.path / episode_path(name)).exists()
            is_discarded = name in discarded and not is_kept
            result = folder.discards.result(name) if is_discarded else folder.results[name]
            if seen not in (None, revision_of(result, discarded=is_discarded)):
                raise InstructMoveError(f"{name} has changed meanwhile; look at it again")
            self._refuse_unless_offered(action, result, discarded=is_discarded)
            return self._apply(result, action, text, blind=blind)

    def _refuse_unless_offered(self, action: str, result: Result, *, discarded: bool) -> None:
        if result.void:
            raise InstructMoveError(f"{result.name} is void for good; override its next take")
        if action not in (
            edits := offered(self._folder.settings["mode"], result, discarded=discarded)
        ):
            what = "is discarded" if discarded else f"does not allow {action}"
            raise InstructMoveError(f"{result.name} {what}; it allows {', '.join(edits) or 'none'}")

    def _apply(self, result: Result, action: str, text: str | bytes, *, blind: bool) -> str:
        folder, name = self._folder, result.name
        if action == "discard":
            folder.discard(result, again=False, why="on the review page")
            return f"{name} is discarded."
        if action == "restore":
            replaced = ", ".join(other.name for other in folder.other_takes(result))
            folder.restore(name)
            return f"{name} is restored{f' in place of {replaced}' if replaced else ''}."
        if action == "correct":
            folder.correct(name, checked_instruction(text))
            return f"{name} has its new instruction."
        override = Override.checked({"outcome": action, "reason": checked_reason(text)}, "")
        folder.add_override(name, override.timestamped(blind=blind))
        return f"{name} is now marked {action}."


def update_report(path: Path) -> bool:
    """Writes a folder's report again. Returns False if a run holds it, which does so at its end."""
    settings = read_settings(path)
    if settings["mode"] == "deploy":
        return True
    try:
        with ResultsFolder(path, settings).opened() as folder:
            if settings.get("plan"):
                write_share_report(folder)
            elif folder.results:
                write_report(folder, StoredRun.read(path, "").remaining)
            else:
                for name in ("report.html", "summary.json"):
                    (path / name).unlink(missing_ok=True)
    except InUseError:
        return False
    return True
