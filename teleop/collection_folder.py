"""A collection's folder. Its files are the truth, so a crash at any moment loses no kept take."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Self

from instructmove_ros.data.recording.recovery import has_recording, stored_result
from instructmove_ros.data.result import Result, episode_path
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.tasks.spec import episode_name

_DISCARDED = ".mcap.discarded"


class CollectionFolder(ResultsFolder):
    """The kept takes in `episodes/`, and the discarded ones in `discarded/`."""

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with super().opened():
            self._reconcile()
            yield self

    def discarded(self) -> list[str]:
        """The discarded takes' names, the most recently discarded last."""
        files = sorted(
            self.path.glob(f"discarded/*{_DISCARDED}"), key=lambda file: file.stat().st_ctime_ns
        )
        return [file.name.removesuffix(_DISCARDED) for file in files]

    def next_take(self, task: str, seed: int) -> int:
        return next(take for take in count(1) if self.is_unused(episode_name(task, seed, take)))

    def file(self, result: Result) -> bool:
        """Files a take that has just been saved. Returns whether it was kept."""
        if result.stop_reason in ("kept", "time_limit") and not result.damaged:
            self.add(result)
            return True
        self.discard(result.name)
        return False

    def discard(self, name: str) -> None:
        if not (file := self.path / episode_path(name)).exists():
            raise InstructMoveError(f"{file} has been moved away, so it cannot be discarded")
        file.rename(_vacant(self._discarded_path(name)))
        if self.results.pop(name, None):
            self.sort_results()

    def restore(self, name: str | None = None) -> Result:
        """Brings a take back: by default, the one that was discarded last."""
        if not (names := self.discarded()):
            raise InstructMoveError("nothing has been discarded")
        name = names[-1] if name is None else name.removesuffix(_DISCARDED)
        name = choose("discarded take", name, names)
        result = stored_result(self._discarded_path(name))
        place = _vacant(self.path / episode_path(name))
        if result.stop_reason == "discarded":
            result = result.model_copy(update={"stop_reason": "kept"})
        self.add(result)
        self._discarded_path(name).rename(place)
        return result

    def _discarded_path(self, name: str) -> Path:
        return self.path / "discarded" / f"{name}{_DISCARDED}"

    def _reconcile(self) -> None:
        files = {
            file.stem: file for file in self.path.glob("episodes/*.mcap") if "." not in file.stem
        }
        discarded = set(self.discarded()) - files.keys()
        self.results = {name: r for name, r in self.results.items() if name not in discarded}
        for result in self.results.values():
            if not has_recording(self.path, result):
                raise InstructMoveError(
                    f"{self.path / str(result.episode)} is missing or damaged; put it back, or a "
                    "link to it, or delete it and its line of results.jsonl to collect it again"
                )
        for name in sorted(files.keys() - self.results.keys()):
            result = stored_result(files[name])
            if result.name == name:
                self.file(result)
        self.sort_results()


def _vacant(path: Path) -> Path:
    """The path, with its folder made. A rename would silently replace a file there."""
    if os.path.lexists(path):
        raise InstructMoveError(f"{path} is in the way; move it, and try again")
    path.parent.mkdir(exist_ok=True)
    return path
