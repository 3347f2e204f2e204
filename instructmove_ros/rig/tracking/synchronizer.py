"""Gathers camera and joint messages into the snapshots that the tracker takes."""

from collections import deque

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage, Snapshot

_PERIOD = NANOSECONDS // 16  # Every second image at 30 Hz, and each one at 15.
_PROMPT_PERIOD = NANOSECONDS // 40
_MAX_SKEW = NANOSECONDS // 18  # Between images that are taken as one instant's.
_TOLERANCE = NANOSECONDS // 50
_STALLED = NANOSECONDS * 2 // 5
_DISTORTION_TERMS = (0, 4, 5, 8, 12, 14)  # OpenCV's models.
_MAX_JOINT_GAP = NANOSECONDS // 2
_JOINT_STEP = NANOSECONDS // 60  # Interpolating across it errs by under half a milliradian.


class Synchronizer:
    """Matches messages by stamp, paced by the first camera. One that stalls is left out."""

    def __init__(
        self, robot: Robot, *, recorded: bool = False, prompt: bool = False, timeout: float = 0
    ) -> None:
        """If `prompt`, it takes each of the first camera's images, and waits little for others.

        A camera has stalled after 0.4 s without an image, or after `timeout` if that is longer.
        """
        self._stalled = max(_STALLED, round(timeout * NANOSECONDS))
        self._period, self._longest_wait = (
            (_PROMPT_PERIOD, _MAX_SKEW) if prompt else (_PERIOD, _STALLED)
        )
        color = interface.compressed_color if recorded else interface.color
        self._cameras = {
            name: (color(name), interface.depth(name), interface.camera_info(name))
            for name in robot.cameras
        }
        self._arms = {interface.joint_states(name): arm for name, arm in robot.arms.items()}
        self._queues: dict[Topic, deque[tuple[int, bytes]]] = {
            **{topic: deque(maxlen=400) for topic in self._arms},
            **{topic: deque(maxlen=16) for topics in self._cameras.values() for topic in topics},
        }
        self.topics = list(self._queues)
        self._last = 0

    def add(self, topic: Topic, data: bytes) -> None:
        stamp = messages.stamp_of(topic, data)
        if stamp < self._newest(topic) - NANOSECONDS:  # The clock has been set back.
            for queue in self._queues.values():
                queue.clear()
            self._last = 0
        self._queues[topic].append((stamp, data))

    def take(self) -> Snapshot | None:
        """The newest instant that is complete. Those before it are passed over."""
        if not (now := min(map(self._newest, self._arms))):
            return None
        newest = {name: min(map(self._newest, topics)) for name, topics in self._cameras.items()}
        live = {name: at for name, at in newest.items() if at and now - at < self._stalled}
        if live:
            first = next(iter(live))
            until = min(now, max(min(live.values()), live[first] - self._longest_wait) + _TOLERANCE)
            pacer = self._queues[self._cameras[first][1]]
            stamp = max((at for at, _ in pacer if at <= until), default=0)
        else:
            stamp = now - self._stalled
        if stamp < self._last + self._period:
            return None
        first_step = max(self._last, stamp - _STALLED) + _JOINT_STEP
        steps = range(first_step, stamp - _JOINT_STEP // 2, _JOINT_STEP)
        earlier = [(at, arms[0]) for at in steps if (arms := self._all_joints(at)) is not None]
        self._last = stamp
        if (arms := self._all_joints(stamp)) is None:
            return None
        state, velocity = arms
        images = {name: image for name in live if (image := self._image(name, stamp))}
        return Snapshot(stamp, state, velocity, {}, images, earlier_states=earlier)

    def _newest(self, topic: Topic) -> int:
        return self._queues[topic][-1][0] if self._queues[topic] else 0

    def _all_joints(self, stamp: int) -> Array | None:
        arms = [self._joints(topic, stamp) for topic in self._arms]
        known = [joints for joints in arms if joints is not None]
        return np.hstack(known) if len(known) == len(arms) else None

    def _joints(self, topic: Topic, stamp: int) -> Array | None:
        """An arm's positions and velocities (2, N), interpolated at `stamp`."""
        queue, names = self._queues[topic], self._arms[topic].joint_names
        while len(queue) > 1 and queue[1][0] <= stamp:
            queue.popleft()
        (before, first), (after, second) = queue[0], queue[min(1, len(queue) - 1)]
        if before > stamp or (before < stamp and after - before > _MAX_JOINT_GAP):
            return None
        start, end = (np.array(messages.read_joints(topic, d, names)) for d in (first, second))
        joints = start + (end - start) * (stamp - before) / max(after - before, 1)
        return joints if np.isfinite(joints).all() else None

    def _image(self, camera: str, stamp: int) -> CameraImage | None:
        topics = color, depth, info = self._cameras[camera]
        nearest = {t: min(self._queues[t], key=lambda m: abs(m[0] - stamp)) for t in topics}
        if any(abs(at - stamp) > _MAX_SKEW for at, _ in nearest.values()):
            return None
        intrinsics = messages.read_camera_info(info, nearest[info][1])
        colors, depths = (messages.read_image(t, nearest[t][1]) for t in (color, depth))
        valid = (
            colors.shape == (intrinsics.height, intrinsics.width, 3)
            and depths.shape == colors.shape[:2]
            and len(intrinsics.distortion) in _DISTORTION_TERMS
            and np.isfinite([*intrinsics.matrix.flat, *intrinsics.distortion]).all()
            and 0 < intrinsics.fx < 8 * min(intrinsics.width, intrinsics.height)
            and intrinsics.fy > 0
        )
        return CameraImage(colors, depths, intrinsics, nearest[depth][0]) if valid else None
