"""A guarded web server on the loopback address, in a thread of its own."""

import asyncio
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.console.auth import guarded_application

Routes = Callable[[web.Application], None]
"""Adds routes that begin with `/{token}/`. The guard compares the token before any handler runs."""

_ADDRESS = "127.0.0.1"
_THREAD_TIMEOUT = 10.0

# A malformed request gets its 400, and is not worth a traceback in the operator's terminal.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(lambda r: not (r.exc_info and isinstance(r.exc_info[1], HttpProcessingError)))


class LocalServer:
    """Serves until `close`. If the port is in use, the error names the `page` and `option`."""

    def __init__(self, routes: Iterable[Routes], port: int, page: str, option: str) -> None:
        try:
            listener = socket.create_server((_ADDRESS, port))
        except OSError as error:
            raise InstructMoveError(
                f"the {page} cannot use port {port} ({os.strerror(error.errno or 0)}); "
                f"set {option} to another, or to 0 for a free one"
            ) from None
        token = secrets.token_hex(16)  # So that a terminal takes all of it as part of the link.
        self.url = f"http://{_ADDRESS}:{listener.getsockname()[1]}/{token}/"
        application = guarded_application(token)
        application.router.add_get("/{token}", add_slash)
        for add_routes in routes:
            add_routes(application)
        self._runner = web.AppRunner(application, access_log=None, logger=_LOG, shutdown_timeout=1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="page", daemon=True)
        self._thread.start()
        self.submit(self._start(listener)).result(_THREAD_TIMEOUT)

    def submit(self, work: Coroutine[None, None, None]) -> Future[None]:
        """Runs a coroutine in the server's thread."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        if self._loop.is_closed():
            return
        with suppress(TimeoutError):
            self.submit(self._runner.cleanup()).result(_THREAD_TIMEOUT)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(_THREAD_TIMEOUT)

    def _run(self) -> None:
        # On the way out, the runner cancels the tasks that are left and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()

    async def _start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()


async def add_slash(request: web.Request) -> web.Response:
    raise web.HTTPFound(f"{request.path}/")
