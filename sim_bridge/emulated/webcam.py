"""A webcam in software: a named pipe of JPEG images, which our driver reads through FFmpeg."""

import fcntl
import os
import select
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from instructmove_ros import clock
from instructmove_ros.errors import choose
from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import Intrinsics
from sim_bridge.emulated.sensor import STILL, ColorSensor, Motion

FAULTS = ("stall", "flow", "unplug", "plug", "freeze", "corrupt", "dim", "clock_ahead")
"""`corrupt` spoils every second image, and `dim` halves the rate, as a long exposure does."""

_TIME_BASE = Fraction(1, 1_000_000)  # As the kernel stamps its buffers, on the monotonic clock.
_PIPE_BYTES = 1 << 20
_AHEAD = 60_000_000_000  # Nanoseconds.


class _Connection:
    """The pipe, from when a reader opens it until it leaves."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        """Raises `OSError` while there is no reader."""
        self._pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        with suppress(OSError):  # A smaller pipe only drops more.
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._unsent = bytearray()
        options = {"flush_packets": "1", "write_index": "0"}
        self._container: Any = av.open(self, "w", format="nut", options=options)
        self._stream = self._container.add_stream("mjpeg")
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt, self._stream.time_base = "yuvj420p", _TIME_BASE

    @property
    def has_reader(self) -> bool:
        poll = select.poll()
        poll.register(self._pipe, select.POLLERR)
        return not poll.poll(0)

    def write(self, data: bytes) -> None:
        self._unsent += data

    def send(self, jpeg: bytes, stamp: int) -> None:
        """Drops the image if the reader has fallen behind, as the kernel does."""
        self._flush()
        if not self._unsent:
            packet = av.Packet(jpeg)
            packet.stream, packet.time_base, packet.is_keyframe = self._stream, _TIME_BASE, True
            packet.pts = packet.dts = (stamp - clock.OFFSET) // 1000
            self._container.mux(packet)
            self._flush()

    def close(self) -> None:
        self._container.close()
        os.close(self._pipe)

    def _flush(self) -> None:
        with suppress(BlockingIOError, BrokenPipeError):
            del self._unsent[: os.write(self._pipe, self._unsent)]


class SoftwareWebcam:
    """A webcam whose device is `path`. Its caller keeps to one thread at a time."""

    def __init__(
        self, path: Path, intrinsics: Intrinsics, seed: int = 0, *, ideal: bool = False
    ) -> None:
        self.path = path
        self._size = intrinsics.width, intrinsics.height
        self._sensor = ColorSensor(intrinsics, np.random.default_rng(seed), ideal=ideal)
        self._connection: _Connection | None = None
        self._fault, self._frames, self._jpeg = "flow", 0, b""
        self.inject("plug")

    def push(self, color: Array, stamp: int, motion: Motion = STILL) -> None:
        """Expose a clean image, taken at `stamp` in nanoseconds on `clock`."""
        if self._connection and not self._connection.has_reader:
            self._disconnect()
        self._frames += 1
        if self._fault == "stall" or (self._fault == "dim" and self._frames % 2):
            return
        try:
            self._connection = self._connection or _Connection(self.path, self._size)
        except OSError:
            return
        if self._sensor.drops_frame():
            return
        if self._fault != "freeze" or not self._jpeg:
            seen = self._sensor.color(color, motion)
            self._jpeg = cv2.imencode(".jpg", cv2.cvtColor(seen, cv2.COLOR_RGB2BGR))[1].tobytes()
        jpeg = self._jpeg[:100] if self._fault == "corrupt" and self._frames % 2 else self._jpeg
        self._connection.send(jpeg, stamp + _AHEAD * (self._fault == "clock_ahead"))

    def inject(self, fault: str) -> None:
        """Cause one of `FAULTS`."""
        fault = choose("webcam fault", fault, FAULTS)
        if fault in ("plug", "unplug"):
            self.path.unlink(missing_ok=True)
            self._disconnect()
        elif self._fault == "clock_ahead":
            self._disconnect()  # The pipe's format lets no stamp go back.
        if fault == "plug":
            os.mkfifo(self.path, 0o600)
        self._fault = "flow" if fault in ("plug", "unplug") else fault

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
