"""A proxy through which a run calls a policy object that was given to Python's `evaluate`.

The object stays where it is, and only the caller's thread calls it, so a debugger, Ctrl-C and a
framework's per-thread settings all work. The run goes on in another thread and in any workers,
and sends its observations over a private socket.
"""

import os
import re
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.errors import PolicyError
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.robot.embodiment import Robot

_PREFIX = "object:"
_ADDRESS = "_INSTRUCTMOVE_OBJECT_SERVER"  # An environment variable, so that workers have it too.
_POLL = 0.05  # Seconds.
_MAX_FOLDER = 60  # Bytes. A socket's whole path may have 107.


def object_policy_name(policy: object) -> str:
    """What a run stores as an object's `policy`."""
    return _PREFIX + re.sub(r"\W|^\d", "_", type(policy).__name__, flags=re.ASCII)


def is_object_policy(policy: str) -> bool:
    return policy.startswith(_PREFIX) and _ADDRESS in os.environ


class ProxyClient(LocalClient):
    """The run's client. It passes each call on to the `ObjectServer`."""

    def connect(self, timeout: float) -> None:
        described, self._takes_batches = _call("connect", self._robot)
        vars(self).update(described)

    @property
    def takes_batches(self) -> bool:
        return self._takes_batches

    def reset(self, timeout: float, seed: int = 0) -> None:
        _call("reset", timeout, seed)

    def infer(self, observation: Observation, timeout: float) -> Reply:
        return _call("infer", observation, timeout)

    def infer_batch(self, observations: list[Observation]) -> list[Reply]:
        return _call("infer_batch", observations)


class _ObjectClient(LocalClient):
    """The server's client, which calls the object as it would a class's instance."""

    def __init__(self, policy: object, fingerprint: Fingerprint, robot: Robot) -> None:
        super().__init__(object_policy_name(policy), robot)
        self._loaded = policy, fingerprint

    def _load(self) -> tuple[Any, Fingerprint]:
        return self._loaded


class ObjectServer:
    """Answers a run's calls to an object. If `shared`, several trials ask it in turn."""

    def __init__(self, policy: object, fingerprint: Fingerprint, *, shared: bool) -> None:
        self._policy, self._fingerprint, self._shared = policy, fingerprint, shared
        self.errors: dict[str, PolicyError] = {}
        """By their text, since the run's copies have lost the policy's own traceback."""

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Calls that are waiting at the exit, and any later ones, are cancelled."""
        parent = gettempdir() if len(os.fsencode(gettempdir())) < _MAX_FOLDER else "/tmp"
        with TemporaryDirectory(dir=parent) as folder, socket.socket(socket.AF_UNIX) as server:
            self._server, os.environ[_ADDRESS] = server, str(Path(folder, "policy"))
            server.bind(os.environ[_ADDRESS])
            server.listen()
            server.settimeout(_POLL)
            yield

    def answer_one(self, guard: Callable[[], Any]) -> None:
        """Answers a call inside `guard()`, if one comes soon."""
        try:
            pipe = _pipe(self._server.accept()[0])
        except TimeoutError:
            return
        with pipe, suppress(EOFError, ConnectionError):  # Its worker has been stopped.
            method, *arguments = pipe.recv()
            try:
                with guard():
                    answer: object = self._answer(method, *arguments), None
            except PolicyError as error:
                self.errors[str(error)] = error
                answer = None, error
            pipe.send(answer)

    def _answer(self, method: str, *arguments: Any) -> Any:
        if method == "connect":
            self._client = _ObjectClient(self._policy, self._fingerprint, *arguments)
            self._client.connect(0)
            public = {key: each for key, each in vars(self._client).items() if key[0] != "_"}
            return public, self._client.takes_batches
        if method == "infer" and self._shared:  # Its `act` may keep a trial's state.
            return self._client.infer_batch([arguments[0]])[0]
        return getattr(self._client, method)(*arguments)


def _call(*request: Any) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as client:
            client.setblocking(True)
            client.connect(os.environ[_ADDRESS])
            with _pipe(client) as pipe:
                pipe.send(request)
                answer, error = pipe.recv()
    except (EOFError, OSError, KeyError):
        raise CancelledError from None  # The caller has stopped answering, as on Ctrl-C.
    if error:
        raise error
    return answer


def _pipe(connected: socket.socket) -> Connection:
    connected.setblocking(True)
    return Connection(connected.detach())
