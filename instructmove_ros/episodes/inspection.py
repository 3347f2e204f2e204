"""Checks that a recording is whole."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from instructmove_ros import interface, messages
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.episodes.writer import UNFINISHED_SUFFIX
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.snapshot import NANOSECONDS
from instructmove_ros.streams import sensor_topics

_MAX_GAP = 1.5 * CONTROL_PERIOD_NS


@dataclass(frozen=True)
class Inspection:
    path: Path
    problems: list[str]
    instruction: str = ""
    duration: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)


def find_episodes(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted([*path.rglob("*.mcap"), *path.rglob(f"*.mcap{UNFINISHED_SUFFIX}")])
    if not found:
        raise InstructMoveError(f"{path} holds no episodes; evaluate records them with --record")
    return found


def inspect(path: Path) -> Inspection:
    """Reads every message, so that checksums and gaps are both checked."""
    try:
        return _inspect(Episode(path))
    except InstructMoveError as error:
        return Inspection(path, [str(error).removeprefix(f"{path} ")])


def _inspect(episode: Episode) -> Inspection:
    robot = episode.robot
    stored = {interface.color(name): interface.compressed_color(name) for name in robot.cameras}
    sensors = [stored.get(topic, topic) for topic in sensor_topics(robot)]
    commands = [interface.joint_command(name) for name in robot.arms]
    stamps: dict[interface.Topic, list[int]] = {topic: [] for topic in sensors + commands}
    for topic, data in episode.messages(stamps):
        stamps[topic].append(messages.stamp_of(topic, data))

    # Streams may stop a little apart, so the episode's end is the one that its verdict gives.
    verdict_time = episode.time_of(interface.VERDICT)
    end = verdict_time or max(stamps[interface.OBJECTS], default=episode.start)
    problems = [] if verdict_time else ["is unfinished: it has no verdict"]
    for topic in sensors:
        gaps = np.diff([episode.start, *(stamp for stamp in stamps[topic] if stamp < end), end])
        if not stamps[topic]:
            problems.append(f"has no {topic.name}")
        elif gaps.max() > _MAX_GAP:
            problems.append(f"has a gap of {gaps.max() / NANOSECONDS:.2f} s in {topic.name}")
    counts = {topic.name: len(values) for topic, values in stamps.items()}
    return Inspection(
        episode.path,
        problems,
        episode.spec.instruction,
        (end - episode.start) / NANOSECONDS,
        counts,
    )
