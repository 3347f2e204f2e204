"""Tells which protocol a server speaks, once it has failed to speak the one that its URL names."""

import base64
import os
import socket

from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.errors import ServerDownError
from instructmove_ros.policies.remote.transport import Deadline, open_socket


def identify(address: Address, seconds: float) -> str | None:
    """The server's URL scheme, or None if it gives no clear sign in this time."""
    deadline = Deadline(seconds)
    try:
        with open_socket(address, deadline) as stream:
            # ZeroMQ speaks first, and begins with this byte.
            if _receive(stream, deadline.left / 8).startswith(b"\xff"):
                return "groot"
            stream.sendall(_upgrade(address))
            answer = _receive(stream, deadline.left / 2)
            if answer.startswith(b"HTTP/1.1 101"):
                greeting = answer.partition(b"\r\n\r\n")[2] or _receive(stream, deadline.left)
                return "openpi" if greeting else "roboorchard"
    except (OSError, ServerDownError):
        pass
    return None


def _upgrade(address: Address) -> bytes:
    nonce = base64.b64encode(os.urandom(16)).decode()
    return (
        f"GET / HTTP/1.1\r\nHost: {address.authority}\r\n"
        "Upgrade: websocket\r\nConnection: Upgrade\r\n"
        f"Sec-WebSocket-Key: {nonce}\r\nSec-WebSocket-Version: 13\r\n\r\n"
    ).encode()


def _receive(stream: socket.socket, seconds: float) -> bytes:
    """The next bytes, or none after this long a silence."""
    stream.settimeout(max(seconds, 0.001))
    try:
        if data := stream.recv(4096):
            return data
    except TimeoutError:
        return b""
    raise ConnectionResetError
