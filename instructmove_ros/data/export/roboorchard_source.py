"""Reads RoboOrchardSim's recordings for export. They are protobuf, with their own descriptors."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from google.protobuf import descriptor_pb2, json_format, message_factory
from mcap.records import Schema

from instructmove_ros.backends import Backend
from instructmove_ros.data.camera_keys import roboorchard_key
from instructmove_ros.data.export.source import (
    FrameStore,
    ImageStream,
    JointStreams,
    Label,
    Span,
    Takeover,
)
from instructmove_ros.data.messages import decode_color
from instructmove_ros.data.recording.reader import open_mcap
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.utils.image_decoding import decode_image

TASK = "roboorchard"
"""The task name that they all get, since the files do not say which task they are of."""

_METADATA_TOPIC = "/meta_data"
_NO_DEPTH = 65535


class _ArmTopics(NamedTuple):
    state: str
    joints: str
    fingers: str

    @classmethod
    def of(cls, arm: str) -> "_ArmTopics":
        folder, prefix = ("", "") if arm == "panda" else (f"{arm}/", f"{arm}_")
        actions = (f"/action/robot_state/{prefix}{p}/joint_states" for p in ("joint", "gripper"))
        return cls(f"/robot/{folder}joint_states", *actions)


def is_roboorchard(path: Path) -> bool:
    with open_mcap(path) as reader:
        if reader.get_header().profile == "ros2":
            return False
    return not _schemas(path).keys().isdisjoint(_ArmTopics.of(a).state for a in ("left", "panda"))


class RoboOrchardSource:
    """The `EpisodeSource` for one of RoboOrchardSim's MCAP files."""

    def __init__(self, path: Path) -> None:
        self._path, self._schemas = path, _schemas(path)
        self._types: dict[str, Any] = {}
        self.versions: dict[str, str] = {}
        self.camera_rate = 30
        self.is_live = self.is_generated = False
        is_franka = _ArmTopics.of("panda").state in self._schemas
        self.robot = load_robot("franka" if is_franka else "dual_piperx")

    def label(self) -> Label:
        metadata: Any = next((data for *_, data in self._contents([_METADATA_TOPIC])), {})
        instruction, success = metadata.get("instruction"), metadata.get("task_success")
        verdict = "unknown" if success is None else "success" if success == 1 else "failure"
        text = instruction if isinstance(instruction, str) else ""
        return Label(TASK, "", Backend.SIM, text, (verdict,))

    def lens(self, camera: str) -> Intrinsics | None:
        topic = _topic(ImageStream(camera)).replace("image_raw", "camera_info")
        return next((lens for *_, lens in self._contents([topic])), None)

    def takeovers(self) -> tuple[Takeover, ...]:
        return ()

    def read(self, store: FrameStore, span: Span | None) -> JointStreams:
        cameras = {_topic(stream): stream for stream in store.stamps}
        logs: dict[str, list[tuple[int, Array]]] = {
            topic: [] for name in self.robot.arms for topic in _ArmTopics.of(name)
        }
        found = JointStreams({}, {})
        for topic, stamp, content in self._contents([*logs, *cameras]):
            if topic in cameras:
                store.add(cameras[topic], stamp, content)
            else:
                logs[topic].append((stamp, content))
        for name, arm in self.robot.arms.items():
            state, joints, fingers = (logs[topic] for topic in _ArmTopics.of(name))
            found.states[name] = [(stamp, _with_opening(arm, v).ravel()) for stamp, v in state]
            if [stamp for stamp, _ in joints] != [stamp for stamp, _ in fingers]:
                raise InstructMoveError(f"has {name} arm and gripper actions at different times")
            # Each step logs the action that led to it, which answered the step before.
            steps = zip(joints, joints[1:], fingers[1:], strict=False)
            found.commands[name] = [
                (before, _with_opening(arm, np.hstack([angles, grip]))[0])
                for (before, _), (_, angles), (_, grip) in steps
            ]
        return found

    def frames(self, streams: Sequence[ImageStream]) -> Iterator[tuple[ImageStream, bytes]]:
        cameras = {_topic(stream): stream for stream in streams}
        return ((cameras[topic], data) for topic, _, data in self._contents(cameras))

    def pixels(self, stream: ImageStream, data: bytes) -> Array:
        encoded = np.frombuffer(data, np.uint8)
        if stream.kind == "colour":
            return decode_color(encoded, f"has an image from {stream.camera}")
        depth = decode_image(encoded, cv2.IMREAD_UNCHANGED, f"has depth from {stream.camera}")
        if depth.dtype != np.uint16 or depth.ndim != 2:
            raise InstructMoveError(f"has depth from {stream.camera} that is not a 16-bit PNG")
        return np.where(depth == _NO_DEPTH, 0, depth)

    def _contents(self, topics: Iterable[str]) -> Iterator[tuple[str, int, Any]]:
        """Decodes messages to metadata, an image's bytes, a lens, or positions over velocities."""
        with open_mcap(self._path) as reader:
            for _, channel, record in reader.iter_messages(list(topics)):
                message = self._type(channel.topic).FromString(record.data)
                content: Any
                if channel.topic == _METADATA_TOPIC:
                    content = json_format.MessageToDict(message)
                elif channel.topic.endswith("image_raw"):
                    content = bytes(message.data)
                elif channel.topic.endswith("camera_info"):
                    fx, _, cx, _, fy, cy, *_ = message.K
                    size, distortion = (message.width, message.height), tuple(message.D)
                    content = Intrinsics(*size, fx, fy, cx, cy, distortion)
                else:
                    pairs = [(joint.position, joint.velocity) for joint in message.states]
                    content = np.reshape(pairs, (-1, 2)).T
                yield channel.topic, record.log_time, content

    def _type(self, topic: str) -> Any:
        if topic not in self._types:
            schema = self._schemas[topic]
            files = descriptor_pb2.FileDescriptorSet.FromString(schema.data).file
            self._types[topic] = message_factory.GetMessages(files)[schema.name]
        return self._types[topic]


def _schemas(path: Path) -> dict[str, Schema]:
    """The schemas of a file's protobuf topics, by topic."""
    with open_mcap(path) as reader:
        summary = reader.get_summary()
        return {
            channel.topic: summary.schemas[channel.schema_id]
            for channel in (summary.channels.values() if summary else ())
            if summary and channel.message_encoding == "protobuf"
        }


def _topic(stream: ImageStream) -> str:
    camera = roboorchard_key(stream.camera)
    kind = "depth" if stream.kind == "depth" else "color"
    return f"/observation/cameras/{camera}/{kind}_image/image_raw"


def _with_opening(arm: Arm, values: Array) -> Array:
    """Replaces each row's two fingers by the opening: twice the first, as their policies see it."""
    if values.shape[1] != len(arm.joint_names) + 1:
        raise InstructMoveError(
            f"has {values.shape[1]} joints for the {arm.name} arm, so it is of another robot"
        )
    if not np.isfinite(values).all():
        raise InstructMoveError(f"has a joint value of the {arm.name} arm that is not a number")
    return np.column_stack([values[:, :-2], 2 * values[:, -2]])
