"""Turns live messages into those that an episode stores."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import Config, robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.recording import tf_frames
from instructmove_ros.data.recording.following_check import FollowingCheck, is_teleoperated
from instructmove_ros.data.recording.mcap_file import FORMAT, RUNTIME_VERSIONS, EpisodeFile
from instructmove_ros.data.recording.stream_check import StreamCheck, StreamProblem
from instructmove_ros.data.recording.write_queue import QueueFullError, WriteQueue
from instructmove_ros.interface import Topic
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.utils.versions import versions

_JPEG_QUALITY = 90
_TF_PERIOD = 25_000_000  # Nanoseconds. Joint states are kept in full, and `/tf` is for viewing.


class EpisodeWriter:
    """Writes one episode from the messages of the live topics. Close it, finished or not."""

    def __init__(
        self,
        path: Path,
        spec: Spec,
        start: int,
        config: Config,
        backend: Backend = Backend.SIM,
        sink: Callable[[Path, dict[str, str]], EpisodeFile | WriteQueue] = EpisodeFile,
        mode: str = "",
        made_with: Mapping[str, str] | None = None,
    ) -> None:
        """`mode` is that of its run, or `live`. It tells a moved demonstration from a trial.

        `made_with` has more of `VERSIONS`, for an episode that can be made again.
        """
        self._robot = robot = spec.variation.applied_to(robot_of(config.for_robot(spec.robot)))
        self._colors = {interface.color(name): name for name in robot.cameras}
        self._arms = {interface.joint_states(name): arm for name, arm in robot.arms.items()}
        self._tf_due = dict.fromkeys(self._arms, 0)
        self._check = StreamCheck(robot, config, backend, start)
        self._following = FollowingCheck(robot)
        self._may_be_led = mode not in ("batch", "demonstrations")
        self.lost: Counter[str] = Counter()
        """Messages that will not be in the file, by topic."""
        self.jpegs: dict[Topic, bytes] = {}
        """The latest colour image of each camera, as it is stored."""
        metadata = {
            "format": str(FORMAT),
            "start": str(start),
            "backend": backend,
            "mode": mode,
            "config": config.model_dump_json(),
        }
        self._sink = sink(path, metadata | versions() | RUNTIME_VERSIONS | dict(made_with or {}))
        self._add(interface.SPEC, start, messages.text(spec.model_dump_json()))
        self._add(interface.INSTRUCTION, start, messages.text(spec.instruction))
        self._add(interface.DESCRIPTION, start, messages.text(tf_frames.description(robot)))
        fixed = messages.transforms(start, tf_frames.fixed_edges(robot))
        self._add(interface.TF_STATIC, start, fixed)

    def write(self, topic: Topic, data: bytes, stamp: int | None = None) -> None:
        """Stores a message. `stamp` is for one whose header has none on this clock."""
        stamp = stamp or messages.stamp_of(topic, data)
        if camera := self._colors.get(topic):
            pixels = cv2.cvtColor(messages.read_image(topic, data), cv2.COLOR_RGB2BGR)
            _, jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))
            topic, data = interface.compressed_color(camera), messages.jpeg(stamp, camera, jpeg)
            self.jpegs[topic] = data
        elif topic == interface.HANDOVER:
            who = messages.decode(topic, data).frame_id
            self._add(interface.CONTROL, stamp, messages.text(who))
        self._add(topic, stamp, data)
        if (arm := self._arms.get(topic)) and stamp >= self._tf_due[topic]:
            self._tf_due[topic] = stamp + _TF_PERIOD
            position, _ = messages.read_joints(topic, data, arm.joint_names)
            edges = tf_frames.moving_edges(self._robot, arm, position)
            self._add(interface.TF, stamp, messages.transforms(stamp, edges))

    def finish(self, verdict: str, end: int) -> str:
        """Returns the verdict as stored, with what was lost and what the check found."""
        fields, findings = json.loads(verdict), self._check.findings(end)
        if is_teleoperated(fields):
            findings += [StreamProblem(text, True) for text in self._following.problems(end)]
        problems = [*fields.get("problems", ()), *(finding.text for finding in findings)]
        if self.lost:
            problems.append(f"lost {self.lost.total()} messages")
        fields["lost"], fields["problems"] = dict(sorted(self.lost.items())), problems
        verdict = json.dumps(fields | {"damaged": any(finding.serious for finding in findings)})
        self._add(interface.VERDICT, end, messages.text(verdict))
        self._sink.finish()
        return verdict

    def close(self) -> None:
        self._sink.close()

    def _add(self, topic: Topic, stamp: int, data: bytes) -> None:
        try:
            self._sink.add(topic, stamp, data)
        except QueueFullError:
            self.lost[topic.name] += 1
        else:
            self._check.add(topic, stamp, data)
            if self._may_be_led:
                self._following.add(topic, stamp, data)
