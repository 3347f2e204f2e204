"""Converts episodes, and keeps those of shards and of a cluster until the dataset is written."""

import shutil
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from instructmove_ros.data.depth import depth_sizes
from instructmove_ros.data.export.conversion import (
    ConvertedEpisode,
    DatasetLayout,
    DatasetWriter,
    EpisodeTable,
    convert,
)
from instructmove_ros.data.export.selection import (
    ParallelMap,
    Recording,
    check_visible,
    error_message,
)
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import link_or_copy, open_atomic, sync
from instructmove_ros.utils.parallel.consistency import value_digest
from instructmove_ros.utils.parallel.shards import ShardStore
from instructmove_ros.utils.parallel.staging import make_unique_dir
from instructmove_ros.utils.progress import progress

_NUMBERS = "numbers.npz"
_COUNTS = ("start", "idle")
_COLUMNS = ("state", "velocity", "hands", "action", "intervention")
_BY_CAMERA = ("poses", "intrinsics")


@dataclass(frozen=True)
class Converter:
    """Converts many episodes in parallel, reusing those that a `ShardStore` already has."""

    writer: type[DatasetWriter]
    layout: DatasetLayout
    scratch: Path

    def store(
        self, chosen: Sequence[Recording], shard_store: ShardStore, parallel_map: ParallelMap
    ) -> None:
        """Converts and stores those that the store lacks. `episodes` reports the faulty ones."""
        todo = self._missing(chosen, shard_store)
        converted = parallel_map(self._convert, todo)
        with closing(converted), progress(len(chosen), len(chosen) - len(todo)) as advance:
            for number, episode in converted:
                if isinstance(episode, ConvertedEpisode):
                    _pack(episode)
                    shard_store.commit(episode.folder, self._name(chosen[number]))
                advance(chosen[number].path.name)

    def episodes(
        self, chosen: Sequence[Recording], shard_store: ShardStore, parallel_map: ParallelMap
    ) -> Generator[ConvertedEpisode | str, None, None]:
        """Each converted episode or its error, in order, so any workers make the same dataset."""
        todo = self._missing(chosen, shard_store)
        missing = {number for number, _ in todo}
        ready: dict[int, ConvertedEpisode | str] = {}
        with closing(parallel_map(self._convert, todo)) as converted:
            for number, recording in enumerate(chosen):
                if number not in missing:
                    stored = shard_store.output_path(self._name(recording))
                    ready[number] = self._unpack(stored, recording)
                while number not in ready:
                    ready.update([next(converted)])
                yield ready.pop(number)

    def _missing(
        self, chosen: Sequence[Recording], shard_store: ShardStore
    ) -> list[tuple[int, Recording]]:
        kept = shard_store.names()
        return [(n, each) for n, each in enumerate(chosen) if self._name(each) not in kept]

    def _name(self, recording: Recording) -> str:
        """An episode's key in the store: a hash of all that decides it, beyond the store's terms.

        A shard sees only its own episodes, so it may take another size or view.
        """
        label, status = recording.label, recording.path.stat()
        source = str(recording.path), status.st_size, status.st_mtime_ns, recording.corrected
        layout, sizes = self.layout, depth_sizes(self.layout.manifest)
        framing = layout.size, layout.depth, sizes, layout.framing.crops(recording)
        return value_digest((source, label.instruction, label.backend, framing))

    def _convert(self, item: tuple[int, Recording]) -> tuple[int, ConvertedEpisode | str]:
        number, recording = item
        check_visible(recording.path, recording.length)
        folder = make_unique_dir(self.scratch)
        try:
            return number, convert(self.writer, self.layout, recording, folder)
        except InstructMoveError as error:
            shutil.rmtree(folder)
            return number, error_message(recording.path, error)

    def _unpack(self, source: Path, recording: Recording) -> ConvertedEpisode:
        """Loads a copy, so that the stored episode stays whole if the dataset is never finished."""
        folder = make_unique_dir(self.scratch)
        shutil.copytree(source, folder, copy_function=link_or_copy, dirs_exist_ok=True)
        with np.load(folder / _NUMBERS, allow_pickle=False) as stored:
            arrays = dict(stored)
        start, idle = (int(arrays.pop(name)) for name in _COUNTS)
        columns: dict[str, Any] = {name: arrays.pop(name) for name in _COLUMNS}
        for name in _BY_CAMERA:
            own = [key for key in arrays if key.startswith(f"{name}.")]
            columns[name] = {key.removeprefix(f"{name}."): arrays.pop(key) for key in own}
        table = EpisodeTable(recording, start, idle, **columns)
        return ConvertedEpisode(table, folder, arrays)


def _pack(episode: ConvertedEpisode) -> None:
    arrays: dict[str, Any] = {name: getattr(episode.table, name) for name in (*_COUNTS, *_COLUMNS)}
    for name in _BY_CAMERA:
        arrays |= {f"{name}.{key}": rows for key, rows in getattr(episode.table, name).items()}
    arrays |= episode.pixels
    for path in episode.folder.iterdir():
        sync(path)
    with open_atomic(episode.folder / _NUMBERS) as file:
        np.savez(file, **arrays)
