"""A user's policy class behind openpi's protocol, with the `aloha` layout."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hmac import compare_digest
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.protocol import State

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.learning.images import letterbox
from instructmove_ros.learning.manifest import CAMERA_KEYS, METADATA_KEY, Manifest
from instructmove_ros.policies.caller import Caller
from instructmove_ros.policies.link import Observation
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.faults import WireError, api_key, quoted
from instructmove_ros.policies.remote.openpi import CAMERAS_KEY, DEPTH_FIELDS, DEPTH_KEY
from instructmove_ros.policies.remote.transport import SILENT
from instructmove_ros.policies.user import ClassLink
from instructmove_ros.robot.embodiment import Robot

MAX_REQUEST_BYTES = 64 * 2**20
"""Three cameras of 2048x2048, with depth, take 60 MiB."""
_CLASS_KEY = "instructmove_class"  # So that another class is not taken for a replica.
_NO_LIMIT = float("inf")


class PolicyServer:
    """Clients connected at once get an instance each; one that has left passes its own on.

    The class runs in a single thread, so its calls never overlap and health checks never wait.
    """

    def __init__(
        self,
        name: str,
        robot: Robot,
        manifest: Manifest | None = None,
        *,
        clients: int = 16,
        depth: bool = True,
        say: Callable[[str], None] = print,
    ) -> None:
        self._name, self._robot, self._clients, self._say = name, robot, clients, say
        self._key = api_key()
        self._caller = Caller(name)
        first = self._caller.submit(self._load, _NO_LIMIT).result()
        self._users: dict[ClassLink, ServerConnection | None] = {first: None}
        self._cameras, self._manifest = first.cameras, manifest or first.manifest
        if self._manifest.robot != robot.name:
            raise InstructMoveError(
                f"the manifest is for {self._manifest.robot}, not {robot.name}; set --robot"
            )
        self._handshake = {
            _CLASS_KEY: name,
            METADATA_KEY: self._manifest.model_dump_json(),
            CAMERAS_KEY: self._cameras,
            DEPTH_KEY: depth,
        }

    async def run(self, host: str, port: int) -> None:
        """Until Ctrl-C or SIGTERM."""
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        try:
            server = await serve(
                self._converse,
                host,
                port,
                process_request=self._screen,
                origins=[None],  # Only web pages send one, and any page may reach loopback.
                compression=None,
                ping_interval=None,
                open_timeout=2,
                close_timeout=0.5,
                max_size=MAX_REQUEST_BYTES,
                max_queue=2,
                logger=SILENT,
            )
        except (OSError, UnicodeError) as error:
            raise InstructMoveError(
                f"cannot listen on {host}, port {port} ({error}); choose another --host or --port"
            ) from None
        async with server:
            for listener in server.sockets:
                self._say(
                    f"Serving {self._name} at {Address('openpi', *listener.getsockname()[:2])}"
                )
            await stopped.wait()

    def _screen(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        offered = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._key and not compare_digest(offered, f"Api-Key {self._key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "A key is needed\n")
        return None

    async def _converse(self, connection: ServerConnection) -> None:
        left = asyncio.ensure_future(connection.wait_closed())
        earlier: dict[str, float] = {}
        with suppress(ConnectionClosed):
            await connection.send(codec.pack(self._handshake, codec.openpi_array))
            async for message in connection:
                began = time.monotonic()
                job = self._caller.submit(partial(self._answer, connection, message), _NO_LIMIT)
                answer = asyncio.wrap_future(job)
                await asyncio.wait((answer, left), return_when=asyncio.FIRST_COMPLETED)
                if answer.cancel():
                    return
                if isinstance(reply := answer.result(), str):
                    self._say(f"Error: {reply}")
                    await connection.send(reply)
                    await connection.close(CloseCode.INTERNAL_ERROR)
                    return
                reply["server_timing"] |= earlier
                await connection.send(codec.pack(reply, codec.openpi_array))
                earlier = {"prev_total_ms": 1000 * (time.monotonic() - began)}

    def _answer(self, connection: ServerConnection, message: str | bytes) -> dict[str, Any] | str:
        """The reply, or the text of an error."""
        try:
            if isinstance(message, str):
                raise WireError("a request is a binary frame of msgpack, not text")
            observation = self._observation(codec.unpack(message))
            link = self._link_for(connection)
            began = time.monotonic()
            actions = np.atleast_2d(link.infer(observation, _NO_LIMIT).actions)
        except (WireError, InstructMoveError) as error:
            return quoted(error)
        return {
            "actions": actions,
            "server_timing": {"infer_ms": 1000 * (time.monotonic() - began)},
        }

    def _link_for(self, connection: ServerConnection) -> ClassLink:
        """Taken at the first request, so that a client which only looks loads no weights."""
        for link, user in self._users.items():
            if user is connection:
                return link
        free = [link for link, user in self._users.items() if not user or user.state != State.OPEN]
        if not free and len(self._users) >= self._clients:
            raise WireError(f"{self._clients} clients are connected already; raise --clients")
        link = free[0] if free else self._load()
        self._users[link] = connection
        link.reset(_NO_LIMIT)
        return link

    def _load(self) -> ClassLink:
        link = ClassLink(self._name, self._robot)
        link.connect(_NO_LIMIT)
        return link

    def _observation(self, request: Any) -> Observation:
        state = codec.numbers(codec.field(request, "state"), "'state'")
        if state.shape != self._robot.home.shape or not np.isfinite(state).all():
            raise WireError(f"'state' must be {len(self._robot.home)} finite numbers")
        if not isinstance(prompt := codec.field(request, "prompt"), str):
            raise WireError("'prompt' must be a string, which may be empty")
        images = {camera: self._picture(request, CAMERA_KEYS[camera]) for camera in self._cameras}
        extras = {name: self._by_camera(request.get(name)) for name in DEPTH_FIELDS}
        return Observation(images=images, state=state, instruction=prompt, **extras)

    def _picture(self, request: Any, key: str) -> Array:
        picture = codec.field(request, "images", key)
        is_bytes = isinstance(picture, np.ndarray) and picture.dtype == np.uint8 and picture.size
        if not is_bytes or picture.ndim != 3 or len(picture) != 3:
            raise WireError(f"{key!r} must be a uint8 array of 3 x height x width")
        return letterbox(picture.transpose(1, 2, 0).copy(), self._manifest.image_size)

    def _by_camera(self, arrays: object) -> dict[str, Array]:
        return {
            camera: array.copy()
            for camera in self._cameras
            if isinstance(arrays, dict)
            and isinstance(array := arrays.get(CAMERA_KEYS[camera]), np.ndarray)
        }
