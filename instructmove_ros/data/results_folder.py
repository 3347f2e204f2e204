"""A folder of results, which belongs to one run or collection and to one process at a time.

Another process may still edit a result, under `editing`.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from instructmove_ros.data.inventory_copies import copy_inventories, remove_inventory_copies
from instructmove_ros.data.play_dates import day_written, note_day
from instructmove_ros.data.policy_fingerprint import Fingerprint, refuse_changed
from instructmove_ros.data.result import Override, Result
from instructmove_ros.data.results_file import LOCK_TIMEOUT, ResultsFile
from instructmove_ros.errors import InstructMoveError, check_format, choose
from instructmove_ros.tasks.wording.model import Wording
from instructmove_ros.utils.files import nearest_existing, read_bounded, write_atomic
from instructmove_ros.utils.locks import lock_folder
from instructmove_ros.utils.parallel.shards import SETTINGS, ShardStore
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object
from instructmove_ros.utils.versions import versions

_DESCRIPTIONS = {
    "config": "another config",
    "library": "objects that have changed since",
    "plan": "another plan or none",
    "robofollow_time_limit": "one time limit for all tasks, or with one for each",
}
CODE = "code"
"""The setting with the digest of each task and module of categories that is a lab's own."""
PENDING = "pending.json"
"""The file with the result that stands if the trial under way leaves no other."""

_FORMAT = 1
_VERSIONS = "versions"  # Of the last command to add to the folder. Each result has its own.
_SIGNS_OF_WORK = ("episodes", PENDING)
_OUTPUTS = ("results.jsonl", "summary.json", "report.html", "episodes", "videos", PENDING)


