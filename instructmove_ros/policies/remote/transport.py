"""Requests and replies over TCP and WebSocket, each under one deadline. No proxy is used."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Protocol

from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.frames import CloseCode
from websockets.sync.client import connect

from instructmove_ros.policies.remote.address import KEY_VARIABLE, Address
from instructmove_ros.policies.remote.codec import refuse_pickle
from instructmove_ros.policies.remote.errors import (
    MAX_REPLY_BYTES,
    ClosedError,
    MalformedError,
    OversizedError,
    ReplyTimeoutError,
    ServerDownError,
    ServerError,
    WireError,
    api_key,
)

SILENT = logging.Logger(__name__, logging.CRITICAL)
"""A logger for websockets, which would log tracebacks for errors that we report, and keys."""
_CLOSE_TIMEOUT = 0.1  # Seconds for the closing handshake.


class Deadline:
    """A time limit that runs from its creation. `left` is the seconds that remain."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)


class Transport(Protocol):
    """A connection that sends a request's bytes and returns the reply's."""

    def open(self, deadline: Deadline) -> None: ...

    def call(self, request: bytes, deadline: Deadline) -> bytes: ...

    def close(self) -> None:
        """Closes it from any thread, which ends a call in progress."""


def open_socket(address: Address, deadline: Deadline) -> socket.socket:
    """A connected, blocking socket. A thread makes it, as looking up a name has no timeout."""
    future: Future[socket.socket] = Future()

    def attempt() -> None:
        try:
            target = (address.host, address.port)
            future.set_result(socket.create_connection(target, max(deadline.left, 0.01)))
        except OSError as error:
            future.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        stream = future.result(deadline.left)
    except OSError as error:
        future.add_done_callback(lambda late: None if late.exception() else late.result().close())
        raise ServerDownError((error.strerror or "the host does not answer").lower()) from None
    stream.settimeout(None)
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return stream


class _Stream:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._socket: Any = None

    def open(self, deadline: Deadline) -> None:
        self._socket = open_socket(self._address, deadline)

    def _cut(self) -> None:
        """Wakes every thread that waits on the socket, which closing it would not."""
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _until(self, deadline: Deadline) -> Iterator[None]:
        """Cuts the socket at the deadline. Its own timeout would start again with every byte."""
        timer = threading.Timer(deadline.left, self._cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        except (OSError, ClosedError):
            if deadline.left:
                raise ClosedError from None
            raise ReplyTimeoutError(deadline.seconds) from None
        finally:
            timer.cancel()


class TcpTransport(_Stream):
    """A `Transport` over TCP, in which each message follows its length in four bytes."""

    def call(self, request: bytes, deadline: Deadline) -> bytes:
        with self._until(deadline):
            self._socket.sendall(len(request).to_bytes(4) + request)
            prefix = self._read(4)
            refuse_pickle(prefix)
            if int.from_bytes(prefix) > MAX_REPLY_BYTES:
                raise OversizedError
            return self._read(int.from_bytes(prefix))

    def close(self) -> None:
        self._cut()
        if self._socket:
            self._socket.close()

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (part := self._socket.recv(min(size - len(data), 2**20))):
                raise ClosedError
            data += part
        return bytes(data)


class WebSocketTransport(_Stream):
    """A `Transport` over a WebSocket. It sends no pings, which a busy server cannot answer."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._cleanup = ExitStack()

    def open(self, deadline: Deadline) -> None:
        super().open(deadline)
        key = api_key()
        with self._until(deadline), _as_wire_error():
            connection = connect(
                f"ws://{self._address.authority}",
                sock=self._socket,
                proxy=None,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                compression=None,
                open_timeout=deadline.left,
                ping_interval=None,
                close_timeout=_CLOSE_TIMEOUT,
                max_size=MAX_REPLY_BYTES,
                max_queue=2,
                logger=SILENT,
            )
            self._connection = self._cleanup.enter_context(connection)

    def receive(self, deadline: Deadline) -> bytes:
        with self._until(deadline), _as_wire_error():
            return _binary(self._connection.recv(deadline.left))

    def call(self, request: bytes, deadline: Deadline) -> bytes:
        with self._until(deadline), _as_wire_error():
            # Replies carry no id, so a spare one would be taken for the answer to this request.
            with suppress(TimeoutError):
                _binary(self._connection.recv(0))
                raise MalformedError("the server sent a reply that nothing asked for")
            with suppress(ConnectionClosed):  # The server's last message may say why.
                self._connection.send(request)
            return _binary(self._connection.recv(deadline.left))

    def close(self) -> None:
        """Closes with a handshake, without which RoboOrchardSim's server logs a failure."""
        with suppress(ClosedError, ReplyTimeoutError), self._until(Deadline(_CLOSE_TIMEOUT)):
            self._cleanup.close()
        self._cut()


def _binary(message: str | bytes) -> bytes:
    if isinstance(message, str):
        raise ServerError(message)
    return message


@contextmanager
def _as_wire_error() -> Iterator[None]:
    try:
        yield
    except ConnectionClosed as error:
        if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG and error.rcvd_then_sent:
            raise WireError("the request is too big for the server; send smaller images") from None
        if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
            raise OversizedError from None
        raise ClosedError from None
    except InvalidStatus as error:
        status = error.response.status_code
        if status in (502, 503, 504):
            raise ServerDownError(f"HTTP {status}") from None
        if status in (401, 403):
            raise WireError(f"access is denied (HTTP {status}); check {KEY_VARIABLE}") from None
        raise WireError(f"wrong protocol: a web server answers HTTP {status} there") from None
    except InvalidHandshake:
        raise ClosedError from None
