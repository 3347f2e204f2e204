"""Reads a `lerobot-v3.0` export that has depth, and the action space `hand_poses`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow.parquet

from examples.reference_policy.hand_poses import ARMS, Hand
from examples.reference_policy.height_map import Array

EXPORT_OPTIONS = "--format lerobot-v3.0 --depth --action-space hand_poses --rate 10"
MANIFEST = "meta/instructmove.json"

CAMERAS = {"overhead": "cam_high", "left_wrist": "cam_left_wrist", "right_wrist": "cam_right_wrist"}
"""Each camera's key in an export."""
_EXPECTED = {"robot": "dual_piperx", "action_space": "hand_poses", "rate": 10, "gripper": "metres"}


class DatasetError(Exception):
    """An export that this policy cannot learn from."""


@dataclass
class Row:
    """One row, with the fields of the observation that a policy would have been given."""

    instruction: str
    state: Array
    images: Mapping[str, Array]
    depths: Mapping[str, Array]
    intrinsics: Mapping[str, Array]
    poses: Mapping[str, Array]
    hands: Mapping[str, Array]


class Episode:
    """One demonstration. Its rows and pictures are read only when they are asked for."""

    def __init__(self, folder: Path, info: dict[str, Any], entry: dict[str, Any]) -> None:
        self._folder, self._info, self._entry = folder, info, entry
        self.instruction: str = entry["tasks"][0]

    @cached_property
    def hands(self) -> dict[str, list[Hand]]:
        return self._by_arm("observation.hands")

    @cached_property
    def commands(self) -> dict[str, list[Hand]]:
        return self._by_arm("action")

    @cached_property
    def _columns(self) -> dict[str, Any]:
        chunk, file = self._entry["data/chunk_index"], self._entry["data/file_index"]
        path = self._folder / self._info["data_path"].format(chunk_index=chunk, file_index=file)
        own = [("episode_index", "=", self._entry["episode_index"])]
        return dict(pyarrow.parquet.read_table(path, filters=own).to_pydict())

    def rows(self, indices: Sequence[int], cameras: Iterable[str]) -> Iterator[Row]:
        columns, keys = self._columns, {name: CAMERAS[name] for name in cameras}
        images, depths = (
            {
                name: self._frames(f"observation.{kind}.{key}", indices, form)
                for name, key in keys.items()
            }
            for kind, form in (("images", "rgb24"), ("depths", "gray12le"))
        )
        for index in indices:
            intrinsics, poses = (
                {
                    n: np.reshape(columns[f"{kind}.{key}"][index], (side, side))
                    for n, key in keys.items()
                }
                for kind, side in (("camera_intrinsics", 3), ("camera_pose", 4))
            )
            yield Row(
                self.instruction,
                np.array(columns["observation.state"][index]),
                {name: next(frames) for name, frames in images.items()},
                {name: next(frames) for name, frames in depths.items()},
                intrinsics,
                poses,
                {arm: self.hands[arm][index].frame for arm in ARMS},
            )

    def _by_arm(self, column: str) -> dict[str, list[Hand]]:
        rows = np.reshape(self._columns[column], (-1, len(ARMS), 7))
        return {arm: [Hand.from_row(row) for row in rows[:, n]] for n, arm in enumerate(ARMS)}

    def _frames(self, key: str, indices: Sequence[int], form: str) -> Iterator[Array]:
        chunk, file, start = (
            self._entry[f"videos/{key}/{name}"]
            for name in ("chunk_index", "file_index", "from_timestamp")
        )
        path = self._info["video_path"].format(video_key=key, chunk_index=chunk, file_index=file)
        with av.open(self._folder / path) as video:
            for index in indices:
                period = 1 / self._info["fps"]
                video.seek(round((start + (index + 0.1) * period) * av.time_base))
                due = start + (index - 0.5) * period
                yield next(f for f in video.decode(video=0) if f.time > due).to_ndarray(format=form)


def episodes_of(folder: Path) -> Iterator[Episode]:
    info, manifest = (json.loads((folder / n).read_text()) for n in ("meta/info.json", MANIFEST))
    has_depth = all(f"observation.depths.{key}" in info["features"] for key in CAMERAS.values())
    if not has_depth or any(manifest.get(key) != value for key, value in _EXPECTED.items()):
        raise DatasetError(f"{folder} is not an export of dual_piperx with {EXPORT_OPTIONS}")
    for path in sorted(folder.glob("meta/episodes/*/*.parquet")):
        for entry in pyarrow.parquet.read_table(path).to_pylist():
            yield Episode(folder, info, entry)
