"""The arms and cameras of a live graph, for work that moves an arm and then looks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.streams import image_topics
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.calibration.delay_recording import DelayRecording
from instructmove_ros.rig.calibration.detection import BoardView, detect
from instructmove_ros.rig.calibration.joint_history import JointHistory
from instructmove_ros.rig.health import ERROR
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.motion_client import DEVICE_TIMEOUT, MotionClient
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.snapshot import CameraImage, Snapshot

_IMAGES = 3  # Tried for each view, since exposure may still be adapting.
_QUEUED_IMAGES, _QUEUED_READINGS = 3, 400


class LiveRig:
    """The `CalibrationRig` of a live graph. `work` names what a stop abandons."""

    def __init__(self, monitor: RigMonitor, work: str) -> None:
        self.monitor, self.motion = monitor, MotionClient(monitor, work)
        self._robot = monitor.robot
        self._histories = {name: JointHistory() for name in self._robot.arms}
        self._latest: dict[Topic, bytes] = {}
        self.recording: DelayRecording | None = None
        """If set, it is given the pictures that show what `play` moves."""

    def await_ready(self) -> None:
        """Waits until every camera is heard and the arms may move."""

        def blocker() -> str | None:
            for name, health in self.monitor.health.items():
                if health.level == ERROR and health.is_holding:
                    raise InstructMoveError(f"{name}: {health.summary}")
            self.histories()
            topics = [t for camera in self._robot.cameras.values() for t in image_topics(camera)]
            silent = [topic for topic in topics if not self._newest(topic)]
            return f"{silent[0].name} is still silent" if silent else None

        self.motion.await_rig(blocker)

    def state(self) -> Array:
        self.motion.tick()
        return self.monitor.state

    def play(self, arm: Arm, targets: Array) -> None:
        cameras = [each for each in self._robot.cameras.values() if each.arm in (None, arm.name)]

        def record() -> None:
            if self.recording:
                self.record(self.recording, cameras)

        self.motion.play(arm, targets, record)

    def record(self, recording: DelayRecording, cameras: Iterable[Camera]) -> None:
        """Adds these cameras' new colour pictures, where it wants them."""
        histories = self.histories()
        for camera in cameras:
            color, info = interface.color(camera.name), interface.camera_info(camera.name)
            for data in self.arrivals(color):
                if recording.wants(camera, stamp := messages.stamp_of(color, data)):
                    intrinsics = messages.read_camera_info(info, self._newest(info))
                    image = CameraImage.of([messages.read_image(color, data)], intrinsics)
                    recording.add(camera, image, stamp, histories)

    def obstacles(self) -> Sequence[Box]:
        return self.monitor.obstacles

    def pictures(self) -> Snapshot:
        after = max(history.stamp for history in self.histories().values())
        images = {}
        for name in self._robot.cameras:
            stamp, state = self._await_still_image(name, after)
            images[name] = self._image(name)
        return Snapshot(stamp, state, np.zeros_like(state), {}, images)

    def look(self, camera: str) -> BoardView | None:
        after = max(history.stamp for history in self.histories().values())
        for _ in range(_IMAGES):
            after, state = self._await_still_image(camera, after)
            image = self._image(camera)
            intrinsics = image.intrinsics_for(self._robot.cameras[camera])
            if view := detect(camera, state, intrinsics, image.color):
                return view
        return None

    def histories(self) -> dict[str, JointHistory]:
        """Each arm's recent readings, of which the monitor has only the latest."""
        for name, arm in self._robot.arms.items():
            topic = interface.joint_states(name)
            for data in self._receive(topic, _QUEUED_READINGS):
                position, _ = messages.read_joints(topic, data, arm.joint_names)
                self._histories[name].add(messages.stamp_of(topic, data), position)
        return self._histories

    def arrivals(self, topic: Topic) -> list[bytes]:
        """A camera's messages that have come since the last look."""
        received = self._receive(topic, _QUEUED_IMAGES)
        if received:
            self._latest[topic] = received[-1]
        return received

    def _receive(self, topic: Topic, depth: int) -> list[bytes]:
        # With another depth it is another subscription, and takes nothing from the monitor's.
        return self.monitor.graph.receive(replace(topic, depth=depth), depth)

    def _newest(self, topic: Topic) -> bytes:
        self.arrivals(topic)
        return self._latest.get(topic, b"")

    def _image(self, camera: str) -> CameraImage:
        *pixels, info = image_topics(self._robot.cameras[camera])
        images = [messages.read_image(topic, self._latest[topic]) for topic in pixels]
        intrinsics = messages.read_camera_info(info, self._newest(info))
        if any(image.shape[:2] != (intrinsics.height, intrinsics.width) for image in images):
            raise InstructMoveError(f"the {camera} camera's images do not fit its camera_info")
        return CameraImage.of(images, intrinsics)

    def _await_still_image(self, camera: str, after: int) -> tuple[int, Array]:
        """The stamp and state of the next image after `after` that has the arms at rest."""
        topics = image_topics(self._robot.cameras[camera])[:-1]
        deadline = self.monitor.now + DEVICE_TIMEOUT

        def is_newer() -> bool:
            return min(messages.stamp_of(topic, self._newest(topic)) for topic in topics) > after

        def is_measured() -> bool:
            return all(history.stamp >= after for history in self.histories().values())

        while self.monitor.now < deadline:
            self.motion.wait(is_newer, f"nothing new has come from the {camera} camera; check it")
            after = messages.stamp_of(topics[0], self._latest[topics[0]])
            self.motion.wait(
                is_measured, f"the joint states lag behind the {camera} camera; check the clocks"
            )
            arms = [history.still_at(after) for history in self._histories.values()]
            if len(still := [arm for arm in arms if arm is not None]) == len(arms):
                return after, np.concatenate(still)
        raise InstructMoveError(
            f"after {DEVICE_TIMEOUT:g} s, the robot still shakes; steady the table"
        )
