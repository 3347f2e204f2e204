"""A collection's folder. Its files are the truth, so a crash at any moment loses no kept take."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Self

from instructmove_ros.data.discards import DiscardNote
from instructmove_ros.data.recording.recovery import has_recording, stored_result
from instructmove_ros.data.result import Result
from instructmove_ros.data.take_folder import TakeFolder
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.spec import Spec, episode_name


class CollectionFolder(TakeFolder):
    """Files each new take, and knows which scene comes next."""

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with super().opened():
            with self.editing():
                self._reconcile()
            yield self

    def next_seed(self, first: int) -> int:
        """A scene that is to be repeated, or else the one after all that were kept or skipped."""
        notes = (note for name, note in self.discards.notes().items() if name not in self.results)
        again = {note.seed: note.again for note in notes}
        again |= {result.seed: False for result in self.results.values()}
        following = max((seed + 1 for seed in again), default=first)
        return min((seed for seed in again if again[seed]), default=following)

    def next_take(self, task: str, seed: int) -> int:
        return next(take for take in count(1) if self.is_unused(episode_name(task, seed, take)))

    def file(self, result: Result, *, again: bool = True, why: str = "") -> bool:
        """Files a take that has just been saved, and returns whether it was kept.

        `again` and `why` are for `discard`, if it is not.
        """
        with self.editing():
            if result.stop_reason in ("kept", "time_limit") and not result.damaged:
                self._make_way_for(result)  # One may have been restored while this was recorded.
                self.add(result)
                return True
            self.discard(result, again=again, why=why)
            return False

    def skip(self, spec: Spec) -> None:
        """Passes over a scene that has left no recording."""
        self.discards.write_note(spec.name, DiscardNote(seed=spec.seed, again=False))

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
            note = self.discards.note(name)
            result = note.result if note and note.result else stored_result(files[name])
            if result.name == name:
                self.file(result, again=not note or note.again, why=note.why if note else "")
        self.sort_results()
