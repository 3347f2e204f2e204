"""A folder of results, which belongs to one run or collection and to one process at a time."""

import codecs
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from instructmove_ros.data.policy_fingerprint import Fingerprint, refuse_changed
from instructmove_ros.data.result import Override, Result
from instructmove_ros.errors import InstructMoveError, check_format, check_size, choose
from instructmove_ros.utils.files import nearest_existing, open_regular, read_bounded, write_atomic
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
        self._results_file = path / "results.jsonl"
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
            self._read_results()
            self.sort_results()
            yield self

    def refuse_if_in_use(self) -> None:
        """Raises if another run has the folder. Call it before connecting to that run's server."""
        if self.path.is_dir():
            with lock_folder(self.path, in_use_message(self.path)):
                pass

    def add(self, result: Result) -> None:
        with self._results_file.open("a", encoding="utf-8") as file:
            file.write(result.model_dump_json() + "\n")
            file.flush()
            os.fsync(file.fileno())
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
        result = self.results[choose("episode", name, self.results)]
        if result.void:
            # A new take has replaced it. Reviving it would let one keep the better of the two.
            raise InstructMoveError(f"{result.name} is void for good; override its next take")
        earlier = (*result.earlier_overrides, result.override) if result.override else ()
        update = {"override": override, "earlier_overrides": earlier}
        self.results[result.name] = result.model_copy(update=update)
        self.sort_results()
        return self.results[result.name]

    def sort_results(self) -> None:
        """Rewrites the file in order, so that it is the same whichever worker finished first."""
        ordered = sorted(self.results.values(), key=lambda r: (r.task, r.seed, r.take))
        self.results = {result.name: result for result in ordered}
        write_atomic(self._results_file, (result.model_dump_json() + "\n" for result in ordered))

    def discard_if_empty(self) -> None:
        """Removes the files of a run that made nothing, so that the folder is free for another."""
        if not self.results and not any((self.path / name).exists() for name in _SIGNS_OF_WORK):
            self._results_file.unlink()
            self._settings_file.unlink()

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
        # The library comes last, since other objects or another plan would differ in it too.
        for key, old in sorted(settings.items(), key=lambda item: item[0] == "library"):
            new = self.settings.get(key)
            grown = key in ("episodes", "rounds") and isinstance(old, int) and (new or 0) > old
            if new != old and not grown and key != _VERSIONS:
                was = _DESCRIPTIONS.get(key) or f"{key} {json.dumps(old)}"
                raise InstructMoveError(
                    f"{self.path} holds another run, with {was}; choose another folder"
                )

    def _read_results(self) -> None:
        if self._results_file.exists():
            self.results |= read_results(self.path)


def in_use_message(folder: Path) -> str:
    return f"{folder} is in use by a run that is still going; choose another folder"


def read_results(folder: Path) -> dict[str, Result]:
    """A folder's results, by episode name."""
    file = folder / "results.jsonl"
    results: dict[str, Result] = {}
    for number, line in enumerate(_whole_lines(file), 1):
        if line.strip():
            result = Result.checked(line, f"{file}, line {number}")
            if results.setdefault(result.name, result) != result:
                raise InstructMoveError(
                    f"{file}, line {number}: {result.name} already has another result; "
                    "keep each run's results in a folder of its own"
                )
    return results


def _whole_lines(path: Path) -> Iterator[bytes]:
    """A file's lines, with any line ending, but for a last one that a crash cut short."""
    with io.TextIOWrapper(open_regular(path), "latin-1") as file:
        while line := file.readline(MAX_JSON_BYTES + 1).encode("latin-1"):
            check_size(f"a line of {path}", len(line), MAX_JSON_BYTES)
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.endswith(b"\n") or json_object(line) is not None:
                yield line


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
