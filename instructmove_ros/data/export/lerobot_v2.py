"""LeRobot v2.1, which openpi, GR00T and Motus read: a table and videos for each episode."""

import json
import math
from typing import Any

from pyarrow import parquet

from instructmove_ros.data.export.conversion import ConvertedEpisode
from instructmove_ros.data.export.lerobot import (
    CHUNK,
    DIVIDED,
    IMAGES,
    LeRobotWriter,
    Statistics,
    arrow_table,
)
from instructmove_ros.data.export.recipes.entries import LANGUAGE_KEY
from instructmove_ros.data.export.statistics import divisible
from instructmove_ros.utils.files import write_whole

_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
_MOTUS_LANGUAGE = "language_instruction"  # Without it, Motus gives its VLM an empty text.


class LeRobotV2Writer(LeRobotWriter):
    def add(self, part: ConvertedEpisode) -> None:
        index, instruction = self.episodes, part.table.source.label.instruction
        where = {"episode_chunk": index // CHUNK, "episode_index": index}
        columns = self.count(part.table, LANGUAGE_KEY)
        table = arrow_table(columns)
        if self.layout.mosaic:
            table = table.append_column(_MOTUS_LANGUAGE, [[instruction] * len(table)])
            self.features[_MOTUS_LANGUAGE] = {"dtype": "string", "shape": (1,), "names": None}
        parquet.write_table(table, self.place(_DATA.format(**where)))
        for key in self.layout.images:
            video = self.place(_VIDEO.format(video_key=IMAGES + key, **where))
            (part.folder / f"{key}.mp4").rename(video)
        stats = Statistics().add(columns, part).summary(quantiles=False)
        length = len(part.table.state)
        self._append("episodes", episode_index=index, tasks=[instruction], length=length)
        self._append("episodes_stats", episode_index=index, stats=stats)
        self.statistics.add(columns, part)

    def finish(self) -> None:
        whole, path = self.write_statistics(), self.place("meta/episodes_stats.jsonl")
        with path.open() as lines:
            write_whole(path, (_widened(line, whole) for line in lines))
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
        with self.place(f"meta/{name}.jsonl").open("a") as file:
            file.write(json.dumps(line) + "\n")


def _widened(line: str, whole: dict[str, dict[str, Any]]) -> str:
    episode = json.loads(line)
    episode["stats"] |= {name: divisible(episode["stats"][name], whole[name]) for name in DIVIDED}
    return json.dumps(episode) + "\n"