class ResultsFolder:
    """A run's settings and results on disk. They are appended, so a cut-short run can resume."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        """Checks that the folder is free for these settings. Nothing is written yet."""
        self.path, self.settings = path, settings
        self._results_file = ResultsFile(path)
        self._settings_file = path / "run.json"
        self.results: dict[str, Result] = {}
        existing = nearest_existing(path)
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise InstructMoveError(
                f"cannot write to {path}; choose a folder that you can write to"
            )
        self._refuse_another_run()

    @contextmanager
    def opened(self) -> Iterator[Self]:
        """Creates and locks the folder, stores the settings, and loads any earlier results."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InstructMoveError(
                f"cannot write to {self.path}: {error.strerror}; choose another folder"
            ) from None
        with lock_folder(self.path, in_use_message(self.path)):
            self._refuse_another_run()
            stored = self.settings | {_VERSIONS: self.settings.get(_VERSIONS) or versions()}
            write_atomic(self._settings_file, json.dumps(stored, indent=2) + "\n")
            copy_inventories(self.path, stored)
            self._read_results()
            self.sort_results()
            yield self

    def refuse_if_in_use(self) -> None:
        """Raises if another run has the folder. Call it before connecting to that run's server."""
        if self.path.is_dir():
            with lock_folder(self.path, in_use_message(self.path)):
                pass

    @contextmanager
    def editing(self, timeout: float = LOCK_TIMEOUT) -> Iterator[None]:
        """Keeps other processes from changing `results`, which are up to date within it."""
        with self._results_file.locked(timeout):
            self.refresh()
            yield

    @property
    def was_edited(self) -> bool:
        """Whether another process has changed the results since they were last read."""
        return self._results_file.has_changed

    def refresh(self) -> None:
        """Takes in another process's edits."""
        self._results_file.update(self.results)

    def add(self, result: Result) -> None:
        with self.editing():
            self._results_file.append(result)
            # After a crash or a discard, these files are from the day on which it was played.
            recording = self.path / result.episode if result.episode else None
            day = day_written(recording, self.path / PENDING)
            note_day(self.path, day, is_first=not self.results)
        self.results[result.name] = result

    def fingerprinted_policies(self) -> set[str]:
        """The names of the policies whose results have a fingerprint."""
        return {result.policy for result in self.results.values() if result.fingerprint}

    def check_policy(self, name: str, fingerprint: Fingerprint | None) -> None:
        """Refuses a policy that is not the one whose results are here under that name."""
        earlier = (r.fingerprint for r in self.results.values() if r.policy == name)
        if fingerprint and (first := next(filter(None, earlier), None)):
            refuse_changed(name, first, fingerprint, self.path)

    def is_unused(self, name: str) -> bool:
        """Whether no episode has this name, be it kept, discarded or unfinished."""
        return name not in self.results and not any(self.path.glob(f"*/{name}.*"))

    def add_override(self, name: str, override: Override) -> Result:
        """Adds an operator's override to a stored result, atomically."""
        with self.editing():
            result = self.results[choose("episode", name, self.results)]
            if result.void:
                # A new take has replaced it. Reviving it would let one keep the better of the two.
                raise InstructMoveError(f"{result.name} is void for good; override its next take")
            earlier = (*result.earlier_overrides, result.override) if result.override else ()
            update = {"override": override, "earlier_overrides": earlier}
            self._replace(result.name, result.model_copy(update=update))
            return self.results[result.name]

    def correct(self, name: str, instruction: str) -> None:
        """Gives a stored result other words, atomically. Its recording keeps the first ones."""
        with self.editing():
            result = self.results[choose("episode", name, self.results)]
            if instruction != result.instruction:
                self._replace(result.name, result.corrected(instruction))

    def sort_results(self) -> None:
        """Rewrites the file in order, so that it is the same whichever worker finished first."""
        with self.editing():
            ordered = sorted(self.results.values(), key=lambda r: (r.task, r.seed, r.take))
            self.results = {result.name: result for result in ordered}
            self._results_file.write(ordered)

    def discard_if_empty(self) -> None:
        """Removes the files of a run that made nothing, so that the folder is free for another."""
        if not self.results and not any((self.path / name).exists() for name in _SIGNS_OF_WORK):
            self._results_file.path.unlink()
            self._settings_file.unlink()
            remove_inventory_copies(self.path)

    def _replace(self, name: str, result: Result | None) -> None:
        self._results_file.replace(name, result)
        if result:
            self.results[name] = result
        else:
            del self.results[name]

    def _refuse_another_run(self) -> None:
        self._refuse_other_settings((ShardStore(self.path).metadata or {}).get(SETTINGS, {}))
        # In this order, since a shard that is gathering meanwhile writes the settings first.
        output = next((name for name in _OUTPUTS if (self.path / name).exists()), None)
        if self._settings_file.exists():
            self._refuse_other_settings(read_settings(self.path))
        elif output:
            raise InstructMoveError(
                f"{self.path} already holds {output} from another run; choose another folder"
            )

    def _refuse_other_settings(self, settings: dict[str, Any]) -> None:
        self._refuse_other_words(settings)
        # The library comes last, since other objects or another plan would differ in it too.
        for key, old in sorted(settings.items(), key=lambda item: item[0] == "library"):
            new = self.settings.get(key)
            if key == CODE and isinstance(old, dict):
                refuse_changed_code(old, new or {}, f"{self.path} began")
                continue
            grown = key in ("episodes", "rounds") and isinstance(old, int) and (new or 0) > old
            if new != old and not grown and key not in (_VERSIONS, "wording"):
                was = _DESCRIPTIONS.get(key) or f"{key} {json.dumps(old)}"
                raise InstructMoveError(
                    f"{self.path} holds another run, with {was}; choose another folder"
                )

    def _refuse_other_words(self, settings: dict[str, Any]) -> None:
        """A collection stores its wording only if that is not the usual one."""
        if settings and not settings.get("plan"):
            source = f"{self._settings_file}: wording"
            old, new = (
                str(Wording.checked(value, source) if isinstance(value, dict) else value)
                for value in (each.get("wording", "seen") for each in (settings, self.settings))
            )
            if old != new:
                raise InstructMoveError(
                    f"{self.path} holds another run, with the wording {old} and not {new}; "
                    "resume it with that one, or choose another folder"
                )

    def _read_results(self) -> None:
        self._results_file = ResultsFile(self.path)
        self.refresh()


def refuse_changed_code(earlier: Mapping[str, str], now: Mapping[str, str], since: str) -> None:
    """Refuses a lab's task or categories whose digest differs. `since` says since when."""
    for name, digest in earlier.items():
        if now.get(name, digest) != digest:
            raise InstructMoveError(
                f"the code of {name} has changed since {since} ({digest}, and now {now[name]}); "
                "restore it, or choose another folder"
            )


def in_use_message(folder: Path) -> str:
    return f"{folder} is in use by a run that is still going; choose another folder"


def read_results(folder: Path) -> dict[str, Result]:
    """A folder's results, by episode name."""
    return {name: result for name, result in ResultsFile(folder).changes().items() if result}


def read_settings(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    settings = json_object(read_bounded(path, MAX_JSON_BYTES)) or {}
    check_format(str(path), settings.get("format", _FORMAT), _FORMAT)
    if "mode" in settings:
        return settings
    raise InstructMoveError(
        f"{folder} holds a run.json that is damaged or not ours; choose another folder"
    )


def new_folder(kind: str) -> Path:
    return Path("runs") / f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"
