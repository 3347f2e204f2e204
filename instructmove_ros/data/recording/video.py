"""A small H.264 video of an episode's cameras side by side, for the report."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from math import ceil
from pathlib import Path

import av
import cv2
import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.streams import Message
from instructmove_ros.geometry import Array

_MAX_RATE = 15  # Frames a second.
_MAX_HEIGHT = 360
# Without `cpu-independent`, x264's AVX-512 code for the macroblock tree reads memory that it has
# not set, so the bytes would depend on what the process did before.
_X264 = "cpu-independent=1:bframes=0:weightp=0"
_LIGHT_SEARCH = "me=dia:subme=1:partitions=none:8x8dct=0:scenecut=0:aq-mode=0"
_OPTIONS = {
    "preset": "veryfast",
    "crf": "25",
    "threads": "1",
    "x264-params": f"{_X264}:{_LIGHT_SEARCH}",
}


class VideoWriter:
    """An episode's video, and its first frame beside it as a JPEG. Close it, finished or not."""

    def __init__(self, path: Path, camera_rate: int) -> None:
        self._path, self._added = path, 0
        self._stride = ceil(camera_rate / _MAX_RATE)  # One image in this many is shown.
        # FFmpeg would read a relative `a:b/` as a protocol.
        self._partial = path.absolute().with_suffix(".partial")
        options = {"movflags": "faststart"}
        self._container = av.open(str(self._partial), "w", format="mp4", options=options)
        rate = Fraction(camera_rate, self._stride)
        self._stream = self._container.add_stream("h264", rate=rate, options=_OPTIONS)

    def add(self, jpegs: Iterable[Message]) -> None:
        """Takes each camera's next image, as the recording stores it."""
        if self._added % self._stride == 0:
            frame = np.hstack([_tile(messages.read_image(*jpeg)) for jpeg in jpegs])
            if self._added == 0:
                self._stream.height, self._stream.width = frame.shape[:2]
                poster = cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))[1]
                self._path.with_suffix(".jpg").write_bytes(poster.tobytes())
            planes = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420)  # Sooner done than by FFmpeg.
            packets = self._stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p"))
            self._container.mux(packets)
        self._added += 1

    def finish(self) -> None:
        self._container.mux(self._stream.encode())
        self.close()
        self._partial.replace(self._path)

    def close(self) -> None:
        self._container.close()


def write_video(episode: EpisodeReader, path: Path) -> None:
    """Writes a recording's video, or nothing if it has no images."""
    if next(_views(episode), None) is None:
        return
    path.parent.mkdir(exist_ok=True)
    with closing(VideoWriter(path, episode.config.cameras.rate)) as video:
        for jpegs in _views(episode):
            video.add(jpegs)
        video.finish()


def _views(episode: EpisodeReader) -> Iterator[list[Message]]:
    """The latest JPEG of every camera, each time that all of them have a new one."""
    topics = [interface.compressed_color(name) for name in episode.robot.cameras]
    fresh = {}
    for topic, data in episode.messages(topics):
        fresh[topic] = data
        if len(fresh) == len(topics):
            yield [(topic, fresh.pop(topic)) for topic in topics]


def _tile(image: Array) -> Array:
    height, width, _ = image.shape
    scale = min(1, _MAX_HEIGHT / height)
    even = [2 * round(side * scale / 2) for side in (width, height)]
    return cv2.resize(image, even, interpolation=cv2.INTER_AREA)
