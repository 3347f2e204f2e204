"""The work on one episode, which any process can do: align it, and write its images."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

import numpy as np

from instructmove_ros.data.export.alignment import AlignedRows, align
from instructmove_ros.data.export.aspect_ratio import aspect_of, cropped
from instructmove_ros.data.export.selection import Candidate, open_source
from instructmove_ros.data.export.source import EpisodeSource, FrameStore, ImageStream, Size
from instructmove_ros.data.export.trimming import trimmed
from instructmove_ros.data.images import MOSAIC_SIZE, letterbox, mosaic
from instructmove_ros.data.manifest import CAMERA_KEYS, MOSAIC_KEY, Manifest
from instructmove_ros.data.recording.following_check import not_following
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import load_robot

_MOSAIC_ORDER = ("cam_high", "cam_left_wrist", "cam_right_wrist")


@dataclass(frozen=True)
class DatasetLayout:
    """What every episode of a dataset has in common."""

    manifest: Manifest
    size: Size
    mosaic: bool
    depth: bool
    max_gap: float
    keep_idle: bool
    aspect: float | None
    """The ratio that simulated images are cropped to."""

    @property
    def rate(self) -> int:
        return round(self.manifest.rate)

    @property
    def images(self) -> dict[str, Size]:
        keys = sorted(CAMERA_KEYS[camera] for camera in load_robot(self.manifest.robot).cameras)
        return dict.fromkeys(keys, self.size) | ({MOSAIC_KEY: MOSAIC_SIZE} if self.mosaic else {})

    @property
    def joint_names(self) -> list[str]:
        arms = load_robot(self.manifest.robot).arms.values()
        return [name for arm in arms for name in arm.joint_names]


@dataclass(frozen=True, eq=False)
class EpisodeTable:
    """An episode's numbers, as float32 in the dataset's units."""

    source: Candidate
    start: int
    idle: int
    """How many rows were trimmed off its ends."""
    state: Array
    velocity: Array
    action: Array


@dataclass(frozen=True, eq=False)
class DatasetFrame:
    """A row's images, by their keys in the dataset."""

    color: dict[str, Array]
    depth: dict[str, Array]


@dataclass(frozen=True, eq=False)
class ConvertedEpisode:
    """A converted episode that has no number yet, since those before it may still be left out."""

    table: EpisodeTable
    folder: Path
    pixels: dict[str, Array]
    """Some RGB values from each image key, for statistics."""


class DatasetWriter(Protocol):
    """Takes parts in their final order. Close it, finished or not."""

    def __init__(self, folder: Path, layout: DatasetLayout) -> None: ...

    @staticmethod
    def write_part(
        folder: Path, layout: DatasetLayout, table: EpisodeTable, shots: Iterator[DatasetFrame]
    ) -> ConvertedEpisode: ...

    def add(self, part: ConvertedEpisode) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def convert(
    kind: type[DatasetWriter], layout: DatasetLayout, candidate: Candidate, folder: Path
) -> ConvertedEpisode:
    source, to_policy = open_source(candidate.path), layout.manifest.to_policy
    views = [ImageStream(camera) for camera in source.robot.cameras]
    views += [ImageStream(camera, "depth") for camera in source.robot.cameras if layout.depth]
    with TemporaryFile(dir=folder) as file:
        film = FrameStore(views, file)
        rows = _rows(source, film, layout)
        velocity = to_policy(rows.velocity) - to_policy(np.zeros_like(rows.velocity))
        columns = to_policy(rows.state), velocity, to_policy(rows.action)
        table = EpisodeTable(
            candidate, rows.start, rows.idle, *(x.astype(np.float32) for x in columns)
        )
        shots = _shots(source, film, rows, layout, aspect_of(candidate, layout.aspect))
        return kind.write_part(folder, layout, table, shots)


def _rows(source: EpisodeSource, film: FrameStore, layout: DatasetLayout) -> AlignedRows:
    readings = source.read(film)
    rows = align(readings, film.stamps, layout.rate, layout.max_gap)
    for name, arm in source.robot.arms.items():
        if problem := not_following(arm, readings.states[name], readings.commands[name]):
            raise InstructMoveError(problem)
    return rows if layout.keep_idle else trimmed(rows, source.robot, layout.rate)


def _shots(
    source: EpisodeSource,
    film: FrameStore,
    rows: AlignedRows,
    layout: DatasetLayout,
    aspect: float | None,
) -> Iterator[DatasetFrame]:
    shot = DatasetFrame({}, {})
    for row in range(len(rows.state)):
        shot = DatasetFrame(dict(shot.color), dict(shot.depth))
        for view, shown in rows.frames.items():
            if row and shown[row] == shown[row - 1]:
                continue
            key = CAMERA_KEYS[view.camera]
            pixels = source.pixels(view, film.frame(view, shown[row]))
            (shot.depth if view.kind == "depth" else shot.color)[key] = letterbox(
                cropped(pixels, aspect), layout.size
            )
        if layout.mosaic:
            shot.color[MOSAIC_KEY] = mosaic(*(shot.color[key] for key in _MOSAIC_ORDER))
        yield shot
