"""A folder's `results.jsonl`, which a person may edit while a run appends to it."""

import codecs
import io
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError, check_size
from instructmove_ros.utils.files import open_atomic, open_regular, version_of
from instructmove_ros.utils.locks import InUseError, lock_folder
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

RESULTS = "results.jsonl"
LOCK_TIMEOUT = 20.0  # Seconds. An edit holds the lock for a few hundredths.

_LOCK = ".results.lock"
_LOCK_POLL = 0.005


class ResultsFile:
    """Reads and writes `results.jsonl`. It parses only the lines that it has not seen before.

    Hold `locked` around every write.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / RESULTS
        self._names: dict[int, str] = {}  # By the hash of the line.
        self._version: tuple[int, ...] = ()
        self._is_locked = False

    @contextmanager
    def locked(self, timeout: float = LOCK_TIMEOUT) -> Iterator[None]:
        """Keeps other processes from writing, or raises `InUseError`. It may be nested."""
        if self._is_locked:
            yield
            return
        folder, deadline = self.path.parent, time.monotonic() + timeout
        refusal = f"another process is changing the results in {folder}; try again"
        with ExitStack() as stack:
            while not self._is_locked:
                try:
                    stack.enter_context(lock_folder(folder, refusal, name=_LOCK))
                    self._is_locked = True
                except InUseError:
                    if time.monotonic() >= deadline:
                        raise
                    time.sleep(_LOCK_POLL)
            try:
                yield
            finally:
                self._is_locked = False

    @property
    def has_changed(self) -> bool:
        return version_of(self.path) != self._version

    def changes(self) -> dict[str, Result | None]:
        """The results that are new or have changed since the last call; None for one that went."""
        version, names, found = version_of(self.path), dict[int, str](), dict[str, Result]()
        for number, line in enumerate(_whole_lines(self.path), 1):
            if (key := hash(line)) in self._names:
                names[key] = self._names[key]
            elif line:
                result = Result.checked(line, f"{self.path}, line {number}")
                names[key] = name = result.name
                if found.setdefault(name, result) != result:
                    raise InstructMoveError(
                        f"{self.path}, line {number}: {name} already has another result; "
                        "keep each run's results in a folder of its own"
                    )
        gone = dict.fromkeys(set(self._names.values()) - set(names.values()))
        self._names, self._version = names, version
        return gone | found

    def update(self, results: dict[str, Result]) -> None:
        """Brings `results` up to date."""
        changes = self.changes() if self.has_changed and self.path.exists() else {}
        for name, result in changes.items():
            if result:
                results[name] = result
            else:
                results.pop(name, None)

    def append(self, result: Result) -> None:
        was_current = not self.has_changed
        with self.path.open("ab") as file:
            file.write(self._noted(result, self._names))
            file.flush()
            os.fsync(file.fileno())
        self._version = version_of(self.path) if was_current else ()

    def write(self, results: Iterable[Result]) -> None:
        names: dict[int, str] = {}
        with open_atomic(self.path) as file:
            file.writelines(self._noted(result, names) for result in results)
        self._names, self._version = names, version_of(self.path)

    def replace(self, name: str, result: Result | None) -> None:
        """Changes, adds or removes one line, atomically. Call `update` first, under the lock."""
        names = {key: each for key, each in self._names.items() if each != name}
        new = self._noted(result, names) if result else b""
        with open_atomic(self.path) as file:
            for line in filter(None, _whole_lines(self.path)):
                if self._names.get(hash(line)) == name:
                    file.write(new)
                    new = b""
                else:
                    file.write(line + b"\n")
            file.write(new)
        self._names, self._version = names, version_of(self.path)

    @staticmethod
    def _noted(result: Result, names: dict[int, str]) -> bytes:
        line = result.model_dump_json().encode()
        names[hash(line)] = result.name
        return line + b"\n"


def _whole_lines(path: Path) -> Iterator[bytes]:
    """A file's lines, without their endings, but for a last one that a crash cut short."""
    with io.TextIOWrapper(open_regular(path), "latin-1") as file:
        while line := file.readline(MAX_JSON_BYTES + 1).encode("latin-1"):
            check_size(f"a line of {path}", len(line), MAX_JSON_BYTES)
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.endswith(b"\n") or json_object(line) is not None:
                yield line.strip()
