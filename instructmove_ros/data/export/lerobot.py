"""What both versions of LeRobot's format share: the columns, the features and the videos."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from instructmove_ros.data.camera_keys import DEPTHS
from instructmove_ros.data.export.conversion import (
    ConvertedEpisode,
    DatasetFrame,
    DatasetLayout,
    EpisodeTable,
)
from instructmove_ros.data.export.source import Size
from instructmove_ros.data.export.statistics import RunningStatistics, widened_stats
from instructmove_ros.data.export.videos import DEPTH_FORMAT, MAX_DEPTH, VideoEncoder
from instructmove_ros.data.ranges import NARROWEST, narrowest_action
from instructmove_ros.geometry import Array

CHUNK = 1000  # Files in a folder.
IMAGES = "observation.images."
HANDS_KEY = "observation.hands"

_SAMPLED_PIXELS = 64  # Of each frame.
_COLOR: dict[str, Any] = {"codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
# With these, lerobot's quantiser makes each 12-bit value its millimetres.
_LINEAR = {"depth_min": 0.0, "depth_max": MAX_DEPTH / 1000, "shift": 0.0, "use_log": False}
_DEPTH: dict[str, Any] = {"codec": "hevc", "pix_fmt": DEPTH_FORMAT, **_LINEAR}

_T = TypeVar("_T")


def video_sizes(layout: DatasetLayout) -> dict[str, Size]:
    """By feature, which also names the video in an episode's scratch folder."""
    return _by_feature(layout.images, layout.depths)


