"""H.264 files with one frame for each row. Unlike AV1, every trainer's decoder reads it."""

from fractions import Fraction
from pathlib import Path

import av

from instructmove_ros.data.export.source import Size
from instructmove_ros.geometry import Array

# Training reads frames at random, so every second one is a keyframe, as in LeRobot's own files.
# Slower presets then gain little: on our images `superfast` saves 13% for 70% more time.
# `stitchable` gives every file the same headers, so that files join without being encoded again.
_OPTIONS = {
    "preset": "ultrafast",
    "crf": "22",
    "g": "2",
    "bf": "0",
    "threads": "1",
    "x264-params": "stitchable=1",
}


class VideoEncoder:
    """Encodes RGB images (H, W, 3) into one MP4 file."""

    def __init__(self, path: Path, size: Size, rate: int) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        self._stream = self._container.add_stream("h264", rate=rate, options=_OPTIONS)
        self._stream.width, self._stream.height = size

    def add(self, image: Array) -> None:
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())

    def close(self) -> None:
        self._container.close()


class VideoJoiner:
    """Joins files that `VideoEncoder` made end to end, without encoding them again."""

    def __init__(self, path: Path, rate: int) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        self._period, self._frames = Fraction(1, rate), 0
        self.bytes = 0

    def add(self, path: Path) -> None:
        with av.open(str(path.absolute())) as video:
            if not self._frames:
                self._container.add_stream_from_template(video.streams.video[0], opaque=True)
            for packet in video.demux():
                if packet.size:
                    packet.stream = self._container.streams[0]
                    packet.time_base, packet.duration = self._period, 1
                    packet.pts = packet.dts = self._frames
                    self.bytes += packet.size
                    self._container.mux(packet)
                    self._frames += 1

    def close(self) -> None:
        self._container.close()
