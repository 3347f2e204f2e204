"""LeRobot v3.0, in which episodes share their tables and videos."""

import json
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from instructmove_ros.data.export.conversion import ConvertedEpisode, DatasetLayout
from instructmove_ros.data.export.lerobot import CHUNK, FeatureStats, LeRobotWriter, video_sizes
from instructmove_ros.data.export.statistics import widened_stats
from instructmove_ros.data.export.videos import VideoJoiner
from instructmove_ros.geometry import Array
from instructmove_ros.utils.files import link_or_copy

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _EPISODES = f"data/{_FILE}.parquet", f"meta/episodes/{_FILE}.parquet"
_VIDEO = "videos/{video_key}/" + _FILE + ".mp4"
_DATA_MEGABYTES, _VIDEO_MEGABYTES = 100, 200
# The loader matches times in a video as float32, to 0.1 ms, which is too fine beyond 1,024 s.
# A table of this length is far below its limit.
_MAX_SECONDS = 1000

# LeRobot reads the instructions as a pandas index. This is how pandas marks one in Parquet.
_TASKS_AS_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": n, "field_name": n, "pandas_type": kind, "numpy_type": dtype, "metadata": None}
        for n, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class LeRobotV3Writer(LeRobotWriter):
    """The `DatasetWriter` for v3.0. Tables, videos and episode lists begin new files together."""

    def __init__(self, folder: Path, layout: DatasetLayout) -> None:
        super().__init__(folder, layout)
        self._open = ExitStack()
        self._files = self._first_frame = 0
        self._where: dict[str, int] = {}
        self._table: parquet.ParquetWriter | None = None
        self._videos: dict[str, VideoJoiner] = {}
        self._lines: list[dict[str, Any]] = []
        self._places: list[tuple[int, int]] = []
        """By episode, the number of its videos' files and its first frame in them."""
        self._last_repeated: tuple[int, int] | None = None

    def add(self, episode: ConvertedEpisode) -> None:
        if not self._files or self._would_overflow(episode):
            self._begin_files()
            for key in video_sizes(self.layout):
                video = VideoJoiner(self._video(key, self._files - 1), self.layout.rate)
                self._videos[key] = self._open.enter_context(closing(video))
        for key, video in self._videos.items():
            video.add(episode.folder / f"{key}.mp4")
        self._places.append((self._files - 1, self.frames - self._first_frame))
        self._add_rows(episode, self._places[-1][1])

    def repeat(self, episode: ConvertedEpisode, original: int) -> None:
        """Each turn has links of its own: lerobot's tools need a file's episodes in order."""
        (file, start), last = self._places[original], self._last_repeated
        if last is None or last[0] != file or last[1] >= start:
            self._begin_files()
            for key in video_sizes(self.layout):
                link_or_copy(self._video(key, file), self._video(key, self._files - 1))
        self._last_repeated = file, start
        self._add_rows(episode, start)

    def _add_rows(self, episode: ConvertedEpisode, start: int) -> None:
        """`start` is its first frame in the present videos."""
        index, first = self.episodes, self.frames
        columns = self.next_columns(episode.table)
        table = self.table_of(columns, episode.table)
        if self._table is None:
            path = self.make_path(_DATA.format(**self._where))
            self._table = self._open.enter_context(parquet.ParquetWriter(path, table.schema))
        self._table.write_table(table)
        line = {
            "episode_index": index,
            "tasks": [episode.table.source.label.instruction],
            "length": len(table),
            **_under("data", self._where),
            "dataset_from_index": first,
            "dataset_to_index": self.frames,
        }
        span = {
            "from_timestamp": start / self.layout.rate,
            "to_timestamp": (start + len(table)) / self.layout.rate,
        }
        for key in video_sizes(self.layout):
            line |= _under(f"videos/{key}", self._where | span)
        for name, stats in FeatureStats().add(columns, episode).summary(quantiles=True).items():
            line |= _under(f"stats/{name}", stats)
        self._lines.append(line | _under("meta/episodes", self._where))
        self.statistics.add(columns, episode)

    def finish(self) -> None:
        self._end_files()
        tasks = {"task_index": list(self.tasks.values()), "task": list(self.tasks)}
        table = pa.table(tasks, metadata={"pandas": json.dumps(_TASKS_AS_PANDAS)})
        parquet.write_table(table, self.make_path("meta/tasks.parquet"))
        whole = self.write_statistics()
        for path in self.folder.glob("meta/episodes/*/*.parquet"):
            _widen(path, self.narrowest, whole)
        self.write_info(
            codebase_version="v3.0",
            data_files_size_in_mb=_DATA_MEGABYTES,
            video_files_size_in_mb=_VIDEO_MEGABYTES,
            data_path=_DATA,
            video_path=_VIDEO,
        )

    def close(self) -> None:
        self._open.close()

    def _would_overflow(self, episode: ConvertedEpisode) -> bool:
        frames = self.frames - self._first_frame + len(episode.table.state)
        return frames > _MAX_SECONDS * self.layout.rate or any(
            video.bytes + (episode.folder / f"{key}.mp4").stat().st_size > _VIDEO_MEGABYTES << 20
            for key, video in self._videos.items()
        )

    def _video(self, key: str, file: int) -> Path:
        return self.make_path(_VIDEO.format(video_key=key, **_numbered(file)))

    def _begin_files(self) -> None:
        self._end_files()
        self._where, self._table = _numbered(self._files), None
        self._files, self._first_frame = self._files + 1, self.frames

    def _end_files(self) -> None:
        self._open.close()
        if self._lines:
            path = self.make_path(_EPISODES.format(**self._where))
            parquet.write_table(pa.Table.from_pylist(self._lines), path)
            self._lines = []


def _numbered(file: int) -> dict[str, int]:
    return {"chunk_index": file // CHUNK, "file_index": file % CHUNK}


def _widen(
    path: Path, narrowest: dict[str, Array | float], whole: dict[str, dict[str, Any]]
) -> None:
    """Widens the episodes' statistics, which lerobot aggregates to split, merge or prune a set."""
    lines = parquet.read_table(path).to_pylist()
    for line, name in product(lines, narrowest):
        stats = {key: line[f"stats/{name}/{key}"] for key in whole[name]}
        line.update(_under(f"stats/{name}", widened_stats(stats, narrowest[name], whole[name])))
    parquet.write_table(pa.Table.from_pylist(lines), path)


def _under(prefix: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in fields.items()}
