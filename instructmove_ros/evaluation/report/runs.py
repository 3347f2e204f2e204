"""Finds run folders, and reads what a report needs from them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from instructmove_ros.data.play_dates import PlayDates, read_dates
from instructmove_ros.data.result import Result
from instructmove_ros.data.results_folder import read_results, read_settings
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.summary import Setting
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.utils.parallel.shards import refuse_ungathered

_NOT_TRIALS = {
    "demonstrations": "the expert's demonstrations",
    "teleop": "teleoperated demonstrations",
    "deploy": "a deployment",
}
_DEFAULTS = PolicyOptions().model_dump(mode="json")
_PLAYBACK = ("execution", "horizon", "latency", "max_age", "policy_args")


@dataclass(eq=False)
class StoredRun:
    """A run folder, as it was when read."""

    path: Path
    settings: RunSettings
    results: dict[str, Result]
    remaining: int = 0
    name: str = ""
    repeated: int = 0
    """How many of its results are counted from another folder."""

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        stored = read_settings(path) if (path / "run.json").exists() else {}
        settings = RunSettings.from_settings(stored, path)
        if settings.mode in _NOT_TRIALS:
            return cls(path, settings, {}, name=name)
        results = read_results(path)
        done = sum(not result.void for result in results.values())
        return cls(path, settings, results, max(settings.intended - done, 0), name)

    @property
    def other_use(self) -> str | None:
        """What it holds, if not trials."""
        return _NOT_TRIALS.get(self.settings.mode)

    @property
    def intended(self) -> int:
        return self.remaining + sum(not result.void for result in self.results.values())

    @property
    def unfinished(self) -> bool:
        """Whether trials remain. A mere copy has none: the original speaks for the run."""
        return self.remaining > 0 and not 0 < self.repeated == len(self.results)

    @cached_property
    def dates(self) -> PlayDates:
        return read_dates(self.path)

    @cached_property
    def _rig(self) -> str:
        return self.settings.describe_rig()

    def setting_of(self, result: Result, *, with_code: bool = False) -> Setting:
        """`with_code` sets the result apart from those of another version of its task."""
        code = f"task's code {result.task_code[:8] or 'unknown'}" if with_code else ""
        setup = ", ".join(filter(None, (self.settings.describe_scenes(result.task), code)))
        return Setting.of(result, setup, self._rig, self.settings.library[:8])

    def entry(self, name: str) -> dict[str, Any]:
        """The policy that a name stood for in this run, with its options."""
        named = (e for e in self.settings.policies if name == (e.get("name") or e.get("policy")))
        return next(named, self.settings.options | {"policy": self.settings.policy or name})

    def describe_options(self, name: str) -> str:
        """How that policy's chunks were played, and its arguments, where unusual."""
        entry = self.entry(name)
        own = {k: entry[k] for k in _PLAYBACK if entry.get(k) not in (None, _DEFAULTS.get(k))}
        arguments = own.pop("policy_args", None)
        own |= arguments if isinstance(arguments, dict) else {}
        return ", ".join(f"{key} {value}" for key, value in own.items())


def find_runs(folders: Sequence[Path]) -> list[StoredRun]:
    """Every run folder at or under these, once."""
    found: set[Path] = set()
    for folder in folders:
        here = set(_run_folders(folder))
        if not here:
            raise InstructMoveError(
                f"there is no results.jsonl at or under {folder}; give a run's folder"
            )
        found |= here
    parent = os.path.commonpath([path.parent for path in found])
    names = {path: os.fsencode(path.relative_to(parent)).decode(errors="replace") for path in found}
    return [StoredRun.read(path, names[path]) for path in sorted(found)]


def find_trials(folders: Sequence[Path]) -> list[StoredRun]:
    """The same, and an error unless one of them has a trial."""
    runs = find_runs(folders)
    if not any(run.results for run in runs):
        causes = (f"{run.name} holds {run.other_use}, not trials" for run in runs if run.other_use)
        cause = next(causes, "no trial has finished yet")
        raise InstructMoveError(f"{cause}; give a folder in which evaluate has scored some")
    return runs


def _run_folders(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for folder, below, files in os.walk(top, onerror=refuse, followlinks=True):
        path = Path(folder).resolve()
        refuse_ungathered(Path(folder), below=False)
        if path in seen:
            below.clear()
        elif "results.jsonl" in files:
            yield path
        seen.add(path)
