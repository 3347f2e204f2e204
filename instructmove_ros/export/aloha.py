"""ALOHA's format: one HDF5 file for each episode."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from instructmove_ros.export.conversion import Layout, Part, Shot, Table

_NAME = "episode.hdf5"


class Aloha:
    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder, self._episodes = folder, 0

    @staticmethod
    def write_part(folder: Path, layout: Layout, table: Table, shots: Iterator[Shot]) -> Part:
        label = table.source.label
        # Through a Python file, so that a full disk is an OSError that says so.
        with (folder / _NAME).open("w+b") as stream, h5py.File(stream, "w", rdcc_nbytes=0) as file:
            file.attrs.update(
                sim=label.backend != "real", instruction=label.instruction, rate=layout.rate
            )
            file["action"] = table.action
            file["observations/qpos"] = table.state
            file["observations/qvel"] = table.velocity
            file["observations/effort"] = np.zeros_like(table.state)
            arrays: dict[str, h5py.Dataset] = {}
            for row, shot in enumerate(shots):
                pictures = {f"observations/images/{key}": p for key, p in shot.color.items()}
                pictures |= {f"observations/depths/{key}": p for key, p in shot.depth.items()}
                for name, picture in pictures.items():
                    if name not in arrays:
                        shape, chunk = (len(table.state), *picture.shape), (1, *picture.shape)
                        arrays[name] = file.create_dataset(name, shape, picture.dtype, chunks=chunk)
                    arrays[name][row] = picture
        return Part(table, folder, {})

    def add(self, part: Part) -> None:
        (part.folder / _NAME).rename(self._folder / f"episode_{self._episodes}.hdf5")
        self._episodes += 1

    def finish(self) -> None:
        pass

    def close(self) -> None:
        pass
