"""Calls a policy in a thread of its own, so that control goes on and no call can hang it."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from instructmove_ros.errors import PolicyError
from instructmove_ros.utils.process_exit import thread_closers

T = TypeVar("T")

_GRACE = 1.0  # Seconds. A client's own deadline comes first, since it can name the cause.
_CLOSE_TIMEOUT = 1.0  # Seconds to wait for a call that is under way.


class InferenceThread:
    """Runs calls in a daemon thread. A thread pool would wait at exit for one that hangs."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], float, Future[Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._call: tuple[float, float] | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        thread_closers.add(self.close)
        self._thread.start()

    def submit(self, call: Callable[[], T], timeout: float) -> Future[T]:
        """Queues a call. Calls run in order, and each one's timeout counts from its own start."""
        if self._closed:
            raise PolicyError(f"policy {self._name} has been closed")
        future: Future[T] = Future()
        self._jobs.put((call, timeout, future))
        return future

    def finished(self, future: Future[Any], timeout: float = 0) -> bool:
        """Whether a call is done within `timeout` seconds. Raises if the running one is overdue."""
        if wait([future], timeout).done:
            return True
        if (call := self._call) and time.monotonic() > sum(call) + _GRACE:
            raise PolicyError(
                f"policy {self._name} has not answered in {call[1]:g} s; "
                "if it is only slow, raise the timeout"
            )
        return False

    def result(self, future: Future[T]) -> T:
        while not self.finished(future, 0.1):
            pass
        return future.result()

    def close(self) -> None:
        """Drops the calls that have not begun, and waits a moment for the thread to end."""
        if not self._closed:
            self._closed = True
            self._jobs.put(None)
            self._thread.join(_CLOSE_TIMEOUT)

    def _work(self) -> None:
        while job := self._jobs.get():
            call, timeout, future = job
            if self._closed:
                future.cancel()
            if not future.set_running_or_notify_cancel():
                continue
            self._call = time.monotonic(), timeout
            try:
                future.set_result(call())
            except BaseException as error:  # Raised again in the thread that asked.
                future.set_exception(error)
            self._call = None
        thread_closers.discard(self.close)


class InlineInference:
    """Calls at once, in the thread that asks. It is for a channel that keeps its own deadlines."""

    def submit(self, call: Callable[[], T], timeout: float) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(call())
        return future

    def finished(self, future: Future[Any], timeout: float = 0) -> bool:
        return True

    def result(self, future: Future[T]) -> T:
        return future.result()

    def close(self) -> None:
        """Does nothing, since there is no thread to end."""
