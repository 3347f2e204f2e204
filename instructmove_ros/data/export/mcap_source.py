"""This product's own recordings as a source."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.export.labels import label_of
from instructmove_ros.data.export.source import FrameStore, ImageStream, JointStreams, Label
from instructmove_ros.data.recording.following_check import targets_in
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic


class McapSource:
    def __init__(self, path: Path) -> None:
        self._episode = EpisodeReader(path)
        self.robot, self.versions = self._episode.robot, self._episode.versions

    def label(self) -> Label:
        verdict = self._episode.text(interface.VERDICT)
        if verdict is None:
            raise InstructMoveError("has no verdict")
        return label_of(Result.checked(verdict, "has a bad verdict"), self._episode.mode)

    def read(self, film: FrameStore) -> JointStreams:
        arms, cameras = self.robot.arms, {_topic(view): view for view in film.stamps}
        kinds = interface.joint_states, interface.joint_command, interface.leader_states
        arm_of = {kind(name): arm for kind in kinds for name, arm in arms.items()}
        logs: dict[Topic, list[tuple[int, bytes]]] = {topic: [] for topic in arm_of}
        found = JointStreams({}, {})
        # A live recording runs on until its verdict arrives, through the gesture that ended it.
        end = self._episode.time_of(interface.VERDICT) or np.inf
        for topic, stamp, data in self._episode.stamped([*arm_of, *cameras]):
            if stamp > end:
                break
            if topic in cameras:
                film.add(cameras[topic], stamp, data)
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
            targets = ((stamp, targets_in(arm, topic, data)) for stamp, data in logs[topic])
            found.commands[name] = [(stamp, row) for stamp, row in targets if row is not None]
        return found

    def frames(self, views: Sequence[ImageStream]) -> Iterator[tuple[ImageStream, bytes]]:
        cameras = {_topic(view): view for view in views}
        return ((cameras[topic], data) for topic, data in self._episode.messages(cameras))

    def pixels(self, view: ImageStream, data: bytes) -> Array:
        if view.kind == "depth":
            return messages.read_image(_topic(view), data)
        jpeg = messages.decode(_topic(view), data).data
        return messages.decode_color(jpeg, f"has an image from {view.camera}")


def _topic(view: ImageStream) -> Topic:
    return (interface.depth if view.kind == "depth" else interface.compressed_color)(view.camera)
