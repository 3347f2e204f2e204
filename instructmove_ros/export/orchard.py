"""RoboOrchardSim's recordings as a source. They are protobuf, and carry their own descriptors."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from google.protobuf import descriptor_pb2, json_format, message_factory
from mcap.reader import SeekingReader
from mcap.records import Schema

from instructmove_ros.episodes.reader import reading
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.export.source import Label, Readings, View, decode_color
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm, load_robot

TASK = "roboorchard"
"""The files do not say which task they are of."""

_FACTS = "/meta_data"
_NO_DEPTH = 65535
_CAMERAS = {
    "overhead": "static_camera",
    "left_wrist": "left_hand_camera",
    "right_wrist": "right_hand_camera",
    "ext1": "ext1_camera",
    "ext2": "ext2_camera",
    "wrist": "wrist_camera",
}


class _ArmTopics(NamedTuple):
    state: str
    joints: str
    fingers: str

    @classmethod
    def of(cls, arm: str) -> "_ArmTopics":
        folder, prefix = ("", "") if arm == "panda" else (f"{arm}/", f"{arm}_")
        actions = (f"/action/robot_state/{prefix}{p}/joint_states" for p in ("joint", "gripper"))
        return cls(f"/robot/{folder}joint_states", *actions)


def is_orchard(path: Path) -> bool:
    return not _schemas(path).keys().isdisjoint(_ArmTopics.of(a).state for a in ("left", "panda"))


class OrchardSource:
    def __init__(self, path: Path) -> None:
        self._path, self._schemas = path, _schemas(path)
        self._types: dict[str, Any] = {}
        self.robot = load_robot(
            "franka" if _ArmTopics.of("panda").state in self._schemas else "dual_piperx"
        )

    def label(self) -> Label:
        with reading(self._path) as reader:
            found = (self._decode(topic, data) for topic, _, data in _stamped(reader, [_FACTS]))
            facts: dict[str, Any] = next(map(json_format.MessageToDict, found), {})
        instruction, success = facts.get("instruction"), facts.get("task_success")
        verdict = "unknown" if success is None else "success" if success == 1 else "failure"
        return Label(
            TASK, "", "sim", instruction if isinstance(instruction, str) else "", (verdict,)
        )

    def readings(self, views: Sequence[View]) -> Readings:
        cameras = {_topic(view): view for view in views}
        logs: dict[str, list[tuple[int, Array]]] = {
            topic: [] for name in self.robot.arms for topic in _ArmTopics.of(name)
        }
        found = Readings({}, {}, {view: [] for view in views})
        with reading(self._path) as reader:
            for topic, stamp, data in _stamped(reader, [*logs, *cameras]):
                if topic in cameras:
                    found.frames[cameras[topic]].append(stamp)
                else:
                    joints = self._decode(topic, data).states
                    values = [[j.position for j in joints], [j.velocity for j in joints]]
                    logs[topic].append((stamp, np.array(values)))
        for name, arm in self.robot.arms.items():
            state, joints, fingers = (logs[topic] for topic in _ArmTopics.of(name))
            found.states[name] = [(stamp, _with_opening(arm, v).ravel()) for stamp, v in state]
            if [stamp for stamp, _ in joints] != [stamp for stamp, _ in fingers]:
                raise InstructMoveError(f"has {name} arm and gripper actions at different times")
            # Each step logs the action that led to it, which answered the step before.
            found.commands[name] = [
                (before, _with_opening(arm, np.hstack([angles, grip]))[0])
                for (before, _), (_, angles), (_, grip) in zip(
                    joints, joints[1:], fingers[1:], strict=False
                )
            ]
        return found

    def frames(self, views: Sequence[View]) -> Iterator[tuple[View, bytes]]:
        cameras = {_topic(view): view for view in views}
        with reading(self._path) as reader:
            for topic, _, data in _stamped(reader, cameras):
                yield cameras[topic], self._decode(topic, data).data

    def pixels(self, view: View, data: bytes) -> Array:
        encoded = np.frombuffer(data, np.uint8)
        if view.kind == "colour":
            return decode_color(view.camera, encoded)
        depth = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED) if data else None
        if depth is None or depth.dtype != np.uint16 or depth.ndim != 2:
            raise InstructMoveError(f"has depth from {view.camera} that is not a 16-bit PNG")
        return np.where(depth == _NO_DEPTH, 0, depth)

    def _decode(self, topic: str, data: bytes) -> Any:
        """Call it inside `reading`, which names the file if a message is not what it should be."""
        if topic not in self._types:
            schema = self._schemas[topic]
            files = descriptor_pb2.FileDescriptorSet.FromString(schema.data).file
            self._types[topic] = message_factory.GetMessages(files)[schema.name]
        return self._types[topic].FromString(data)


def _stamped(reader: SeekingReader, topics: Iterable[str]) -> Iterator[tuple[str, int, bytes]]:
    for _, channel, message in reader.iter_messages(list(topics)):
        yield channel.topic, message.log_time, message.data


def _schemas(path: Path) -> dict[str, Schema]:
    """Those of its protobuf topics."""
    with reading(path) as reader:
        summary = reader.get_summary()
        return {
            channel.topic: summary.schemas[channel.schema_id]
            for channel in (summary.channels.values() if summary else ())
            if summary and channel.message_encoding == "protobuf"
        }


def _topic(view: View) -> str:
    kind = "depth" if view.kind == "depth" else "color"
    return f"/observation/cameras/{_CAMERAS[view.camera]}/{kind}_image/image_raw"


def _with_opening(arm: Arm, values: Array) -> Array:
    """Their rows end in two fingers. Their policies, like ours, see twice the first."""
    if values.shape[1] != len(arm.joint_names) + 1:
        raise InstructMoveError(
            f"has {values.shape[1]} joints for the {arm.name} arm, so it is of another robot"
        )
    if not np.isfinite(values).all():
        raise InstructMoveError(f"has a joint value of the {arm.name} arm that is not a number")
    return np.column_stack([values[:, :-2], 2 * values[:, -2]])
