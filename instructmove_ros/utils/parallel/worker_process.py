"""A local worker of a pool: a new Python that answers calls over a pipe.

`multiprocessing` would run the caller's script again in each worker, which fails without a main
guard, and it would fix the caller's start method. Forking would copy threads and OpenGL state.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from io import BytesIO
from multiprocessing import Pipe, spawn
from multiprocessing.connection import Connection
from typing import Any

# Ctrl-C is left to the parent.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[4:]; "
    f"from {__name__} import serve; serve(*sys.argv[1:4])"
)


class WorkerDiedError(Exception):
    """A worker died before it returned its result."""


class WorkerProcess:
    """A local worker. In `ProcessPoolExecutor` one death ends all workers, and hides whose."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        watched, self._lifeline = Pipe(duplex=False)
        script = getattr(sys.modules["__main__"], "__file__", None) or ""
        with theirs, watched:
            pipes = theirs.fileno(), watched.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *map(str, (*pipes, script, *sys.path))],
                stdin=subprocess.DEVNULL,
                pass_fds=pipes,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            )
        self._caller = ThreadPoolExecutor(1)
        self.started = self.submit(bool, None)

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]:
        def call() -> Any:
            self._pipe.send((work, item))
            return self._pipe.recv()

        return self._caller.submit(call)

    def result(self, future: Future[Any]) -> Any:
        try:
            result, error = future.result()
        except (EOFError, OSError):
            self._wait(1)
            raise WorkerDiedError(f"exit status {self._process.returncode}") from None
        if error:
            raise error
        return result

    def close(self) -> None:
        self._process.kill()
        self._wait(10)
        self._lifeline.close()
        self._caller.shutdown(wait=False)

    def _wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)


def serve(calls: str, lifeline: str, script: str) -> None:
    """A worker's main loop. It exits when the parent does."""

    def exit_with_parent() -> None:
        os.read(int(lifeline), 1)
        os._exit(1)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if module == "__main__":  # The work is the script's own, as a benchmark's is.
                _import_script(script)
            return super().find_class(module, name)

    os.set_inheritable(int(calls), False)  # Or a child of ours would hide our death.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    with Connection(int(calls)) as pipe, suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_call_catching(*Unpickler(BytesIO(pipe.recv_bytes())).load()))


_import_script = cache(spawn.import_main_path)


def _call_catching(work: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
    try:
        return work(item), None
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return None, error
