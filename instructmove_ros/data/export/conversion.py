"""Converts one episode, in any process: aligns its streams, and writes its images."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

import numpy as np

from instructmove_ros.data.camera_keys import MOSAIC_KEY, mosaic_of
from instructmove_ros.data.depth import depth_sizes, fitted_depth
from instructmove_ros.data.export.alignment import AlignedRows, align, rows_within, trimmed
from instructmove_ros.data.export.framing import Framing
from instructmove_ros.data.export.selection import Recording, open_source
from instructmove_ros.data.export.source import (
    EpisodeSource,
    FrameStore,
    ImageStream,
    Size,
    Takeover,
)
from instructmove_ros.data.images import MOSAIC_SIZE, letterbox
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.following_check import following_problem
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.action_spaces import action_names, hand_poses, to_actions
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.views import Crop, scaled


@dataclass(frozen=True)
class DatasetLayout:
    """What every episode of a dataset has in common."""

    manifest: Manifest
    size: Size
    mosaic: bool
    depth: tuple[str, ...]  # The cameras whose depth it holds.
    max_gap: float
    keep_idle: bool
    framing: Framing

    @property
    def rate(self) -> int:
        return round(self.manifest.rate)

    @property
    def images(self) -> dict[str, Size]:
        keys = sorted(self.manifest.camera_keys.values())
        return dict.fromkeys(keys, self.size) | ({MOSAIC_KEY: MOSAIC_SIZE} if self.mosaic else {})

    @property
    def depths(self) -> dict[str, Size]:
        keys, sizes = self.manifest.camera_keys, depth_sizes(self.manifest)
        return {keys[camera]: sizes[camera] for camera in self.depth}

    @property
    def joint_names(self) -> list[str]:
        return action_names(load_robot(self.manifest.robot), "joints")

    @property
    def action_names(self) -> list[str]:
        return action_names(load_robot(self.manifest.robot), self.manifest.action_space)

    @property
    def hand_names(self) -> list[str]:
        return action_names(load_robot(self.manifest.robot), "hand_poses")


@dataclass(frozen=True, eq=False)
class EpisodeTable:
    """An episode's columns, whose numbers are float32 in the dataset's units."""

    source: Recording
    start: int
    idle: int  # How many rows were trimmed off its ends.
    state: Array
    velocity: Array
    hands: Array
    """The state as the action space `hand_poses` would have it."""
    action: Array
    intervention: Array
    """(N,): whether the action is that of an operator who had taken over from a policy."""
    poses: dict[str, Array]
    """With depth, by image key: the camera's optical frame in the world, (N, 4, 4)."""
    intrinsics: dict[str, Array]
    """With depth, by image key: the camera's matrix at the size of its depth, (N, 3, 3)."""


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
    """Some pixels (N, channels) of each video, for statistics."""


class DatasetWriter(Protocol):
    """Writes a dataset in one format. Close it, finished or not."""

    def __init__(self, folder: Path, layout: DatasetLayout) -> None: ...

    @staticmethod
    def write_episode(
        folder: Path, layout: DatasetLayout, table: EpisodeTable, frames: Iterator[DatasetFrame]
    ) -> ConvertedEpisode:
        """Writes one episode's files into its scratch folder, in a worker."""

    def add(self, episode: ConvertedEpisode) -> None:
        """Moves a converted episode into the dataset, as its next."""

    def repeat(self, episode: ConvertedEpisode, original: int) -> None:
        """Adds the episode of that index again, with links to its images. No `add` may follow."""

    def finish(self) -> None: ...

    def close(self) -> None: ...


def convert(
    writer: type[DatasetWriter], layout: DatasetLayout, recording: Recording, folder: Path
) -> ConvertedEpisode:
    source, crops = open_source(recording.path), layout.framing.crops(recording)
    streams = [ImageStream(camera) for camera in crops]
    streams += [ImageStream(camera, "depth") for camera in layout.depth]
    with TemporaryFile(dir=folder) as file:
        store = FrameStore(streams, file)
        rows, previous = _rows(source, store, layout, recording.corrected)
        table = _table(recording, source.robot, layout, rows, previous)
        frames = _frames(source, store, rows, layout, crops)
        return writer.write_episode(folder, layout, table, frames)


