"""The MCAP file of an episode, as rosbag2 expects one."""

import fcntl
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from platform import python_version

import numpy as np
from mcap.writer import CompressionType, Writer

from instructmove_ros import __version__
from instructmove_ros.data.recording import rosbag
from instructmove_ros.interface import Topic
from instructmove_ros.utils.files import sync

FORMAT = 1
METADATA_NAME = "instructmove"
UNFINISHED_SUFFIX = ".partial"
RUNTIME_VERSIONS = {"python": python_version(), "numpy": np.__version__}
"""What every recording stores besides the `versions()` that a result has."""
VERSIONS = (
    *("instructmove_ros", "commit", "code", "mujoco", "numpy", "scipy", "opencv"),
    *("python", "processor", "graphics"),
)
"""The metadata keys that name what made an episode. Only a generated one has them all."""


class EpisodeFile:
    """An MCAP file being written. Until `finish`, its name ends in `.partial` and it is locked."""

    def __init__(self, path: Path, metadata: Mapping[str, str], compression: str = "zstd") -> None:
        """`compression` is zstd, lz4 or none."""
        self._path, self._partial = path, path.with_name(path.name + UNFINISHED_SUFFIX)
        self._schemas: dict[str, int] = {}
        self._channels: dict[Topic, int] = {}
        self._counts: Counter[Topic] = Counter()
        self._span = 0, 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._partial.open("wb")
        fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self._writer = Writer(self._file, compression=CompressionType[compression.upper()])
        self._writer.start(profile="ros2", library=f"instructmove_ros {__version__}")
        self._writer.add_metadata(METADATA_NAME, dict(metadata))

    def add(self, topic: Topic, stamp: int, data: bytes) -> None:
        if topic.type not in self._schemas:
            self._schemas[topic.type] = self._writer.register_schema(
                topic.type, "ros2msg", rosbag.definition(topic.type)
            )
        if topic not in self._channels:
            name, qos = rosbag.recorded_name(topic), rosbag.channel_metadata(topic)
            schema = self._schemas[topic.type]
            self._channels[topic] = self._writer.register_channel(name, "cdr", schema, qos)
        first, last = self._span if self._counts else (stamp, stamp)
        self._span = min(first, stamp), max(last, stamp)
        self._counts[topic] += 1
        self._writer.add_message(self._channels[topic], stamp, data, publish_time=stamp)

    def sync(self) -> None:
        """Flushes to disk, so that all that was added survives a crash or a power cut."""
        self._writer.flush()
        os.fdatasync(self._file.fileno())

    def close(self) -> None:
        """Closes the file, which is then readable but still has its `.partial` name."""
        if not self._file.closed:
            with self._file:
                # What follows `.mcap` is dropped when the file is moved to its place.
                name = "".join(self._path.name.rpartition(".mcap")[:2]) or self._path.name
                bag = rosbag.bag_metadata(name, self._counts, *self._span)
                self._writer.add_metadata(rosbag.RECORD_NAME, bag)
                self._writer.finish()
                self._file.flush()
                os.fsync(self._file.fileno())

    def finish(self) -> None:
        self.close()
        self._partial.replace(self._path)
        sync(self._path.parent)
