"""Videos with one frame for each row.

Colour is H.264, which every trainer's decoder reads, unlike AV1. Depth is lossless 12-bit HEVC.
"""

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
_ONE_THREAD = "pools=none:frame-threads=1:rc-lookahead=0"
_DEPTH_FRAMES = "keyint=2:bframes=0:open-gop=0:scenecut=0"
_EXACT = "lossless=1:ctu=16"  # Small blocks take 40% less time, and no more space.
_DEPTH_OPTIONS = {
    "preset": "ultrafast",
    "x265-params": f"{_EXACT}:{_DEPTH_FRAMES}:{_ONE_THREAD}:info=0:log-level=none",
}

MAX_DEPTH = 4095
"""The most millimetres that a depth video holds."""
DEPTH_FORMAT = "gray12le"


class VideoEncoder:
    """Encodes RGB images (H, W, 3), or else `depth` (H, W) up to `MAX_DEPTH`, into one MP4 file."""

    def __init__(self, path: Path, size: Size, rate: int, *, depth: bool = False) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        if depth:
            self._stream = self._container.add_stream("hevc", rate=rate, options=_DEPTH_OPTIONS)
            self._stream.pix_fmt = self._format = DEPTH_FORMAT
        else:
            self._stream = self._container.add_stream("h264", rate=rate, options=_OPTIONS)
            self._format = "rgb24"
        self._stream.width, self._stream.height = size

    def add(self, image: Array) -> None:
        frame = av.VideoFrame.from_ndarray(image, format=self._format)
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
