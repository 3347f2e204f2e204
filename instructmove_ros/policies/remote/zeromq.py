"""Requests and replies over ZeroMQ, which hides its connection unless it is monitored."""

import threading

import zmq
from zmq.utils.monitor import recv_monitor_message

from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.errors import (
    MAX_REPLY_BYTES,
    ClosedError,
    MalformedError,
    OversizedError,
    ReplyTimeoutError,
)
from instructmove_ros.policies.remote.transport import Deadline, open_socket

_POLL_MS = 50
_RETRY_WAIT_MS = 250


class ZmqTransport:
    """A `Transport` over ZeroMQ. Its socket is not thread-safe, so `close` waits for a call."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._sockets: list[zmq.Socket] = []
        self._closing = threading.Event()
        self._in_use = threading.Lock()

    def open(self, deadline: Deadline) -> None:
        # ZeroMQ never says why it cannot connect, and tries only one of a name's addresses.
        with open_socket(self._address, deadline) as stream:
            try:
                peer = Address("tcp", stream.getpeername()[0], self._address.port)
            except OSError:
                raise ClosedError from None
        with self._in_use:
            if self._closing.is_set():
                raise ClosedError
            socket: zmq.Socket = zmq.Context.instance().socket(zmq.REQ)
            socket.linger, socket.maxmsgsize, socket.ipv6 = 0, MAX_REPLY_BYTES, ":" in peer.host
            events = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
            self._sockets = [socket, socket.get_monitor_socket(events)]
            socket.connect(str(peer))

    def call(self, request: bytes, deadline: Deadline) -> bytes:
        with self._in_use:
            if not self._sockets:
                raise ClosedError
            socket, monitor = self._sockets
            # ZeroMQ would reconnect by itself, to a policy that has lost the episode.
            if monitor.poll(0):
                raise ClosedError
            try:
                socket.send(request, zmq.NOBLOCK)
            except zmq.Again:
                raise ClosedError from None
            self._await_reply(deadline)
            reply, *more = socket.recv_multipart()
            if more:
                raise MalformedError("the reply has several parts")
            return reply

    def close(self) -> None:
        self._closing.set()
        with self._in_use:
            if self._sockets:
                self._sockets[0].disable_monitor()
            while self._sockets:
                self._sockets.pop().close(linger=0)

    def _await_reply(self, deadline: Deadline) -> None:
        socket, monitor = self._sockets
        while not socket.poll(min(_POLL_MS, round(1000 * deadline.left))):
            if self._closing.is_set():
                raise ClosedError
            if monitor.poll(0) and not socket.poll(0):
                # libzmq retries at once if the peer hung up, and never if it did so itself.
                hung_up = recv_monitor_message(monitor)["event"] == zmq.EVENT_CONNECT_RETRIED
                raise ClosedError if hung_up or monitor.poll(_RETRY_WAIT_MS) else OversizedError
            if not deadline.left:
                raise ReplyTimeoutError(deadline.seconds)
