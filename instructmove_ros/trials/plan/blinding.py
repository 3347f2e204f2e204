"""Keeps the policies' names from a plan's operator until its last trial is done."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.link import PolicyError
from instructmove_ros.trials.folder import ResultsFolder, read_results, read_settings, write_whole
from instructmove_ros.trials.report import write_report
from instructmove_ros.trials.summary import Summary, summarize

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
def hiding_policy(folder: Path) -> Iterator[None]:
    """A policy's error gives away which it is, so its text goes to a file instead."""
    try:
        yield
    except PolicyError as error:
        log = folder / "policy-errors.log"
        with log.open("a", encoding="utf-8") as file:
            file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {error}\n")
        raise InstructMoveError(
            f"this trial's policy gave an error; {log} names the policy and the cause, so have "
            "someone other than the operator read it, then run the same command again"
        ) from None


def trials_left(share: Path) -> dict[str, int]:
    """On each of the plan's backends."""
    settings, left = read_settings(share), {}
    for backend in settings["backends"]:
        folder = share if backend == settings["backend"] else share.resolve().parent / backend
        results = read_results(folder) if (folder / "results.jsonl").exists() else {}
        left[backend] = settings["trials"] - sum(not r.void for r in results.values())
    return left


def report_on_share(folder: ResultsFolder) -> Summary | None:
    """Seals the share's page and returns None, or opens every share's if the plan is finished."""
    with _alone_in(folder.path.resolve().parent):
        left = trials_left(folder.path)
        if any(left.values()):
            folder.sort_results()
            summary = summarize(folder.results.values())
            write_whole(folder.path / "summary.json", summary.model_dump_json(indent=2) + "\n")
            write_whole(folder.path / "report.html", _SEALED_PAGE)
            return None
        for backend in left.keys() - {folder.settings["backend"]}:
            path = folder.path.resolve().parent / backend
            other = ResultsFolder(path, read_settings(path))
            other.results = read_results(path)
            write_report(other)
        return write_report(folder)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two shares may finish at the same moment."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
