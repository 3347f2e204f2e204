"""A class or a lerobot checkpoint behind openpi's protocol, with the `aloha` layout."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.protocol import State

from instructmove_ros.data.manifest import METADATA_KEY, Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.cameras import cameras_for
from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.lerobot.client import LerobotClient
from instructmove_ros.policies.loading import local_client
from instructmove_ros.policies.local import LocalClient
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.policies.preflight import resolve_manifest
from instructmove_ros.policies.remote import codec, openpi
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.errors import WireError, api_key, quoted
from instructmove_ros.policies.remote.request_reader import RequestReader
from instructmove_ros.policies.remote.served_models import NO_LIMIT, ModelPerClient, SharedModel
from instructmove_ros.policies.remote.transport import SILENT
from instructmove_ros.robot.embodiment import Robot

MAX_REQUEST_BYTES = 64 * 2**20
"""Three cameras of 2048x2048, with depth, take 60 MiB."""


class PolicyServer:
    """Serves one policy. Of `options`, it uses only the policy's arguments and its manifest."""

    def __init__(
        self,
        name: str,
        robot: Robot,
        options: PolicyOptions,
        *,
        clients: int = 16,
        batch: int = 1,
        depth: bool = True,
        say: Callable[[str], None] = print,
    ) -> None:
        def load() -> LocalClient:
            model = local_client(name, robot, options)
            model.connect(NO_LIMIT)
            return model

        self._name, self._max_clients, self._log = name, max(clients, batch), say
        self._key, thread = api_key(), InferenceThread(name)
        self._clients: set[ServerConnection] = set()
        model = thread.submit(load, NO_LIMIT).result()
        manifest = resolve_manifest(name, model, options.manifest)
        if manifest.robot != robot.name:
            raise InstructMoveError(
                f"the manifest is for {manifest.robot}, not {robot.name}; set --robot"
            )
        is_lerobot = isinstance(model, LerobotClient)
        shared = batch > 1 or (is_lerobot and model.takes_batches)
        self._models = (
            SharedModel(model, batch, thread) if shared else ModelPerClient(model, load, thread)
        )
        cameras = cameras_for(name, model, robot, manifest)
        self._reader = RequestReader(robot, manifest, cameras, model.history)
        self._handshake = _handshake(model, manifest, cameras) | {
            openpi.DEPTH_KEY: depth and not is_lerobot,
            openpi.ASSUMED_KEY: not (model.declares_manifest or options.manifest),
        }

    async def run(self, host: str, port: int) -> None:
        """Serves until Ctrl-C or SIGTERM."""
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        try:
            server = await serve(
                self._handle,
                host,
                port,
                process_request=self._check_request,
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
                address = Address("openpi", *listener.getsockname()[:2])
                self._log(f"Serving {self._name} at {address}")
            await stopped.wait()

    def _check_request(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        offered = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._key and not compare_digest(offered, f"Api-Key {self._key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "A key is needed\n")
        return None

    async def _handle(self, connection: ServerConnection) -> None:
        try:
            with suppress(ConnectionClosed):
                await connection.send(codec.pack(self._handshake, codec.openpi_array))
                await self._answer_requests(connection)
        finally:
            self._release(connection)

    async def _answer_requests(self, connection: ServerConnection) -> None:
        left = asyncio.ensure_future(connection.wait_closed())
        earlier: dict[str, float] = {}
        async for message in connection:
            began = time.monotonic()
            answer = asyncio.ensure_future(self._answer(connection, message))
            await asyncio.wait((answer, left), return_when=asyncio.FIRST_COMPLETED)
            if answer.cancel():
                return
            if isinstance(reply := answer.result(), str):
                self._log(f"Error: {reply}")
                await connection.send(reply)
                await connection.close(CloseCode.INTERNAL_ERROR)
                return
            reply["server_timing"] |= earlier
            await connection.send(codec.pack(reply, codec.openpi_array))
            earlier = {"prev_total_ms": 1000 * (time.monotonic() - began)}

    async def _answer(self, client: ServerConnection, message: str | bytes) -> dict[str, Any] | str:
        """The reply, or the text of an error."""
        try:
            observation = await asyncio.to_thread(self._reader.read, message)
            self._admit(client)
            reply = await self._models.answer(client, observation, len(self._clients))
        except (WireError, InstructMoveError) as error:
            return quoted(error)
        timing = {"infer_ms": 1000 * (reply.inference or 0)}
        return {"actions": np.atleast_2d(reply.actions), "server_timing": timing}

    def _admit(self, client: ServerConnection) -> None:
        """Counts a client at its first request, so that one which only looks loads no weights."""
        for leaving in [each for each in self._clients if each.state != State.OPEN]:
            self._release(leaving)
        if client not in self._clients and len(self._clients) >= self._max_clients:
            raise WireError(f"{len(self._clients)} clients are connected already; raise --clients")
        self._clients.add(client)

    def _release(self, client: ServerConnection) -> None:
        if client in self._clients:
            self._clients.remove(client)
            self._models.release(client)


def _handshake(model: LocalClient, manifest: Manifest, cameras: tuple[str, ...]) -> dict[str, Any]:
    unstated = set() if manifest.states_action_space else {"action_space"}  # A client may say.
    return {
        openpi.FINGERPRINT_KEY: model.fingerprint.model_dump(),
        openpi.CAMERAS_KEY: cameras,
        openpi.HISTORY_KEY: model.history,
        openpi.TRIAL_KEY: True,
        METADATA_KEY: manifest.model_dump_json(exclude=unstated),
    }
