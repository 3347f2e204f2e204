"""Keeps the policies' names from a plan's operator until its last trial is done."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from instructmove_ros.data.results_folder import ResultsFolder, read_results, read_settings
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation.pending_review import pending_review
from instructmove_ros.evaluation.report.findings import Summary
from instructmove_ros.evaluation.report.output_files import write_list_pages
from instructmove_ros.evaluation.report.write import write_report
from instructmove_ros.evaluation.run import Run
from instructmove_ros.utils.files import write_atomic
from instructmove_ros.utils.locks import may_be_locked

_SEALED_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>The plan is unfinished</title>
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 40em; margin: 4em auto">
<h1>The plan is unfinished</h1>
<p>Scores and the policies' names appear here once every backend has run its last trial, so that
the operator stays blind. Anyone else can see them now, with <code>instructmove report</code>.</p>
</body>
</html>
"""


@contextmanager
def hide_policy(folder: Path, run: Run) -> Iterator[None]:
    """Under a plan, sends a policy's error to a file, since it would give the policy away."""
    try:
        yield
    except PolicyError as error:
        if run.plan is None:
            raise
        folder.mkdir(parents=True, exist_ok=True)
        log = folder / "policy-errors.log"
        with log.open("a", encoding="utf-8") as file:
            file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {error}\n")
        raise InstructMoveError(
            f"this trial's policy gave an error; {log} names the policy and the cause, so have "
            "someone other than the operator read it, then run the same command again"
        ) from None


def trials_left(share: Path) -> dict[str, int]:
    """How many trials remain on each of the plan's backends. `share` is one backend's folder.

    One that awaits its review remains, since the operator may yet overrule it.
    """
    settings = read_settings(share)
    left = dict.fromkeys(settings["backends"], settings["trials"])
    for backend, path in (_other_shares(share) | {settings["backend"]: share}).items():
        results = read_results(path)
        left[backend] -= sum(not result.void for result in results.values())
        left[backend] += pending_review(path, results) is not None
    return left


def is_blind(share: Path, settings: dict[str, Any]) -> bool:
    """Whether a plan hides its policies. While a run is going, its last trial may yet be voided."""
    if not settings.get("plan"):
        return False
    in_use = any(map(may_be_locked, (share, *_other_shares(share).values())))
    return in_use or any(trials_left(share).values())


def write_share_report(folder: ResultsFolder) -> Summary | None:
    """Writes every share's report if the plan is finished. Else seals them and returns None."""
    summary = _report(folder)
    for path in _other_shares(folder.path).values():
        page = path / "report.html"
        if summary or (page.exists() and page.read_text("utf-8") != _SEALED_PAGE):
            other = ResultsFolder(path, read_settings(path))
            # One that is in use reports for itself when it ends.
            with suppress(InstructMoveError), other.opened():
                _report(other)
    # Another share may have finished meanwhile, and found this one in use.
    return summary or _report(folder)


def _report(folder: ResultsFolder) -> Summary | None:
    if not any(trials_left(folder.path).values()):
        return write_report(folder)
    folder.sort_results()
    (folder.path / "summary.json").unlink(missing_ok=True)
    write_list_pages(folder.path, ())
    write_atomic(folder.path / "report.html", _SEALED_PAGE)
    return None


def _other_shares(share: Path) -> dict[str, Path]:
    """The plan's other shares that have been begun, by backend."""
    settings = read_settings(share)
    paths = {name: share.resolve().parent / name for name in settings["backends"]}
    return {
        name: path
        for name, path in paths.items()
        if name != settings["backend"] and (path / "results.jsonl").exists()
    }
