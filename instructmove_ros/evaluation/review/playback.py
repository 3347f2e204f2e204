"""A recording's images, a second at a time. They go to the page as stored, undecoded."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader, open_mcap
from instructmove_ros.data.recording.rosbag import recorded_name
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import BOX_CORNERS, Array, Pose, to_local, to_parent
from instructmove_ros.interface import Topic
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import NANOSECONDS

FRAME_RATE = 15

_ROUNDING = NANOSECONDS // 1000  # A simulation's thirtieth step falls just short of the second.
_MAX_AGE = NANOSECONDS // 10  # Of the poses that are drawn on an image.
_NEAR, _WIDEST = 0.01, 2.0  # Metres, and a tangent. Outside them, a lens's model does not hold.

_Log = list[tuple[int, bytes]]


@dataclass(frozen=True)
class Frame:
    """One image, and by object id the eight corners of its box in pixels."""

    camera: str
    time: float
    jpeg: bytes
    boxes: dict[str, list[list[float]]]


class Playback:
    """An open recording. Reading the index of a long one takes as long as a second of images."""

    def __init__(self, path: Path, duration: float) -> None:
        """A result that a crash left has no `duration`. The recording's own is then used."""
        self.episode = episode = EpisodeReader(path)
        self._stack = ExitStack()
        self._reader = self._stack.enter_context(open_mcap(path))
        if not duration:
            end = episode.time_of(interface.VERDICT) or episode.start
            duration = (end - episode.start) / NANOSECONDS
        self.duration = max(duration, 0)
        self._intrinsics: dict[str, Intrinsics] = {}
        self._sizes = {item.id: item.size for item in episode.spec.objects}

    def close(self) -> None:
        self._stack.close()

    def second(self, number: int, *, boxes: bool) -> list[Frame]:
        """The frames of every camera, from this whole second of the episode until the next."""
        start, cameras = self.episode.start, self.episode.robot.cameras
        first = start + number * NANOSECONDS - _ROUNDING
        last = min(first + NANOSECONDS - 1, start + round(self.duration * NANOSECONDS) + _ROUNDING)
        kinds = interface.camera_info, interface.camera_pose
        extra = [interface.OBJECTS, *(kind(name) for kind in kinds for name in cameras)]
        topics = [*map(interface.compressed_color, cameras), *(extra if boxes else ())]
        delay = round(max(0, *(each.delay for each in cameras.values())) * NANOSECONDS)
        before, after = (_MAX_AGE + delay, _MAX_AGE) if boxes else (0, 0)
        logs = self._read(topics, first - before, last + after)
        tracked: dict[bytes, dict[str, Pose]] = {}
        frames = []
        for camera in cameras:
            topic = interface.compressed_color(camera)
            for stamp, data in _thinned(logs[topic], first, last):
                jpeg = messages.decode(topic, data).data.tobytes()
                drawn = self._boxes(camera, stamp, logs, tracked)
                frames.append(Frame(camera, (stamp - start) / NANOSECONDS, jpeg, drawn))
        return frames

    def _read(self, topics: Sequence[Topic], first: int, last: int) -> dict[Topic, _Log]:
        by_name, logs = {recorded_name(topic): topic for topic in topics}, defaultdict(list)
        try:
            found = self._reader.iter_messages(list(by_name), starting_at=first, ending_at=last)
            for _, channel, message in found:
                logs[by_name[channel.topic]].append((message.log_time, message.data))
        except Exception as error:  # Damage surfaces in the parser, in zstd or in a checksum.
            raise InstructMoveError(f"{self.episode.path} is damaged here") from error
        return logs

    def _boxes(
        self,
        camera: str,
        stamp: int,
        logs: dict[Topic, _Log],
        tracked: dict[bytes, dict[str, Pose]],
    ) -> dict[str, list[list[float]]]:
        info, pose = interface.camera_info(camera), interface.camera_pose(camera)
        if camera not in self._intrinsics and logs[info]:
            self._intrinsics[camera] = messages.read_camera_info(info, logs[info][0][1])
        shown = stamp - round(self.episode.robot.cameras[camera].delay * NANOSECONDS)
        objects, at = _nearest(logs[interface.OBJECTS], shown), _nearest(logs[pose], shown)
        if not (objects and at and camera in self._intrinsics):
            return {}
        if objects not in tracked:
            tracked[objects] = messages.read_objects(objects)[0]
        frame = messages.read_pose(messages.decode(pose, at).pose).matrix
        corners = {
            name: to_local(frame, to_parent(each.matrix, BOX_CORNERS * self._sizes[name]))
            for name, each in tracked[objects].items()
            if name in self._sizes
        }
        lens = self._intrinsics[camera]
        return {name: _pixels(each, lens) for name, each in corners.items() if _in_view(each)}


def _thinned(log: _Log, first: int, last: int) -> _Log:
    """The first message in each period of the frame rate."""
    periods: dict[int, tuple[int, bytes]] = {}
    for stamp, data in log:
        if first <= stamp <= last:
            period = math.floor((stamp - first) / NANOSECONDS * FRAME_RATE)
            periods.setdefault(period, (stamp, data))
    return list(periods.values())


def _nearest(log: _Log, stamp: int) -> bytes | None:
    taken, data = min(log, key=lambda each: abs(each[0] - stamp), default=(0, None))
    return data if abs(taken - stamp) <= _MAX_AGE else None


def _in_view(points: Array) -> bool:
    depth = points[:, 2:]
    return bool((depth > _NEAR).all() and (np.abs(points[:, :2]) < _WIDEST * depth).all())


def _pixels(points: Array, lens: Intrinsics) -> list[list[float]]:
    zero, distortion = np.zeros(3), np.array(lens.distortion, float)
    pixels = cv2.projectPoints(points, zero, zero, lens.matrix, distortion)[0][:, 0] + 0.5
    return np.nan_to_num(pixels).round(1).tolist()
