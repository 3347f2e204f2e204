"""Passes the review page's requests to a process of low priority.

So reading a recording takes neither the interpreter from STOP nor the processor from the arms.
"""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from instructmove_ros.errors import InstructMoveError

_NICENESS = 15
_ANSWER_TIMEOUT = 180.0  # Seconds. The first answer waits for every result to be read.
_EXIT_TIMEOUT = 8.0


class WorkerClient:
    """The server's end of the worker. It starts one at the first request, and after a death."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread = ThreadPoolExecutor(1, "review")
        self._worker: tuple[subprocess.Popen[bytes], Connection] | None = None

    async def ask(self, method: str, **arguments: Any) -> tuple[str, bytes]:
        """The content type and body of a method of `Review`."""
        return await asyncio.wrap_future(self._thread.submit(self._ask, method, arguments))

    async def close(self) -> None:
        """A worker that is still writing a report finishes that by itself."""
        await asyncio.wrap_future(self._thread.submit(self._end))
        self._thread.shutdown(wait=False)

    def _ask(self, method: str, arguments: dict[str, Any]) -> tuple[str, bytes]:
        process, connection = self._worker = self._worker or self._start()
        try:
            connection.send((method, arguments))
            if not connection.poll(_ANSWER_TIMEOUT):
                raise TimeoutError
            kind, body = connection.recv()
        except (EOFError, OSError):
            process.kill()
            self._end()
            raise InstructMoveError("the folder could not be read; try again") from None
        if kind is None:
            raise InstructMoveError(body.decode())
        return kind, body

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        module, number = f"{__package__}.worker", theirs.fileno()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, self._folder, str(number)],
                stdin=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                pass_fds=[number],
                process_group=0,  # Ctrl-C is for the server, whose end then ends it.
            )
        niceness = max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0))
        os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
        return process, ours

    def _end(self) -> None:
        if self._worker:
            (process, connection), self._worker = self._worker, None
            connection.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_TIMEOUT)
