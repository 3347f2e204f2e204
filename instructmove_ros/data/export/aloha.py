"""ALOHA's format: one HDF5 file for each episode, and all of one length."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from instructmove_ros.data.export.conversion import (
    ConvertedEpisode,
    DatasetFrame,
    DatasetLayout,
    EpisodeTable,
)
from instructmove_ros.data.ranges import delta_mask
from instructmove_ros.geometry import Array
from instructmove_ros.utils.files import link_or_copy

_NAME = "episode.hdf5"
_VELOCITY = "observations/qvel"


class AlohaWriter:
    """The `DatasetWriter` for ALOHA's HDF5 files."""

    def __init__(self, folder: Path, layout: DatasetLayout) -> None:
        self._folder, self._deltas = folder, delta_mask(layout.manifest)
        self._lengths: dict[Path, int] = {}
        self._repeated: list[int] = []

    @staticmethod
    def write_episode(
        folder: Path, layout: DatasetLayout, table: EpisodeTable, frames: Iterator[DatasetFrame]
    ) -> ConvertedEpisode:
        label = table.source.label
        # Through a Python file, so that a full disk is an OSError that says so.
        with (folder / _NAME).open("w+b") as stream, h5py.File(stream, "w", rdcc_nbytes=0) as file:
            file.attrs.update(
                sim=label.backend.simulates_objects,
                backend=label.backend.value,
                instruction=label.instruction,
                rate=layout.rate,
                action_space=layout.manifest.action_space,
                length=len(table.state),
            )
            for name, rows in {
                "action": table.action,
                "intervention": table.intervention[:, None],
                "observations/qpos": table.state,
                _VELOCITY: table.velocity,
                "observations/hands": table.hands,
                "observations/effort": np.zeros_like(table.state),
                **{f"observations/poses/{key}": x for key, x in table.poses.items()},
                **{f"observations/intrinsics/{key}": x for key, x in table.intrinsics.items()},
            }.items():
                file.create_dataset(name, data=rows, maxshape=(None, *rows.shape[1:]))
            arrays: dict[str, h5py.Dataset] = {}
            for row, frame in enumerate(frames):
                images = {f"observations/images/{key}": p for key, p in frame.color.items()}
                images |= {f"observations/depths/{key}": p for key, p in frame.depth.items()}
                for name, image in images.items():
                    if name not in arrays:
                        arrays[name] = _create_images(file, name, image, len(table.state))
                    arrays[name][row] = image
        return ConvertedEpisode(table, folder, {})

    def add(self, episode: ConvertedEpisode) -> None:
        path = (episode.folder / _NAME).rename(self._path(len(self._lengths)))
        self._lengths[path] = len(episode.table.state)

    def repeat(self, episode: ConvertedEpisode, original: int) -> None:
        self._repeated.append(original)

    def finish(self) -> None:
        """Pads all to one length, since ACT's loader stacks whole episodes."""
        longest = max(self._lengths.values())
        for path, length in self._lengths.items():
            if length < longest:
                _pad(path, length, longest, self._deltas)
        for index, original in enumerate(self._repeated, len(self._lengths)):
            link_or_copy(self._path(original), self._path(index))

    def close(self) -> None:
        pass

    def _path(self, index: int) -> Path:
        return self._folder / f"episode_{index}.hdf5"


def _create_images(file: h5py.File, name: str, image: Array, length: int) -> h5py.Dataset:
    shape = image.shape
    return file.create_dataset(
        name, (length, *shape), image.dtype, chunks=(1, *shape), maxshape=(None, *shape)
    )


def _pad(path: Path, length: int, longest: int, deltas: Array) -> None:
    """Extends an episode to `longest` rows, in which the arms hold where it left them."""
    if path.stat().st_nlink > 1:  # It is a shard's file too, which must stay as it is.
        Path(shutil.copy(path, path.with_suffix(".copy"))).replace(path)
    with path.open("r+b") as stream, h5py.File(stream, "r+", rdcc_nbytes=0) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(array := file[name], h5py.Dataset):
                array.resize(longest, axis=0)
                array[length:] = 0 if name == _VELOCITY else array[length - 1]
        file["action"][length:] = np.where(deltas, 0, file["action"][length - 1])
