"""Checks that a recording is whole."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.following_check import FollowingCheck, is_teleoperated
from instructmove_ros.data.recording.mcap_file import UNFINISHED_SUFFIX
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.stream_check import StreamCheck, StreamProblem
from instructmove_ros.data.streams import command_topics, sensor_topics
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.utils.schema import json_object


@dataclass(frozen=True)
class ValidationReport:
    """What `inspect` found in one recording."""

    path: Path
    problems: list[str]  # These keep it from being whole.
    warnings: list[str] = field(default_factory=list)
    instruction: str = ""
    duration: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)
    control: list[tuple[float, str]] = field(default_factory=list)
    """In a deployment, who commanded the arms from which second on."""


def find_episodes(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted([*path.rglob("*.mcap"), *path.rglob(f"*.mcap{UNFINISHED_SUFFIX}")])
    if not found:
        raise InstructMoveError(f"{path} holds no episodes; evaluate records them with --record")
    return found


def inspect(path: Path) -> ValidationReport:
    """Reads every message, so that checksums and gaps are both checked."""
    try:
        return _inspect(EpisodeReader(path))
    except InstructMoveError as error:
        return ValidationReport(path, [str(error).removeprefix(f"{path} ")])


def _checked_topics(robot: Robot) -> list[Topic]:
    stored = {interface.color(name): interface.compressed_color(name) for name in robot.cameras}
    topics = [stored.get(topic, topic) for topic in sensor_topics(robot)] + command_topics(robot)
    return [*topics, interface.TRUE_OBJECTS, interface.CONTROL, interface.HANDOVER]


def _inspect(episode: EpisodeReader) -> ValidationReport:
    robot = episode.robot
    check = StreamCheck(robot, episode.config, episode.backend, episode.start)
    counts, last = Counter[str](), episode.start
    following, handovers = FollowingCheck(robot), []
    for topic, logged, data in episode.stamped(_checked_topics(robot)):
        following.add(topic, logged, data)
        counts[topic.name] += 1
        stamp = messages.stamp_of(topic, data)
        check.add(topic, stamp, data)
        if topic.type.endswith("Image"):
            last = stamp
        elif topic == interface.HANDOVER:
            handovers.append((stamp, messages.decode(topic, data).frame_id))

    # Streams may stop a little apart, so the episode's end is the one that its verdict gives.
    end = episode.time_of(interface.VERDICT) or last
    # The arms of a generated demonstration leave their commands only where they were disturbed.
    unfollowed = [] if episode.mode == "demonstrations" else following.problems(end)
    findings = _verdict_findings(episode.text(interface.VERDICT), unfollowed)
    findings += check.findings(end)
    if control := [((t - episode.start) / NANOSECONDS, who) for t, who in handovers if t < end]:
        spans = ", ".join(f"{who} from {second:.1f} s" for second, who in control)
        findings.append(StreamProblem(f"has in control: {spans}", False))
    return ValidationReport(
        episode.path,
        problems=[finding.text for finding in findings if finding.serious],
        warnings=[finding.text for finding in findings if not finding.serious],
        instruction=episode.spec.instruction,
        duration=(end - episode.start) / NANOSECONDS,
        counts=dict(sorted(counts.items())),
        control=control,
    )


def _verdict_findings(text: str | None, unfollowed: list[str]) -> list[StreamProblem]:
    if text is None:
        return [StreamProblem("is unfinished: it has no verdict", True)]
    if (verdict := json_object(text.encode())) is None:
        return [StreamProblem("has a verdict that is not a JSON object", True)]
    lost = verdict.get("lost", {})
    findings = [StreamProblem(f"lost {count} on {name}", False) for name, count in lost.items()]
    if verdict.get("stop_reason") == "incomplete":
        findings.append(StreamProblem("is incomplete: it was recovered after a crash", True))
    return findings + [StreamProblem(problem, is_teleoperated(verdict)) for problem in unfollowed]
