"""A parallel map over worker processes. It replaces those that die, and none outlives it."""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.parallel.worker_process import WorkerDiedError, WorkerProcess

T = TypeVar("T")
R = TypeVar("R")

Requirements = Callable[[], Mapping[str, str]]
"""Returns what the work depends on, by name. It must return the same on every machine."""

STALL_TIMEOUT = 3600
"""Seconds that may pass without any item finishing."""
_MAX_ATTEMPTS = 4  # For each item. One that kills this many workers would kill them all.


class Worker(Protocol):
    """A process that runs one call at a time. `started` is done once it is ready."""

    started: Future[Any]

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]: ...

    def result(self, future: Future[Any]) -> Any:
        """The result of a done future. Raises what the work raised, or `WorkerDiedError`."""

    def close(self) -> None: ...


class WorkerPool(Protocol):
    """A source of up to `size` workers: `ProcessPool`, or a Ray cluster."""

    @property
    def size(self) -> int: ...

    @property
    def timeout(self) -> float:
        """Seconds to wait while no worker at all has started."""

    @property
    def timeout_message(self) -> str:
        """The error to show when `timeout` runs out."""

    def worker_factory(self, requirements: Requirements) -> Callable[[], Worker]: ...


def parallel_map(
    work: Callable[[T], R],
    items: Sequence[T],
    workers: int | WorkerPool,
    *,
    requirements: Requirements = dict,
    max_workers: int | None = None,
    on_lost: Callable[[T], None] = lambda item: None,
) -> Generator[R, None, None]:
    """Yield `work(item)` for each item, in the order that they finish. Close the generator.

    `work` is done again if its worker dies, so it must leave nothing half done where that matters.
    `on_lost` is then called with the item. If only one local worker would be used, or `max_workers`
    is 0, the work runs in this process.
    """
    pool: WorkerPool = ProcessPool(workers) if isinstance(workers, int) else workers
    size = min(pool.size, len(items), pool.size if max_workers is None else max_workers)
    if size == 0 or (size == 1 and isinstance(workers, int)):
        yield from map(work, items)
        return
    scheduler = _Scheduler(work, items, pool, pool.worker_factory(requirements), on_lost)
    try:
        yield from scheduler.results(size)
    finally:
        for worker in scheduler.workers:
            worker.close()


@dataclass
class _Scheduler(Generic[T, R]):
    _work: Callable[[T], R]
    _items: Sequence[T]
    _pool: WorkerPool
    _new_worker: Callable[[], Worker]
    _on_lost: Callable[[T], None]

    def __post_init__(self) -> None:
        self.workers: set[Worker] = set()
        self._queue = deque(range(len(self._items)))
        self._idle: list[Worker] = []
        self._pending: dict[Future[Any], tuple[Worker, int | None]] = {}
        """Each future's worker and item index, which is None for a start or a liveness probe."""
        self._deaths = Counter[int | None]()

    def results(self, size: int) -> Generator[R, None, None]:
        for _ in range(size):
            self._add_worker()
        left = len(self._items)
        while left:
            finished = [result for future in self._wait() for result in self._collect(future)]
            # Before the results are handed over, so that nobody idles while they are stored.
            while self._queue and self._idle:
                worker, index = self._idle.pop(), self._queue.popleft()
                self._pending[worker.submit(self._work, self._items[index])] = worker, index
            left -= len(finished)
            yield from finished

    def _add_worker(self) -> None:
        worker = self._new_worker()
        self.workers.add(worker)
        self._pending[worker.started] = worker, None

    def _wait(self) -> set[Future[Any]]:
        busy = any(index is not None for _, index in self._pending.values())
        deadline = time.monotonic() + (STALL_TIMEOUT if busy else self._pool.timeout)
        # In short steps, since a signal that lands on another thread does not end the wait.
        while not (done := wait(self._pending, 0.5, FIRST_COMPLETED).done):
            if time.monotonic() > deadline:
                stalled = "nothing has finished for an hour; check the disk and any policy"
                raise InstructMoveError(stalled if busy else self._pool.timeout_message)
        return done

    def _collect(self, future: Future[Any]) -> list[R]:
        worker, index = self._pending.pop(future)
        try:
            result = worker.result(future)
        except WorkerDiedError as error:
            self._replace(worker, index, str(error))
            return []
        self._idle.append(worker)
        self._deaths.pop(index, None)
        return [] if index is None else [result]

    def _replace(self, worker: Worker, index: int | None, cause: str) -> None:
        self._deaths[index] += 1
        if index is not None:
            self._on_lost(self._items[index])
        # A lost machine takes all of its starting or idle workers at once.
        if self._deaths[index] >= _MAX_ATTEMPTS * (len(self.workers) if index is None else 1):
            when = "as they started" if index is None else "on one piece of work"
            raise InstructMoveError(
                f"{self._deaths[index]} workers died {when} ({cause}); "
                "if memory is short, run again with fewer --workers"
            )
        worker.close()
        self.workers.remove(worker)
        if index is not None:
            self._queue.appendleft(index)
        self._add_worker()
        # Probe the idle workers: they may have died too, which must not count against an item.
        while self._idle:
            idle = self._idle.pop()
            self._pending[idle.submit(bool, None)] = idle, None


@dataclass(frozen=True)
class ProcessPool:
    """Workers on this machine. Even a pool of one runs in a process of its own."""

    size: int
    timeout: float = STALL_TIMEOUT
    timeout_message: str = "no worker has started for an hour; check the disk"

    def worker_factory(self, requirements: Requirements) -> Callable[[], Worker]:
        return WorkerProcess
