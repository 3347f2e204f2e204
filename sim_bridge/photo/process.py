"""The child process in which Filament draws for all of this process's renderers.

Filament may be called from one thread only, holds Python's lock while it draws, does not survive
a fork, writes to the terminal, and aborts when it fails. In a child, none of that reaches a job.
"""

import atexit
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from instructmove_ros.errors import InstructMoveError

TIMEOUT = 300.0  # Seconds for one set of pictures. Without a GPU, the first compiles shaders.
# Bytes that the child may gain beyond what its scenes took, before it is replaced. Mesa 22's
# driver keeps 1.4 MB of every picture.
MAX_GROWTH = 300e6
_LOG_BYTES = 1 << 14
_NO_VULKAN = (
    "quality photo cannot draw without Vulkan; install it with: "
    "sudo apt install libvulkan1 mesa-vulkan-drivers"
)

closed: deque[int] = deque()
"""The keys of scenes to free. The garbage collector may add one at any moment."""

_lock = threading.Lock()
_child: "Child | None" = None


class Child:
    """A running `worker.py`, and the keys of the scenes that it holds."""

    def __init__(self) -> None:
        self.scenes: set[int] = set()
        self._most_scenes, self._needed = 0, 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        their_requests, self._requests = Pipe(duplex=False)
        self._answers, their_answers = Pipe(duplex=False)
        with their_requests, their_answers:
            ends = their_requests.fileno(), their_answers.fileno()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sim_bridge.photo.worker", *map(str, ends)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=ends,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )

    def draw(self, key: int, setup: tuple[Any, ...], frame: tuple[Any, ...]) -> Any:
        freed = {closed.pop() for _ in range(len(closed))}
        before = self._resident() if self._most_scenes else 0
        answer = self.ask((freed, key, None if key in self.scenes else setup, frame))
        self.scenes = self.scenes - freed | {key}
        if len(self.scenes) > self._most_scenes:
            self._most_scenes = len(self.scenes)
            self._needed += self._resident() - before
        return answer

    @property
    def has_leaked(self) -> bool:
        return self._most_scenes > 0 and self._resident() > self._needed + MAX_GROWTH

    def ask(self, request: Any) -> Any:
        """Sends the request, if there is one, and waits for an answer."""
        # Writing to a pipe has no timeout, but it fails once the reader is killed.
        deadline, watchdog = time.monotonic() + TIMEOUT, threading.Timer(TIMEOUT, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            if request:
                self._requests.send(request)
            return self._answers.recv()
        except (EOFError, OSError):
            if time.monotonic() < deadline:
                raise InstructMoveError(self._explain(started=bool(request))) from None
            raise InstructMoveError(
                f"quality photo drew nothing in {TIMEOUT:.0f} s; use fewer workers or pixels"
            ) from None
        finally:
            watchdog.cancel()

    def log(self) -> str:
        """The end of what it has written."""
        file = self._log.fileno()
        start = max(os.fstat(file).st_size - _LOG_BYTES, 0)
        return os.pread(file, _LOG_BYTES, start).decode(errors="replace")

    def stop(self) -> None:
        self.process.kill()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.let_go()

    def let_go(self) -> None:
        self._requests.close()
        self._answers.close()
        self._log.close()

    def _resident(self) -> int:
        """Its memory in bytes, or 0 once it has ended."""
        with suppress(OSError):
            pages = Path(f"/proc/{self.process.pid}/statm").read_bytes().split()[1]
            return int(pages) * os.sysconf("SC_PAGE_SIZE")
        return 0

    def _explain(self, *, started: bool) -> str:
        log = self.log()
        if not started and re.search("Vulkan|Filament", log):
            return _NO_VULKAN
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        causes = re.findall(r"^(?:reason|ERROR|\w+Error): (.+)", log, re.MULTILINE)
        cause = causes[-1][:200] if causes else f"status {self.process.returncode}"
        return f"quality photo's process ended ({cause}); try fewer workers, or another quality"


def draw(key: int, setup: tuple[Any, ...], frame: tuple[Any, ...]) -> Any:
    """One frame's pictures of the scene with this key, which is made from `setup` if need be."""
    if not _lock.acquire(timeout=TIMEOUT):
        raise InstructMoveError(
            f"other threads have been drawing for {TIMEOUT:.0f} s; use processes to draw at once"
        )
    try:
        if _child and _child.has_leaked:
            stop()
        return _running().draw(key, setup, frame)
    except BaseException:  # A late answer would pass for the next frame's.
        stop()
        raise
    finally:
        _lock.release()


def device() -> str:
    """The name of the Vulkan device that draws."""
    with _lock:
        found = re.search(r"Selected physical device '(.*)'", _running().log())
    return found[1] if found else "an unnamed Vulkan device"


@atexit.register
def stop() -> None:
    """Ends the child. The next picture starts another."""
    global _child
    child, _child = _child, None
    if child:
        child.stop()


def _running() -> Child:
    global _child
    if _child is None:
        _child = Child()
        try:
            _child.ask(None)
        except BaseException:
            stop()
            raise
    return _child


def _after_fork() -> None:
    """A fork starts a child of its own, and must not keep its parent's alive."""
    global _child, _lock
    if _child:
        _child.let_go()
        _child.process.returncode = 0
    _child, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
