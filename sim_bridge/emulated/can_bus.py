"""A CAN bus made of a Unix socket: the emulator's end, and the python-can backend for the host's.

Like SocketCAN with local loopback off, hosts receive the arms' frames, but no host's.
"""

import select
import socket
import struct
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import can

from instructmove_ros import clock

Frame = tuple[int, bytes]

_FRAME = struct.Struct("<dHB8s")  # Time, id, length, data. A packet holds any number of them.
_MAX_PACKET = 65536


def _address(name: str) -> str:
    """The bus's socket address, in the abstract namespace, which leaves no file behind."""
    return f"\0instructmove-can-{name}"


class EmulatedBus(can.BusABC):
    """The python-can interface `instructmove_emulated`."""

    def __init__(self, channel: str, **options: Any) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._received: deque[tuple[float, int, int, bytes]] = deque()
        self._disconnected = False
        try:
            self._socket.connect(_address(channel))
        except OSError as error:
            self._socket.close()
            raise can.CanInitializationError(f"no emulated bus {channel}") from error
        super().__init__(channel)

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        packet = _FRAME.pack(time.monotonic(), msg.arbitration_id, len(msg.data), bytes(msg.data))
        try:
            self._socket.send(packet)
        except OSError as error:
            raise can.CanOperationError("the bus is off") from error

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        sockets = [] if self._disconnected else [self._socket]
        if not self._received and select.select(sockets, [], [], timeout)[0]:
            packet = b""
            with suppress(OSError):
                packet = self._socket.recv(_MAX_PACKET)
            self._disconnected = not packet
            self._received.extend(_FRAME.iter_unpack(packet))
        if not self._received:
            return None, False
        stamp, frame_id, length, data = self._received.popleft()
        return can.Message(stamp, frame_id, is_extended_id=False, data=data[:length]), True

    def shutdown(self) -> None:
        super().shutdown()
        self._socket.close()


class DeviceBus:
    """The emulator's end of a bus, to which any number of hosts connect."""

    def __init__(self, name: str) -> None:
        self._server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._server.bind(_address(name))
        self._server.listen()
        self._hosts: list[socket.socket] = []
        self.off = False
        """Bus-off: sends fail, nothing is received, and hosts must then open the bus again."""
        self.sends = True
        """Whether the hosts' frames go out. An adapter can lose them, and go on receiving."""
        self.tap: Callable[[float, int, bytes], None] = lambda *_: None
        """Gets each frame from a host, after the monotonic time at which it was sent."""

    def receive(self) -> list[Frame]:
        with suppress(BlockingIOError):
            while True:
                host, _ = self._server.accept()
                host.setblocking(False)
                self._hosts.append(host)
        frames: list[Frame] = []
        for host in list(self._hosts):
            with suppress(BlockingIOError):
                with suppress(ConnectionError):
                    while not self.off and (packet := host.recv(_MAX_PACKET)):
                        for sent, frame_id, length, data in _FRAME.iter_unpack(packet):
                            self.tap(sent, frame_id, data[:length])
                            frames.append((frame_id, data[:length]))
                self._hosts.remove(host)
                host.close()
        return frames if self.sends else []

    def send(self, frames: Iterable[Frame], stamp: float) -> None:
        """Sends frames as at `stamp`, in seconds on `clock`. The kernel's are on the wall clock."""
        stamp += clock.wall_step() / 1e9
        packet = b"".join(_FRAME.pack(stamp, i, len(data), data) for i, data in frames)
        for host in self._hosts if packet and not self.off else ():
            with suppress(OSError):  # The SDK never reads the socket that it sends on.
                host.send(packet)

    def close(self) -> None:
        for each in (self._server, *self._hosts):
            each.close()
