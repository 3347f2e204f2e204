"""The jobs of an array, and the depot where they leave their work until it is gathered.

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
from instructmove_ros.utils.locks import InUseError, holding
from instructmove_ros.utils.parallel.staging import (
    clear_drafts,
    drafting,
    propose,
    settle,
    terms_of,
)

T = TypeVar("T")

SETTINGS = "settings"
"""Among the terms of a run's shards: what its `run.json` will hold."""

_DEPOT = "shards"
_FORMAT = 1
_MAX_SHARDS = 100_000
_NAMED = 10  # Shards in a message.


@dataclass(frozen=True)
class Shard:
    number: int
    """From 1."""
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """0 is the same shard as N, so an array covers them all whichever it counts from."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        number, count = map(int, match.groups()) if match else (0, 0)
        if not 1 <= count <= _MAX_SHARDS or number > count:
            raise InstructMoveError(
                f"--shard {text!r} is not I/N; give N from 1 to {_MAX_SHARDS:,}, "
                "and I from 1 to N or from 0 to N-1"
            )
        return cls(number or count, count)

    def share(self, items: Iterable[T]) -> list[T]:
        """Dealt in turn, so that each gets some of every task."""
        return list(islice(items, self.number - 1, None, self.count))

    def gather(self, finish: Callable[[], None]) -> str | None:
        """Of all that try at once, the folder's lock admits one. Gives what the others say.

        So a shard that was killed while it gathered takes that up when it is run again.
        """
        try:
            finish()
        except InUseError:
            return self.outrun()
        return None

    def outrun(self) -> str:
        return f"Shard {self} is done, and the gathering is left to another."

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class ShardStore:
    """Holds parcels: folders of finished work, each of which appears whole and only once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.path = folder.absolute() / _DEPOT
        self._parcels, self._marks = self.path / "parcels", self.path / "marks"

    @property
    def terms(self) -> dict[str, Any] | None:
        """What all who add to it have in common. None if there is no depot."""
        if terms := terms_of(self.path):
            check_format(str(self.path), terms.get("format"), _FORMAT)
        return terms

    def join(self, terms: Mapping[str, Any]) -> None:
        """Makes the depot, unless there is one on the same terms."""
        propose(self.path, {"format": _FORMAT, **terms})
        self.check(terms)
        self._parcels.mkdir(exist_ok=True)
        self._marks.mkdir(exist_ok=True)

    def check(self, terms: Mapping[str, Any]) -> None:
        """Against those that it was made with. A cluster's export states fewer than a shard's."""
        if difference := _difference(self.terms or {}, terms):
            raise InstructMoveError(
                f"{self.path} holds work that differs in its {difference}; "
                "give every job the same, or delete that folder to begin again"
            )

    def keep(self, draft: Path, name: str) -> None:
        settle(draft, self.parcel(name))

    def parcel(self, name: str) -> Path:
        return self._parcels / name

    def names(self) -> set[str]:
        return {path.name for path in self._parcels.glob("*")}

    def remove(self) -> None:
        """In one step, so that no crash leaves half a parcel."""
        if self.terms is not None:
            with drafting(self._folder) as drafts:
                self.path.rename(drafts / _DEPOT)

    def remove_if_empty(self) -> None:
        """So that a mistyped command that made nothing leaves the folder free for the right one."""
        if not any(self._parcels.glob("*")):
            self.remove()

    @contextmanager
    def worked_by(self, shard: Shard, terms: Mapping[str, Any], refusal: str) -> Iterator[Path]:
        """Gives a folder for drafts. `refusal` is for when another command has the folder."""
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            with holding(self._folder, refusal, shared=True), drafting(self._folder) as drafts:
                self.join(terms)
                self._mark(shard, "begun").touch()
                yield drafts
                self._mark(shard, "finished").touch()
        except BaseException:
            with suppress(InstructMoveError, OSError), holding(self._folder, refusal):
                clear_drafts(self._folder)
                self.remove_if_empty()
            raise

    def awaited(self, shard: Shard) -> str | None:
        """What a shard that is done says, or None if the whole array is ready to be gathered.

        Ask only outside `worked_by`, or the last two might each leave the gathering to the other.
        """
        try:
            left = self._unfinished(shard.count)
        except FileNotFoundError:
            return shard.outrun()
        if not left:
            return None
        return f"Shard {shard} is done. Still to finish: {_in_brief(left, shard.count)}."

    def state(self) -> str:
        """That of the array which was last at work."""
        latest = max(self._marks.glob("*-of-*"), key=lambda p: p.stat().st_mtime, default=None)
        count = int(latest.stem.rpartition("-")[2]) if latest else 0
        left = self._unfinished(count)
        return f"still to finish: {_in_brief(left, count)}" if left else "not yet gathered"

    def _unfinished(self, count: int) -> list[int]:
        marks = set(self._marks.iterdir()) if count else set()
        numbers = range(1, count + 1)
        return [n for n in numbers if self._mark(Shard(n, count), "finished") not in marks]

    def _mark(self, shard: Shard, what: str) -> Path:
        return self._marks / f"{shard.number}-of-{shard.count}.{what}"


def refuse_ungathered(top: Path, *, below: bool = True) -> None:
    """For commands that read runs, which would else see a part and take it for the whole."""
    for path in top.rglob(_DEPOT) if below else [top / _DEPOT]:
        shard_store = ShardStore(path.parent)
        if SETTINGS in (shard_store.terms or ()):
            raise InstructMoveError(
                f"{path.parent} is incomplete, in shards ({shard_store.state()}); "
                "run those, or the same command without --shard"
            )


def _difference(standing: Mapping[str, Any], terms: Mapping[str, Any]) -> str | None:
    for key, ours in terms.items():
        if (theirs := standing.get(key, ours)) == ours:
            continue
        if isinstance(ours, dict) and isinstance(theirs, dict):
            return _difference(theirs, ours) or key
        return f"{key} ({theirs} there, {ours} here)"
    return None


def _in_brief(numbers: list[int], count: int) -> str:
    more = f" and {len(numbers) - _NAMED} more" * (len(numbers) > _NAMED)
    return f"{', '.join(map(str, numbers[:_NAMED]))}{more} of {count}"
