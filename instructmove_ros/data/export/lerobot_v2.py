"""LeRobot v2.1, which openpi, GR00T and Motus read: a table and videos for each episode."""

import json
import math
from pathlib import Path
from typing import Any

from pyarrow import parquet

from instructmove_ros.data.export.conversion import ConvertedEpisode
from instructmove_ros.data.export.lerobot import CHUNK, IMAGES, FeatureStats, LeRobotWriter
from instructmove_ros.data.export.recipes.writing import LANGUAGE_KEY
from instructmove_ros.data.export.statistics import widened_stats
from instructmove_ros.utils.files import link_or_copy, write_atomic

_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
_MOTUS_LANGUAGE = "language_instruction"  # Without it, Motus gives its VLM an empty text.


class LeRobotV2Writer(LeRobotWriter):
    """The `DatasetWriter` for LeRobot v2.1."""

    def add(self, episode: ConvertedEpisode) -> None:
        for key in self.layout.images:
            (episode.folder / f"{IMAGES}{key}.mp4").rename(self._video(key, self.episodes))
        self._add_rows(episode)

    def repeat(self, episode: ConvertedEpisode, original: int) -> None:
        for key in self.layout.images:
            link_or_copy(self._video(key, original), self._video(key, self.episodes))
        self._add_rows(episode)

    def _video(self, key: str, index: int) -> Path:
        return self.make_path(_VIDEO.format(video_key=IMAGES + key, **_where(index)))

    def _add_rows(self, episode: ConvertedEpisode) -> None:
        index, instruction = self.episodes, episode.table.source.label.instruction
        columns = self.next_columns(episode.table, LANGUAGE_KEY)
        texts = {_MOTUS_LANGUAGE: instruction} if self.layout.mosaic else {}
        table = self.table_of(columns, episode.table, **texts)
        parquet.write_table(table, self.make_path(_DATA.format(**_where(index))))
        stats = FeatureStats().add(columns, episode).summary(quantiles=False)
        length = len(episode.table.state)
        self._append("episodes", episode_index=index, tasks=[instruction], length=length)
        self._append("episodes_stats", episode_index=index, stats=stats)
        self.statistics.add(columns, episode)

    def finish(self) -> None:
        whole, path = self.write_statistics(), self.make_path("meta/episodes_stats.jsonl")
        with path.open() as lines:
            write_atomic(path, (self._widened(line, whole) for line in lines))
        for task, index in self.tasks.items():
            self._append("tasks", task_index=index, task=task)
        self.write_info(
            codebase_version="v2.1",
            total_videos=self.episodes * len(self.layout.images),
            total_chunks=math.ceil(self.episodes / CHUNK),
            data_path=_DATA,
            video_path=_VIDEO,
        )

    def close(self) -> None:
        pass

    def _append(self, name: str, **line: Any) -> None:
        with self.make_path(f"meta/{name}.jsonl").open("a") as file:
            file.write(json.dumps(line) + "\n")

    def _widened(self, line: str, whole: dict[str, dict[str, Any]]) -> str:
        episode = json.loads(line)
        for name, least in self.narrowest.items():
            episode["stats"][name] = widened_stats(episode["stats"][name], least, whole[name])
        return json.dumps(episode) + "\n"


def _where(index: int) -> dict[str, int]:
    return {"episode_chunk": index // CHUNK, "episode_index": index}