class LeRobotWriter:
    """The base of both LeRobot writers. It numbers episodes, and a subclass lays out the files."""

    def __init__(self, folder: Path, layout: DatasetLayout) -> None:
        self.folder, self.layout = folder, layout
        self.episodes = self.frames = 0
        self.tasks: dict[str, int] = {}
        self.features: dict[str, Any] = {}
        self.statistics = FeatureStats()
        self.narrowest: dict[str, Array | float] = {
            "observation.state": NARROWEST,
            HANDS_KEY: NARROWEST,
            "action": narrowest_action(layout.manifest),
        }
        """The least range of each feature that trainers divide by its range or deviation."""

    @staticmethod
    def write_episode(
        folder: Path, layout: DatasetLayout, table: EpisodeTable, frames: Iterator[DatasetFrame]
    ) -> ConvertedEpisode:
        random = np.random.default_rng(0)
        videos = video_sizes(layout)
        samples: dict[str, list[Array]] = {name: [] for name in videos}
        with ExitStack() as stack:
            encoders = {}
            for name, size in videos.items():
                path, is_depth = folder / f"{name}.mp4", name.startswith(DEPTHS)
                encoders[name] = VideoEncoder(path, size, layout.rate, depth=is_depth)
                stack.callback(encoders[name].close)
            for frame in frames:
                for name, image in _by_feature(frame.color, frame.depth).items():
                    encoders[name].add(image)
                    pixels = image.reshape(image.shape[0] * image.shape[1], -1)
                    samples[name].append(pixels[random.integers(len(pixels), size=_SAMPLED_PIXELS)])
            for encoder in encoders.values():
                encoder.finish()
        return ConvertedEpisode(table, folder, {k: np.vstack(v) for k, v in samples.items()})

    def next_columns(self, table: EpisodeTable, *annotations: str) -> dict[str, Array]:
        """Numbers an episode, and returns its columns. `annotations` repeat the task index."""
        frames = np.arange(len(table.state))
        task = self.tasks.setdefault(table.source.label.instruction, len(self.tasks))
        columns = {
            "observation.state": table.state,
            HANDS_KEY: table.hands,
            "action": table.action,
            "intervention": table.intervention,
            **{f"camera_pose.{key}": x.reshape(-1, 16) for key, x in table.poses.items()},
            **{f"camera_intrinsics.{key}": x.reshape(-1, 9) for key, x in table.intrinsics.items()},
            "timestamp": (frames / self.layout.rate).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full_like(frames, self.episodes),
            "index": self.frames + frames,
            **dict.fromkeys(("task_index", *annotations), np.full_like(frames, task)),
        }
        self.episodes, self.frames = self.episodes + 1, self.frames + len(frames)
        self.features = self.features or _features(columns, self.layout)
        return columns

    def table_of(self, columns: dict[str, Array], table: EpisodeTable, **texts: str) -> pa.Table:
        """An episode's rows, with its backend and these other texts on each."""
        rows = _arrow_table(columns)
        # lerobot gives a policy only the features whose names begin with `observation` or `action`.
        for name, text in {"backend": table.source.label.backend.value, **texts}.items():
            rows = rows.append_column(name, [[text] * len(rows)])
            self.features[name] = {"dtype": "string", "shape": (1,), "names": None}
        return rows

    def write_statistics(self) -> dict[str, dict[str, Any]]:
        """Writes and returns the statistics of the whole dataset."""
        stats = self.statistics.summary(quantiles=True)
        stats |= {name: widened_stats(stats[name], least) for name, least in self.narrowest.items()}
        self.make_path("meta/stats.json").write_text(json.dumps(stats) + "\n")
        return stats

    def write_info(self, **fields: Any) -> None:
        info = {
            "robot_type": self.layout.manifest.robot,
            "fps": self.layout.rate,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": len(self.tasks),
            "chunks_size": CHUNK,
            "splits": {"train": f"0:{self.episodes}"},
            "features": self.features,
        }
        self.make_path("meta/info.json").write_text(json.dumps(fields | info, indent=2) + "\n")

    def make_path(self, name: str) -> Path:
        """The path of a file in the dataset, with its folder made."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name


class FeatureStats:
    """Running statistics of every feature: colour by channel from 0 to 1, and depth in mm."""

    def __init__(self) -> None:
        self._features: dict[str, RunningStatistics] = {}

    def add(self, columns: dict[str, Array], episode: ConvertedEpisode) -> "FeatureStats":
        frames = len(episode.table.state)
        features = {name: values.reshape(frames, -1) for name, values in columns.items()}
        for name, pixels in episode.pixels.items():
            features[name] = pixels if name.startswith(DEPTHS) else pixels / 255
        for name, rows in features.items():
            if name not in self._features:
                self._features[name] = RunningStatistics(rows.shape[1])
            self._features[name].add(rows, frames)
        return self

    def summary(self, *, quantiles: bool) -> dict[str, dict[str, Any]]:
        return {
            name: each.summary(
                (-1, 1, 1) if name.startswith((IMAGES, DEPTHS)) else (-1,), quantiles=quantiles
            )
            for name, each in self._features.items()
        }


def _by_feature(color: dict[str, _T], depth: dict[str, _T]) -> dict[str, _T]:
    return {IMAGES + k: v for k, v in color.items()} | {DEPTHS + k: v for k, v in depth.items()}


def _arrow_table(columns: dict[str, Array]) -> pa.Table:
    def column(values: Array) -> pa.Array:
        flat = pa.array(values.ravel())
        if values.ndim == 1:
            return flat
        return pa.FixedSizeListArray.from_arrays(flat, values.shape[1])

    return pa.table({name: column(values) for name, values in columns.items()})


def _features(columns: dict[str, Array], layout: DatasetLayout) -> dict[str, Any]:
    names = {
        "observation.state": layout.joint_names,
        HANDS_KEY: layout.hand_names,
        "action": layout.action_names,
    }
    features: dict[str, Any] = {
        name: {
            "dtype": values.dtype.name,
            "shape": values.shape[1:] or (1,),
            "names": names.get(name),
        }
        for name, values in columns.items()
    }
    videos = video_sizes(layout).items()
    return features | {name: _video_feature(name, size, layout.rate) for name, size in videos}


def _video_feature(name: str, size: Size, rate: int) -> dict[str, Any]:
    (width, height), is_depth = size, name.startswith(DEPTHS)
    channels = 1 if is_depth else 3
    video = {"height": height, "width": width, "channels": channels, "fps": rate}
    info = {f"video.{k}": v for k, v in (video | (_DEPTH if is_depth else _COLOR)).items()}
    if is_depth:
        info |= {"is_depth_map": True, "depth_unit": "mm"}
    return {
        "dtype": "video",
        "shape": (height, width, channels),
        "names": ("height", "width", "channels"),
        "info": info | {"has_audio": False},
    }
