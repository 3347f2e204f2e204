"""The run folders under review. Each is read again when another process has changed it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from instructmove_ros.backends import Backend
from instructmove_ros.data.discards import Discards
from instructmove_ros.data.result import Result
from instructmove_ros.data.results_file import RESULTS, ResultsFile
from instructmove_ros.data.results_folder import read_settings
from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.evaluation.audit import AUDIT_FILE
from instructmove_ros.evaluation.plan.blinding import is_blind
from instructmove_ros.utils.files import version_of
from instructmove_ros.utils.locks import may_be_locked


@dataclass(frozen=True)
class ReviewedEpisode:
    """A take or a trial."""

    name: str
    result: Result | None
    """None if it is a discarded file that cannot be read."""
    discarded: bool = False
    why: str = ""
    """Why it was discarded, or cannot be read."""

    @cached_property
    def revision(self) -> str:
        """Changes with every edit, so that one is never made twice, or to what nobody has seen."""
        return revision_of(self.result, discarded=self.discarded)


def revision_of(result: Result | None, *, discarded: bool) -> str:
    return sha256(f"{discarded}{result and result.model_dump_json()}".encode()).hexdigest()[:12]


class ReviewedRun:
    """One run folder. It takes no lock, so it may be read-only or in use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings: dict[str, Any] = {}
        self.results: dict[str, Result] = {}
        self.episodes: dict[str, ReviewedEpisode] = {}
        self.blind = True
        self.error = ""
        self.version: object = None
        self._file, self._discards = ResultsFile(path), Discards(path)

    @property
    def mode(self) -> str:
        return self.settings.get("mode", "")

    def refresh(self) -> None:
        if (version := self._version()) == self.version:
            return
        self.version, self.error = version, ""
        try:
            self.settings = read_settings(self.path) if (self.path / "run.json").exists() else {}
            self._file.update(self.results)
            self.blind = is_blind(self.path, self.settings)
        except (InstructMoveError, OSError) as error:
            self.error, self.blind, self.episodes = explain(error), True, {}
            return
        episodes = {name: ReviewedEpisode(name, result) for name, result in self.results.items()}
        for name in self._discards.names():
            if not (name in episodes and self.recording(episodes[name], strict=True)):
                episodes[name] = self._discarded(name)
        self.episodes = {each.name: each for each in sorted(episodes.values(), key=_place)}

    def recording(self, episode: ReviewedEpisode, *, strict: bool = False) -> Path | None:
        """Where its recording belongs, if it has one. If `strict`, it must be there."""
        if episode.discarded:
            return self._discards.recording(episode.name)
        listed = Path(episode.result.episode or "") if episode.result else Path()
        if not listed.name or listed.is_absolute() or ".." in listed.parts:
            return None
        return self.path / listed if not strict or (self.path / listed).exists() else None

    def _discarded(self, name: str) -> ReviewedEpisode:
        note = self._discards.note(name)
        try:
            return ReviewedEpisode(
                name, self._discards.result(name), True, note.why if note else ""
            )
        except (InstructMoveError, OSError) as error:
            return ReviewedEpisode(name, None, True, explain(error))

    def _version(self) -> object:
        files = [self.path / name for name in ("run.json", "discarded", AUDIT_FILE)]
        # A plan's other shares decide when this one's policies may be named.
        shares = [self.path, *(self.path.resolve().parent / name for name in Backend)]
        files += [share / RESULTS for share in shares]
        return [*map(version_of, files), *map(may_be_locked, shares)]


def _place(episode: ReviewedEpisode) -> tuple[object, ...]:
    """The order in which they were recorded, as far as their results tell."""
    if (result := episode.result) is None:
        return 1, episode.name
    is_take = result.policy.startswith("teleop/")
    return 0, result.trial or 0, "" if is_take else result.task, result.seed, result.take


def find_run_folders(top: Path) -> Iterator[Path]:
    """The run folders at or under a folder, which need not exist yet."""
    seen = set()
    for folder, below, files in os.walk(top, followlinks=True):
        path, here = Path(folder), sorted(below)
        below.clear()
        if path.resolve() in seen:
            continue
        seen.add(path.resolve())
        if RESULTS in files:
            yield path
        else:
            below += here
