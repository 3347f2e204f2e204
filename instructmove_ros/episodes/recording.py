"""Cuts live topics into episodes: each runs from the backend's start to the verdict's end."""

from collections import deque
from pathlib import Path

from instructmove_ros import interface, messages
from instructmove_ros.config import Config
from instructmove_ros.episodes.writer import EpisodeWriter
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.streams import sensor_topics
from instructmove_ros.tasks.spec import Spec

_MAX_LEAD = 1_000_000_000  # Nanoseconds by which a command can be ahead of the sensors.
_LINGER = 0.2  # Seconds for commands still on their way once the sensors have reached the end.
_PATIENCE = 5.0  # Seconds after a verdict until the episode is saved even though a sensor is late.


class Recording:
    """Topics overtake each other, so it keeps the latest messages until it knows the start."""

    def __init__(self, robot: Robot, config: Config) -> None:
        self._config = config
        self._sensors = sensor_topics(robot)
        self.topics = [*self._sensors, *map(interface.joint_command, robot.arms)]
        self._recent: dict[Topic, deque[tuple[int, bytes]]] = {
            t: deque(maxlen=t.depth) for t in self.topics
        }
        self._latest = dict.fromkeys(self._sensors, 0)
        self._writer: EpisodeWriter | None = None
        self._start, self._verdict = 0, ""
        self._end: int | None = None
        self._deadline = float("inf")
        self.name: str | None = None

    @property
    def progress(self) -> int:
        """The stamp that every sensor has reached."""
        return min(self._latest.values())

    def add(self, topic: Topic, data: bytes) -> None:
        stamp = messages.stamp_of(topic, data)
        if topic in self._latest:
            self._latest[topic] = stamp
        else:
            # A command may have no stamp, or one from another clock.
            newest = max(self._latest.values())
            stamp = stamp if 0 < stamp <= newest + _MAX_LEAD else newest
        if self._writer is None or (self._end is not None and stamp > self._end):
            self._recent[topic].append((stamp, data))
        elif stamp >= self._start:
            self._writer.write(topic, data, stamp)

    def begin(self, path: Path, spec: Spec, start: int) -> None:
        self.close()
        self._writer = EpisodeWriter(path, spec, start, self._config)
        self.name, self._start = spec.name, start
        for topic, recent in self._recent.items():
            for stamp, data in recent:
                if stamp >= start:
                    self._writer.write(topic, data, stamp)
            recent.clear()

    def conclude(self, verdict: str, duration: int, now: float) -> None:
        self._verdict, self._end, self._deadline = verdict, self._start + duration, now + _PATIENCE

    def save_if_complete(self, now: float) -> str | None:
        """The episode's name, once it is on disk."""
        if self._writer is None or self._end is None:
            return None
        if self.progress >= self._end:
            self._deadline = min(self._deadline, now + _LINGER)
        if now < self._deadline:
            return None
        name = self.name
        self._writer.finish(self._verdict, self._end)
        self.close()
        return name

    def close(self) -> None:
        """An episode without a verdict stays on disk as unfinished."""
        if self._writer:
            self._writer.close()
        self._writer = self._end = self.name = None
