"""The sockets on which pages say what keys they hold. All of it runs in the server's thread."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence

from aiohttp import WSCloseCode, WSMsgType, web

from instructmove_ros.rig.console.drive_keys import KEY_TIMEOUT, strengths
from instructmove_ros.rig.console.sockets import SocketGroup

_MAX_RATE = 200  # Messages in a second. A page sends at most 65.
_REFUSAL = "another page is driving the robot"


class DrivingSockets(SocketGroup):
    """Passes on the keys of one page at a time: the first to hold any, until it lets go."""

    def __init__(self, hold: Callable[[Sequence[str]], None]) -> None:
        super().__init__()
        self._hold = hold
        self._driver: web.WebSocketResponse | None = None
        self._heard = -math.inf

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        async with self.accept(request) as socket:
            try:
                await self._listen(socket)
            finally:
                self._let_go(socket)
            await socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        return socket

    async def _listen(self, socket: web.WebSocketResponse) -> None:
        """Returns when the page has gone, or has sent what no page of ours would."""
        arrivals = deque([-math.inf], maxlen=_MAX_RATE)
        async for message in socket:
            now = time.monotonic()
            if message.type != WSMsgType.TEXT or now - arrivals[0] < 1:
                return
            arrivals.append(now)
            held = sorted(set(message.data.split()))
            if len(strengths(held)) != len(held):
                return
            if not held:
                self._let_go(socket)
            elif self._driver in (None, socket) or now - self._heard > KEY_TIMEOUT:
                self._driver, self._heard = socket, now
                self._hold(held)
            else:
                await socket.send_str(_REFUSAL)

    def _let_go(self, socket: web.WebSocketResponse) -> None:
        if self._driver is socket:
            self._driver = None
            self._hold([])
