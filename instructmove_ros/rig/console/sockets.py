"""The page's websockets. Everything here runs in the server's thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import WSCloseCode, web

from instructmove_ros.rig.console.auth import MAX_BYTES

_HEARTBEAT = 10.0  # Seconds between the pings that find a browser which has vanished.
_CLOSE_TIMEOUT = 1.0


class SocketGroup:
    """The websockets that are open on one route."""

    def __init__(self) -> None:
        self._open: set[web.WebSocketResponse] = set()

    def __len__(self) -> int:
        return len(self._open)

    @asynccontextmanager
    async def accept(self, request: web.Request) -> AsyncIterator[web.WebSocketResponse]:
        socket = web.WebSocketResponse(
            timeout=_CLOSE_TIMEOUT, heartbeat=_HEARTBEAT, max_msg_size=MAX_BYTES, compress=False
        )
        await socket.prepare(request)
        self._open.add(socket)
        try:
            yield socket
        finally:
            self._open.discard(socket)

    async def close(self) -> None:
        await asyncio.gather(
            *(socket.close(code=WSCloseCode.GOING_AWAY, drain=False) for socket in self._open)
        )


class Broadcaster(SocketGroup):
    """Broadcasts to the browsers that have acknowledged their last message. Nothing is queued, so a
    slow connection shows fewer images instead of old ones, and stays clear for STOP."""

    def __init__(self) -> None:
        super().__init__()
        self._ready: set[web.WebSocketResponse] = set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        async with self.accept(request) as socket:
            self._ready.add(socket)
            try:
                async for _ in socket:
                    self._ready.add(socket)
            finally:
                self._ready.discard(socket)
        return socket

    async def send(self, message: str | bytes) -> None:
        ready, self._ready = self._ready, set()
        await asyncio.gather(*(_send(socket, message) for socket in ready))

    async def send_last(self, message: str) -> None:
        """Sends to every browser, and gives each a moment to hang up. A close frame would not do,
        since it is lost if it crosses an acknowledgement."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_TIMEOUT):
                await asyncio.gather(*(_send(socket, message) for socket in self._open))
                while self._open:
                    await asyncio.sleep(0.01)


async def _send(socket: web.WebSocketResponse, message: str | bytes) -> None:
    with suppress(ConnectionError, TimeoutError):
        async with asyncio.timeout(_HEARTBEAT):
            if isinstance(message, str):
                await socket.send_str(message)
            else:
                await socket.send_bytes(message)
