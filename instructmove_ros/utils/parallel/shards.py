"""The shards of a job array, and the store where they leave outputs until those are gathered.

No two processes ever write to one file here, since appending is not sound on NFS.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

from instructmove_ros.errors import InstructMoveError, check_format
from instructmove_ros.utils.locks import InUseError, lock_folder
from instructmove_ros.utils.parallel.staging import (
    clear_scratch_dirs,
    commit_dir,
    create_once,
    read_metadata,
    scratch_dir,
)

T = TypeVar("T")

SETTINGS = "settings"
"""The key, in the metadata of a run's store, of what its `run.json` will hold."""

_STORE = "shards"
_FORMAT = 1
_MAX_SHARDS = 100_000
_MAX_LISTED = 10  # Shards in a message.


@dataclass(frozen=True)
class Shard:
    """One job of an array: `number`, from 1, of `count`."""

    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse "I/N". 0 means N, so an array may count from either 0 or 1."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        number, count = map(int, match.groups()) if match else (0, 0)
        if not 1 <= count <= _MAX_SHARDS or number > count:
            raise InstructMoveError(
                f"--shard {text!r} is not I/N; give N from 1 to {_MAX_SHARDS:,}, "
                "and I from 1 to N or from 0 to N-1"
            )
        return cls(number or count, count)

    def select(self, items: Iterable[T]) -> list[T]:
        """This shard's items, taken round-robin so that each shard gets some of every task."""
        return list(islice(items, self.number - 1, None, self.count))

    def gather(self, finish: Callable[[], None]) -> str | None:
        """Call `finish`, or return a message if another shard holds the folder's lock.

        Only the lock decides, so a shard that was killed while gathering resumes when run again.
        """
        try:
            finish()
        except InUseError:
            return self.gathered_elsewhere()
        return None

    def gathered_elsewhere(self) -> str:
        return f"Shard {self} is done, and the gathering is left to another."

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class ShardStore:
    """The `shards` folder. Each finished output is a folder in it that appears whole, and once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.path = folder.absolute() / _STORE
        self._outputs, self._markers = self.path / "parcels", self.path / "marks"

    @property
    def metadata(self) -> dict[str, Any] | None:
        """The settings and versions that all of its shards share. None if there is no store."""
        if metadata := read_metadata(self.path):
            check_format(str(self.path), metadata.get("format"), _FORMAT)
        return metadata

    def create(self, metadata: Mapping[str, Any]) -> None:
        """Create the store, or check that the existing one has the same metadata."""
        create_once(self.path, {"format": _FORMAT, **metadata})
        self.check(metadata)
        self._outputs.mkdir(exist_ok=True)
        self._markers.mkdir(exist_ok=True)

    def check(self, metadata: Mapping[str, Any]) -> None:
        """Refuse metadata that differs from the store's. Keys that either lacks are ignored."""
        if difference := _difference(self.metadata or {}, metadata):
            raise InstructMoveError(
                f"{self.path} holds work that differs in its {difference}; "
                "give every job the same, or delete that folder to begin again"
            )

    def commit(self, output: Path, name: str) -> None:
        commit_dir(output, self.output_path(name))

    def output_path(self, name: str) -> Path:
        return self._outputs / name

    def names(self) -> set[str]:
        return {path.name for path in self._outputs.glob("*")}

    def remove(self) -> None:
        """Delete the store by one rename, so that no crash leaves half an output."""
        if self.metadata is not None:
            with scratch_dir(self._folder) as scratch:
                self.path.rename(scratch / _STORE)

    def remove_if_empty(self) -> None:
        """Delete an unused store, so that a mistyped command does not block the right one."""
        if not any(self._outputs.glob("*")):
            self.remove()

    @contextmanager
    def open_shard(self, shard: Shard, metadata: Mapping[str, Any], refusal: str) -> Iterator[Path]:
        """Yield scratch space, then mark the shard finished. If locked out, raise `refusal`."""
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            with (
                lock_folder(self._folder, refusal, shared=True),
                scratch_dir(self._folder) as scratch,
            ):
                self.create(metadata)
                self._marker(shard, "begun").touch()
                yield scratch
                self._marker(shard, "finished").touch()
        except BaseException:
            with suppress(InstructMoveError, OSError), lock_folder(self._folder, refusal):
                clear_scratch_dirs(self._folder)
                self.remove_if_empty()
            raise

    def pending_message(self, shard: Shard) -> str | None:
        """A message on what is still to finish, or None if the array is ready to be gathered.

        Ask only outside `open_shard`, or the last two might each leave the gathering to the other.
        """
        try:
            left = self._unfinished(shard.count)
        except FileNotFoundError:
            return shard.gathered_elsewhere()
        if not left:
            return None
        return f"Shard {shard} is done. Still to finish: {_list_shards(left, shard.count)}."

    def status(self) -> str:
        """What is left to do of the job array that ran last, for a message."""
        latest = max(self._markers.glob("*-of-*"), key=lambda p: p.stat().st_mtime, default=None)
        count = int(latest.stem.rpartition("-")[2]) if latest else 0
        left = self._unfinished(count)
        return f"still to finish: {_list_shards(left, count)}" if left else "not yet gathered"

    def _unfinished(self, count: int) -> list[int]:
        markers = set(self._markers.iterdir()) if count else set()
        numbers = range(1, count + 1)
        return [n for n in numbers if self._marker(Shard(n, count), "finished") not in markers]

    def _marker(self, shard: Shard, what: str) -> Path:
        return self._markers / f"{shard.number}-of-{shard.count}.{what}"


def refuse_ungathered(top: Path, *, below: bool = True) -> None:
    """Refuse a run that is still in shards, which a reader would mistake for a whole one."""
    for path in top.rglob(_STORE) if below else [top / _STORE]:
        shard_store = ShardStore(path.parent)
        if SETTINGS in (shard_store.metadata or ()):
            raise InstructMoveError(
                f"{path.parent} is incomplete, in shards ({shard_store.status()}); "
                "run those, or the same command without --shard"
            )


def _difference(stored: Mapping[str, Any], metadata: Mapping[str, Any]) -> str | None:
    for key, ours in metadata.items():
        if (theirs := stored.get(key, ours)) == ours:
            continue
        if isinstance(ours, dict) and isinstance(theirs, dict):
            return _difference(theirs, ours) or key
        return f"{key} ({theirs} there, {ours} here)"
    return None


def _list_shards(numbers: list[int], count: int) -> str:
    more = f" and {len(numbers) - _MAX_LISTED} more" if len(numbers) > _MAX_LISTED else ""
    return f"{', '.join(map(str, numbers[:_MAX_LISTED]))}{more} of {count}"
