"""What the clients of all protocols do alike: connecting, reconnecting and reporting errors."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint, digest
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.policies.remote import errors
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.errors import WireError, api_key
from instructmove_ros.policies.remote.identify import identify
from instructmove_ros.policies.remote.transport import Deadline, Transport
from instructmove_ros.robot.embodiment import Robot

_RETRY_PERIOD = 0.2
_FIRST_TRY = 2.0
"""Seconds. Most servers meet a foreign protocol with silence, so after this we ask what it is."""
_IDENTIFY_TIMEOUT = 2.0
_HUNG_UP = (
    "the server closed each connection before it answered: it speaks another protocol, "
    "or is down behind a tunnel; check the URL"
)


class RemoteClient(ABC):
    """A server's `PolicyClient`. Any error disconnects it, lest a late reply pass for the next."""

    transport: Callable[[Address], Transport]
    declares_cameras = True

    def __init__(self, address: Address, robot: Robot) -> None:
        api_key()
        self.cameras = tuple(robot.cameras)
        self.history: tuple[int, ...] = ()
        self.manifest, self.declares_manifest = Manifest(robot=robot.name), False
        self.metadata: dict[Any, Any] = {}
        """All that the server last said of itself, by which its replicas are compared."""
        self._address, self._robot = address, robot
        self._transport: Any = None
        self._closed = threading.Event()
        self._description: tuple[tuple[str, ...], tuple[int, ...], Manifest] | None = None

    @abstractmethod
    def _begin(self, deadline: Deadline) -> None:
        """On a new connection: learns what the server expects, and resets its policy."""

    @abstractmethod
    def _infer(self, observation: Observation, deadline: Deadline) -> Reply: ...

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(handshake=digest(self.metadata))

    def connect(self, timeout: float) -> None:
        self._description = None
        self.reset(timeout)

    def reset(self, timeout: float, seed: int = 0) -> None:
        self._closed.clear()
        with self._as_policy_error():
            self._connect_with_retries(Deadline(timeout))
            description = (self.cameras, self.history, self.manifest)
            if self._description not in (None, description):
                self.cameras, self.history, self.manifest = self._description
                raise WireError(
                    "the server came back with another manifest or other cameras; "
                    "serve the same policy, or start a new run"
                )
            self._description = description

    def infer(self, observation: Observation, timeout: float) -> Reply:
        with self._as_policy_error():
            if self._transport is None:
                raise WireError("the connection is closed; start the episode again")
            return self._infer(observation, Deadline(timeout))

    def close(self) -> None:
        self._closed.set()
        if transport := self._transport:
            transport.close()

    def _connect_with_retries(self, deadline: Deadline) -> None:
        unproven = self._description is None
        cause: WireError | None = None
        while True:
            try:
                self._open(Deadline(min(deadline.left / 2, _FIRST_TRY)) if unproven else deadline)
                return
            except errors.ServerDownError as error:
                # An attempt that the deadline cut short says less than the one before it.
                cause = cause if cause and deadline.left < _RETRY_PERIOD / 2 else error
            except WireError as error:
                self._disconnect()
                if unproven and not self._closed.is_set():
                    self._refuse_other_protocols(min(deadline.left / 2, _IDENTIFY_TIMEOUT))
                if not isinstance(error, errors.NoReplyError):
                    raise
                unproven = False
                slow = isinstance(error, errors.ReplyTimeoutError)
                cause = errors.ReplyTimeoutError(deadline.seconds) if slow else WireError(_HUNG_UP)
            if self._closed.wait(min(_RETRY_PERIOD, deadline.left / 2)) or deadline.left < 0.05:
                raise cause

    def _open(self, deadline: Deadline) -> None:
        self._disconnect()
        self._transport = type(self).transport(self._address)
        self._transport.open(deadline)
        if self._closed.is_set():
            raise errors.ClosedError
        self._begin(deadline)

    def _refuse_other_protocols(self, seconds: float) -> None:
        scheme = identify(self._address, seconds)
        if scheme not in (None, self._address.scheme):
            url = replace(self._address, scheme=scheme or "")
            raise WireError(f"wrong protocol: the server there speaks {scheme}; use {url}")

    def _disconnect(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()

    @contextmanager
    def _as_policy_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._disconnect()
            if not isinstance(error, WireError | InstructMoveError):
                raise
            cause = "the connection was closed" if self._closed.is_set() else error
            raise PolicyError(f"{self._address}: {cause}") from None


def refuse_layout(address: Address, layout: str) -> None:
    if layout:
        raise InstructMoveError(f"{address}: this protocol fixes its keys; leave the layout out")
