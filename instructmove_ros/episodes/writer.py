"""Writes an episode as a rosbag2-compatible MCAP file."""

import os
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from types import TracebackType
from typing import Self

import cv2
import yaml
from mcap.writer import Writer

from instructmove_ros import __version__, interface, messages
from instructmove_ros.config import Config
from instructmove_ros.episodes import frames
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.spec import Spec

FORMAT = 1
METADATA_NAME = "instructmove"
UNFINISHED_SUFFIX = ".partial"

_JPEG_QUALITY = 90


class EpisodeWriter:
    """Takes messages as they appear on the live topics.

    The file gets its name only in `finish`. Until then it ends in `.partial`, and leaving the
    `with` block closes it so that it can still be read.
    """

    def __init__(self, path: Path, spec: Spec, start: int, config: Config) -> None:
        self._path, self._robot = path, load_robot(spec.robot)
        self._partial = path.with_name(path.name + UNFINISHED_SUFFIX)
        self._colors = {interface.color(name): name for name in self._robot.cameras}
        self._poses = {interface.camera_pose(name): name for name in self._robot.cameras}
        self._arms = {interface.joint_states(name): arm for name, arm in self._robot.arms.items()}
        self._schemas: dict[str, int] = {}
        self._channels: dict[Topic, int] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._partial.open("wb")
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2", library=f"instructmove_ros {__version__}")
        facts = {"format": str(FORMAT), "start": str(start), "config": config.model_dump_json()}
        self._writer.add_metadata(METADATA_NAME, facts | _versions())
        self._add(interface.SPEC, start, messages.text(spec.model_dump_json()))
        self._add(interface.INSTRUCTION, start, messages.text(spec.instruction))
        self._add(
            interface.TF_STATIC, start, messages.transforms(start, frames.fixed_edges(self._robot))
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()

    def write(self, topic: Topic, data: bytes, stamp: int | None = None) -> None:
        """`stamp` is for a message whose header has none."""
        stamp = stamp or messages.stamp_of(topic, data)
        if camera := self._colors.get(topic):
            pixels = cv2.cvtColor(messages.read_image(topic, data), cv2.COLOR_RGB2BGR)
            _, jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))
            topic, data = interface.compressed_color(camera), messages.jpeg(stamp, camera, jpeg)
        self._add(topic, stamp, data)
        if arm := self._arms.get(topic):
            position, _ = messages.read_joints(topic, data, arm.joint_names)
            edges = frames.moving_edges(self._robot, arm, position)
            self._add(interface.TF, stamp, messages.transforms(stamp, edges))
        elif camera := self._poses.get(topic):
            pose = messages.read_pose(messages.decode(topic, data).pose)
            edge = interface.WORLD_FRAME, interface.optical_frame(camera), pose
            self._add(interface.TF, stamp, messages.transforms(stamp, [edge]))

    def finish(self, verdict: str, end: int) -> None:
        self._add(interface.VERDICT, end, messages.text(verdict))
        self.close()
        self._partial.replace(self._path)

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._writer.finish()
                self._file.flush()
                os.fsync(self._file.fileno())

    def _add(self, topic: Topic, stamp: int, data: bytes) -> None:
        if topic.type not in self._schemas:
            self._schemas[topic.type] = self._writer.register_schema(
                topic.type, "ros2msg", _definition(topic.type)
            )
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(
                recorded_name(topic),
                "cdr",
                self._schemas[topic.type],
                {"offered_qos_profiles": _qos(topic)},
            )
        self._writer.add_message(
            self._channels[topic], log_time=stamp, data=data, publish_time=stamp
        )


def recorded_name(topic: Topic) -> str:
    """Absolute, as rosbag2 expects, and without the namespace that it was recorded in."""
    return "/" + topic.name.removeprefix("/")


@cache
def _definition(message_type: str) -> bytes:
    return messages.typestore().generate_msgdef(message_type, ros_version=2)[0].encode()


@cache
def _qos(topic: Topic) -> str:
    """Policies as rmw's integers, which every rosbag2 version reads."""
    profile = {
        "history": 1,
        "depth": topic.depth,
        "reliability": 1,
        "durability": 1 if topic.latched else 2,
        **{
            key: {"sec": 0, "nsec": 0}
            for key in ("deadline", "lifespan", "liveliness_lease_duration")
        },
        "liveliness": 1,
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile])


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("mujoco", "numpy")}
    return {"instructmove_ros": __version__, "python": python_version(), **libraries}
