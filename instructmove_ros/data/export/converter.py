"""Converts episodes, and keeps those of shards and of a cluster until the dataset is written."""

import os
import shutil
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from instructmove_ros.data.export.conversion import (
    ConvertedEpisode,
    DatasetLayout,
    DatasetWriter,
    EpisodeTable,
    convert,
)
from instructmove_ros.data.export.selection import Candidate, Spread, check_visible, fault_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import replacing, sync
from instructmove_ros.utils.parallel.consistency import fingerprint
from instructmove_ros.utils.parallel.shards import ShardStore
from instructmove_ros.utils.parallel.staging import new_draft
from instructmove_ros.utils.progress import progress

_NUMBERS = "numbers.npz"
_COUNTS = ("start", "idle")
_COLUMNS = ("state", "velocity", "action")


@dataclass(frozen=True)
class Converter:
    kind: type[DatasetWriter]
    layout: DatasetLayout
    drafts: Path

    def store(self, chosen: Sequence[Candidate], shard_store: ShardStore, spread: Spread) -> None:
        """Those that the depot lacks. A faulty one is left for `parts` to name."""
        todo = self._lacking(chosen, shard_store)
        converted = spread(self._convert, todo)
        with closing(converted), progress(len(chosen), len(chosen) - len(todo)) as advance:
            for number, part in converted:
                if isinstance(part, ConvertedEpisode):
                    _pack(part)
                    shard_store.keep(part.folder, self._name(chosen[number]))
                advance(chosen[number].path.name)

    def parts(
        self, chosen: Sequence[Candidate], shard_store: ShardStore, spread: Spread
    ) -> Generator[ConvertedEpisode | str, None, None]:
        """Each one's part or fault, in order, so that any workers make the same dataset."""
        todo = self._lacking(chosen, shard_store)
        lacking = {number for number, _ in todo}
        early: dict[int, ConvertedEpisode | str] = {}
        with closing(spread(self._convert, todo)) as converted:
            for number, candidate in enumerate(chosen):
                if number not in lacking:
                    early[number] = self._unpack(
                        shard_store.parcel(self._name(candidate)), candidate
                    )
                while number not in early:
                    early.update([next(converted)])
                yield early.pop(number)

    def _lacking(
        self, chosen: Sequence[Candidate], shard_store: ShardStore
    ) -> list[tuple[int, Candidate]]:
        kept = shard_store.names()
        return [(n, each) for n, each in enumerate(chosen) if self._name(each) not in kept]

    def _name(self, candidate: Candidate) -> str:
        """Of all that decides a part and is not among a depot's terms.

        A shard sees only its own episodes, so it may take another size for the smallest.
        """
        label, status = candidate.label, candidate.path.stat()
        source = str(candidate.path), status.st_size, status.st_mtime_ns
        framing = self.layout.size, self.layout.aspect
        return fingerprint((source, label.instruction, label.backend, framing))

    def _convert(self, item: tuple[int, Candidate]) -> tuple[int, ConvertedEpisode | str]:
        number, candidate = item
        check_visible(candidate.path, candidate.length)
        folder = new_draft(self.drafts)
        try:
            return number, convert(self.kind, self.layout, candidate, folder)
        except InstructMoveError as error:
            shutil.rmtree(folder)
            return number, fault_of(candidate.path, error)

    def _unpack(self, parcel: Path, candidate: Candidate) -> ConvertedEpisode:
        """The parcel stays whole, in case the dataset is never finished."""
        folder = new_draft(self.drafts)
        shutil.copytree(parcel, folder, copy_function=_link, dirs_exist_ok=True)
        with np.load(folder / _NUMBERS, allow_pickle=False) as stored:
            arrays = dict(stored)
        start, idle = (int(arrays.pop(name)) for name in _COUNTS)
        table = EpisodeTable(candidate, start, idle, *map(arrays.pop, _COLUMNS))
        return ConvertedEpisode(table, folder, arrays)


def _pack(part: ConvertedEpisode) -> None:
    arrays: dict[str, Any] = {name: getattr(part.table, name) for name in (*_COUNTS, *_COLUMNS)}
    arrays |= part.pixels
    for path in part.folder.iterdir():
        sync(path)
    with replacing(part.folder / _NUMBERS) as file:
        np.savez(file, **arrays)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has links.
        shutil.copy(source, target)
