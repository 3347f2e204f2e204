"""Lets trials that play side by side, each in a thread, be answered in one call of a model."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, wait
from contextlib import ExitStack, closing
from typing import TypeVar

from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.utils.parallel.pool import STALL_TIMEOUT

T = TypeVar("T")

_POLL = 0.2  # Seconds. A signal that lands on another thread does not end a wait.


def run_in_threads(jobs: Sequence[Callable[[], T]], stop: threading.Event) -> list[T]:
    """Runs each job in a thread, for results in order. An error sets `stop`, which all heed."""
    if len(jobs) == 1:
        return [jobs[0]()]
    with ExitStack() as stack:
        threads = [stack.enter_context(closing(InferenceThread("batch"))) for _ in jobs]
        stack.callback(stop.set)
        futures = [t.submit(job, STALL_TIMEOUT) for t, job in zip(threads, jobs, strict=True)]
        while not all(map(InferenceThread.finished, threads, futures)):
            for future in wait(futures, _POLL, FIRST_EXCEPTION).done:
                future.result()
        return [future.result() for future in futures]


class Batcher:
    """Gathers the trials' observations, and calls the model once every running trial has asked.

    So who shares a call depends on the trials alone, and not on how fast each thread runs.
    """

    def __init__(
        self,
        infer: Callable[[list[Observation]], Sequence[Reply]],
        trials: int,
        stop: threading.Event,
    ) -> None:
        self._infer, self._playing, self._stop = infer, set(range(trials)), stop
        self._requests: dict[int, tuple[Observation, Future[Reply]]] = {}
        self._lock = threading.Lock()

    def infer(self, trial: int, observation: Observation) -> Reply:
        reply: Future[Reply] = Future()
        with self._lock:
            self._requests[trial] = observation, reply
            self._infer_if_complete()
        while not wait([reply], _POLL).done:
            if self._stop.is_set():
                raise CancelledError
        return reply.result()

    def leave(self, trial: int) -> None:
        with self._lock:
            self._playing.discard(trial)
            self._infer_if_complete()

    def _infer_if_complete(self) -> None:
        if not self._requests or self._requests.keys() < self._playing or self._stop.is_set():
            return
        requests = [self._requests.pop(trial) for trial in sorted(self._requests)]
        try:
            replies = self._infer([observation for observation, _ in requests])
        except Exception as error:  # Raised again in every thread that asked.
            for _, future in requests:
                future.set_exception(error)
            return
        for (_, future), reply in zip(requests, replies, strict=True):
            future.set_result(reply)


class BatchedChannel:
    """One trial's channel to a model that is loaded already. Close it when the trial ends."""

    def __init__(self, batcher: Batcher, trial: int) -> None:
        self._batcher, self._trial = batcher, trial

    def reset(self, timeout: float, seed: int = 0) -> None:
        """A shared model keeps no state of a trial."""

    def infer(self, observation: Observation, timeout: float) -> Reply:
        return self._batcher.infer(self._trial, observation)

    def close(self) -> None:
        self._batcher.leave(self._trial)
