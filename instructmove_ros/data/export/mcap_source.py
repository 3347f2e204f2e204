"""Reads this product's own recordings for export."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.export.labels import label_of
from instructmove_ros.data.export.source import (
    FrameStore,
    ImageStream,
    JointStreams,
    Label,
    Span,
    Takeover,
)
from instructmove_ros.data.export.takeovers import find_takeovers
from instructmove_ros.data.recording.following_check import read_targets
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.robot.cameras import Intrinsics


class McapSource:
    """The `EpisodeSource` for one of our MCAP files."""

    def __init__(self, path: Path) -> None:
        self._episode = EpisodeReader(path)
        self.robot = self._episode.spec.variation.applied_to(self._episode.robot)
        self.versions = self._episode.versions
        self.camera_rate = self._episode.config.cameras.rate
        self.is_live = self._episode.mode == "live" or self._episode.backend.has_drivers
        self.is_generated = self._episode.mode == "demonstrations"

    def label(self) -> Label:
        return label_of(self._result(), self._episode.mode)

    def takeovers(self) -> tuple[Takeover, ...]:
        cut_short = self._result().stop_reason in ("stopped", "fault")
        return find_takeovers(self._episode, cut_short=cut_short)

    def lens(self, camera: str) -> Intrinsics | None:
        found = self._episode.messages([interface.camera_info(camera)])
        return next((messages.read_camera_info(*message) for message in found), None)

    def read(self, store: FrameStore, span: Span | None) -> JointStreams:
        arms, cameras = self.robot.arms, {_topic(stream): stream for stream in store.stamps}
        kinds = interface.joint_states, interface.joint_command, interface.leader_states
        logs = {kind(name): list[tuple[int, bytes]]() for kind in kinds for name in arms}
        found = JointStreams({}, {})
        # A live recording runs on until its verdict arrives, through the gesture that ended it.
        end = self._episode.time_of(interface.VERDICT) or np.inf
        for topic, stamp, data in self._episode.stamped([*logs, *cameras], *span or ()):
            if stamp > end:
                break
            if topic in cameras:
                store.add(cameras[topic], stamp, data)
            else:
                logs[topic].append((stamp, data))
        for name, arm in arms.items():
            topic, commands, leader = (kind(name) for kind in kinds)
            found.states[name] = [
                (stamp, np.concatenate(messages.read_joints(topic, data, arm.joint_names)))
                for stamp, data in logs[topic]
            ]
            # Where the leader drives the follower directly, it is the only record of the command.
            topic = commands if logs[commands] else leader
            targets = ((stamp, read_targets(arm, topic, data)) for stamp, data in logs[topic])
            found.commands[name] = [(stamp, row) for stamp, row in targets if row is not None]
        return found

    def frames(self, streams: Sequence[ImageStream]) -> Iterator[tuple[ImageStream, bytes]]:
        cameras = {_topic(stream): stream for stream in streams}
        return ((cameras[topic], data) for topic, data in self._episode.messages(cameras))

    def pixels(self, stream: ImageStream, data: bytes) -> Array:
        if stream.kind == "depth":
            return messages.read_image(_topic(stream), data)
        jpeg = messages.decode(_topic(stream), data).data
        return messages.decode_color(jpeg, f"has an image from {stream.camera}")

    def _result(self) -> Result:
        verdict = self._episode.text(interface.VERDICT)
        if verdict is None:
            raise InstructMoveError("has no verdict")
        return Result.checked(verdict, "has a bad verdict")


def _topic(stream: ImageStream) -> Topic:
    topic_of = interface.depth if stream.kind == "depth" else interface.compressed_color
    return topic_of(stream.camera)
