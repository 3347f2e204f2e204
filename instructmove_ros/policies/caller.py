"""Calls a policy in a thread of its own, so that control goes on and no call can hang it."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from instructmove_ros.policies.link import PolicyError

T = TypeVar("T")

_GRACE = 1.0  # Seconds. A client's own deadline comes first, since it can name the cause.


class Caller:
    """A thread pool would not do: it waits at exit for a call that never returns."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], float, Future[Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._running: tuple[float, float] | None = None
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, call: Callable[[], T], timeout: float) -> Future[T]:
        """Calls run in order, and each one's time counts from its own start."""
        future: Future[T] = Future()
        self._jobs.put((call, timeout, future))
        return future

    def finished(self, future: Future[Any], patience: float = 0) -> bool:
        if wait([future], patience).done:
            return True
        if (running := self._running) and time.monotonic() > sum(running) + _GRACE:
            raise PolicyError(
                f"policy {self._name} has not answered in {running[1]:g} s; "
                "if it is only slow, raise the timeout"
            )
        return False

    def result(self, future: Future[T]) -> T:
        while not self.finished(future, 0.1):
            pass
        return future.result()

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            call, timeout, future = job
            if not future.set_running_or_notify_cancel():
                continue
            self._running = time.monotonic(), timeout
            try:
                future.set_result(call())
            except BaseException as error:  # Raised again in the thread that asked.
                future.set_exception(error)
            self._running = None