def _rows(
    source: EpisodeSource, store: FrameStore, layout: DatasetLayout, takeover: Takeover | None
) -> tuple[AlignedRows, Array]:
    """The episode's rows, and the target from which its first delta is taken."""
    readings = source.read(store, takeover.correction if takeover else None)
    whole = rows = align(readings, store.stamps, layout.rate, layout.max_gap)
    for name, arm in () if source.is_generated else source.robot.arms.items():
        if problem := following_problem(arm, readings.states[name], readings.commands[name]):
            raise InstructMoveError(problem)
    if not layout.keep_idle:
        finished = takeover is None or takeover.ends_run
        rows = trimmed(whole, source.robot, layout.rate, finished=finished)
    # A live arm has a target already, and its sag or lag behind that is no step. A simulated
    # episode's deltas lead from its start, so that trimming loses none of their sum.
    return rows, rows.action[0] if source.is_live or takeover else whole.state[0]


def _table(
    recording: Recording, robot: Robot, layout: DatasetLayout, rows: AlignedRows, previous: Array
) -> EpisodeTable:
    """`robot` is the recording's own, whose bases stand where its rig had them."""
    space, to_policy = layout.manifest.action_space, layout.manifest.to_policy
    columns = {
        "state": to_policy(rows.state),
        "velocity": to_policy(rows.velocity) - to_policy(np.zeros_like(rows.velocity)),
        "hands": to_policy(hand_poses(rows.state, robot), "hand_poses"),
        "action": to_policy(to_actions(rows.action, previous, robot, space), space),
    }
    floats = {name: values.astype(np.float32) for name, values in columns.items()}
    taken = rows_within(rows, (each.commanded for each in recording.takeovers), layout.rate)
    poses, intrinsics = _cameras(recording, robot, layout, rows.state)
    return EpisodeTable(
        recording,
        rows.start,
        rows.idle,
        intervention=taken,
        poses=poses,
        intrinsics=intrinsics,
        **floats,
    )


def _cameras(
    recording: Recording, robot: Robot, layout: DatasetLayout, states: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The poses and the intrinsics that a policy's observations would have in these states."""
    poses, intrinsics, crops = {}, {}, layout.framing.crops(recording)
    for camera, size in depth_sizes(layout.manifest).items():
        key = layout.manifest.camera_keys[camera]
        poses[key] = np.array([robot.camera_frame(camera, each) for each in states], np.float32)
        lens = scaled(crops[camera].of_lens(recording.lenses[camera]), size)
        intrinsics[key] = np.tile(lens.matrix.astype(np.float32), (len(states), 1, 1))
    return poses, intrinsics


def _frames(
    source: EpisodeSource,
    store: FrameStore,
    rows: AlignedRows,
    layout: DatasetLayout,
    crops: Mapping[str, Crop],
) -> Iterator[DatasetFrame]:
    frame, keys, depths = DatasetFrame({}, {}), layout.manifest.camera_keys, layout.depths
    for row in range(len(rows.state)):
        frame = DatasetFrame(dict(frame.color), dict(frame.depth))
        for stream, shown in rows.frames.items():
            if row and shown[row] == shown[row - 1]:
                continue
            pixels = source.pixels(stream, store.frame(stream, shown[row]))
            if layout.framing.cropped:
                pixels = crops[stream.camera].of_image(pixels)
            key = keys[stream.camera]
            if stream.kind == "depth":
                frame.depth[key] = fitted_depth(pixels, depths[key], layout.manifest)
            else:
                frame.color[key] = letterbox(pixels, layout.size)
        if layout.mosaic:
            frame.color[MOSAIC_KEY] = mosaic_of(frame.color)
        yield frame
