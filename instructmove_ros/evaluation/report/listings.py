"""The lists of trials in a report, and the further pages that hold them in a large one."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from instructmove_ros.data.result import Result, final_outcome, video_path
from instructmove_ros.evaluation.report.groups import TrialGroup
from instructmove_ros.evaluation.summary import failure_kind

PAGE_SIZE = 500
"""The most trials, or rows, on one further page."""


class Entry(NamedTuple):
    """A trial as a page lists it."""

    result: Result
    tags: list[str]
    """The outcome first, then whatever else it can be picked out by."""
    video: str | None
    recording: str | None


class ListPage(NamedTuple):
    """One page of a long list."""

    file: str
    label: str
    """What it holds, for a link from the list's other pages."""
    items: Sequence[Any]


def entries_of(group: TrialGroup, out: Path) -> Iterator[Entry]:
    """A group's trials, with links from a page in the folder `out`."""

    @cache
    def prefix(folder: Path) -> str:
        return "" if folder == out else f"{os.path.relpath(folder, out)}/"

    def link(folder: Path, file: Path) -> str | None:
        inside = file.is_file() and file.is_relative_to(folder)
        return quote(os.fsencode(f"{prefix(folder)}{file.relative_to(folder)}")) if inside else None

    for result, run in group.trials:
        video = link(run.path, video_path(run.path, result))
        recording = link(run.path, run.path / result.episode) if result.episode else None
        yield Entry(result, _tags(result), video, recording)


def by_tag(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The trials that each filter picks: `all` first, and then the commonest."""
    picked: dict[str, list[Entry]] = {}
    for entry in entries:
        for tag in ("all", *entry.tags):
            picked.setdefault(tag, []).append(entry)
    picked.pop("unjudged", None)
    return dict(sorted(picked.items(), key=lambda item: -len(item[1])))


def anchor_of(group: TrialGroup, tag: str) -> str:
    return group.anchor if tag == "all" else f"{group.anchor}-{tag}"


def paginate(
    name: str, items: Sequence[Any], label: Callable[[Sequence[Any]], str] | None = None
) -> list[ListPage]:
    """A list's pages, of which the first is `NAME.html`. They are labelled by row unless told."""
    pages = []
    for number, start in enumerate(range(0, len(items), PAGE_SIZE), 1):
        own = items[start : start + PAGE_SIZE]
        words = label(own) if label else f"{start + 1} to {start + len(own)}"
        pages.append(
            ListPage(f"{name}.html" if number == 1 else f"{name}-{number}.html", words, own)
        )
    return pages


def seeds_of(entries: Sequence[Entry]) -> str:
    return f"seeds {entries[0].result.seed} to {entries[-1].result.seed}"


def _tags(result: Result) -> list[str]:
    if result.void:
        return ["void"]
    outcomes = {True: "success", False: failure_kind(result) or "failure", None: "unknown"}
    outcome = outcomes[final_outcome(result)] if result.strict or result.override else "unjudged"
    notes = {
        "unknown": result.outcome is None and result.override,
        "warned": result.warnings,
        "overridden": result.overridden,
        "void": result.earlier_voids,
    }
    return [outcome, *(tag for tag, applies in notes.items() if applies)]
