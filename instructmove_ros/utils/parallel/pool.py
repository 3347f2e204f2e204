"""Spreads work over processes that never outlive this one, and replaces those that die."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Generic, Protocol, TypeVar

from instructmove_ros.errors import InstructMoveError

T = TypeVar("T")
R = TypeVar("R")

Needs = Callable[[], Mapping[str, str]]
"""What the work depends on, by name. Every machine must give the same answer."""

STALL_TIMEOUT = 3600
"""Seconds without anything finishing."""
_ATTEMPTS = 4  # For each item. One that kills this many workers would kill them all.


class WorkerDiedError(Exception):
    """A worker is gone, and with it the answer that it owed."""


class Worker(Protocol):
    """Does one thing at a time."""

    started: Future[Any]

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]: ...

    def answer(self, future: Future[Any]) -> Any:
        """Of a future that is done. Raises what the work raised, or `WorkerDiedError`."""

    def dismiss(self) -> None: ...


class WorkerPool(Protocol):
    """Where workers come from."""

    @property
    def size(self) -> int: ...

    @property
    def timeout(self) -> float:
        """Seconds to wait while no worker at all has started."""

    @property
    def shortage(self) -> str:
        """What to say after that."""

    def hiring(self, needs: Needs) -> Callable[[], Worker]: ...


def parallel_map(
    work: Callable[[T], R],
    items: Sequence[T],
    workers: int | WorkerPool,
    *,
    needs: Needs = dict,
    most: int | None = None,
    lost: Callable[[T], None] = lambda item: None,
) -> Generator[R, None, None]:
    """Results in the order that they finish, one for each item. Close the generator.

    `work` is done again if its worker dies, so it must leave nothing half done where that matters.
    `lost` is then told of the item.
    One local worker is this process, and so is a crew if `most` workers are of use and that is 0.
    """
    pool: WorkerPool = ProcessPool(workers) if isinstance(workers, int) else workers
    size = min(pool.size, len(items), pool.size if most is None else most)
    if size == 0 or (size == 1 and isinstance(workers, int)):
        yield from map(work, items)
        return
    shift = _Scheduler(work, items, pool, pool.hiring(needs), lost)
    try:
        yield from shift.results(size)
    finally:
        for worker in shift.workers:
            worker.dismiss()


class _Scheduler(Generic[T, R]):
    def __init__(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        pool: WorkerPool,
        hire: Callable[[], Worker],
        lost: Callable[[T], None],
    ) -> None:
        self._work, self._items, self._pool, self._hire = work, items, pool, hire
        self._lost = lost
        self.workers: set[Worker] = set()
        self._queue = deque(range(len(items)))
        self._idle: list[Worker] = []
        self._awaited: dict[Future[Any], tuple[Worker, int | None]] = {}
        """With the item's index, or None while the worker starts or shows that it lives."""
        self._deaths = Counter[int | None]()

    def results(self, size: int) -> Generator[R, None, None]:
        for _ in range(size):
            self._add_worker()
        left = len(self._items)
        while left:
            finished = [result for future in self._wait() for result in self._take(future)]
            # Before the results are handed over, so that nobody idles while they are stored.
            while self._queue and self._idle:
                worker, index = self._idle.pop(), self._queue.popleft()
                self._awaited[worker.submit(self._work, self._items[index])] = worker, index
            left -= len(finished)
            yield from finished

    def _add_worker(self) -> None:
        worker = self._hire()
        self.workers.add(worker)
        self._awaited[worker.started] = worker, None

    def _wait(self) -> set[Future[Any]]:
        busy = any(index is not None for _, index in self._awaited.values())
        deadline = time.monotonic() + (STALL_TIMEOUT if busy else self._pool.timeout)
        # In short steps, since a signal that lands on another thread does not end the wait.
        while not (done := wait(self._awaited, 0.5, FIRST_COMPLETED).done):
            if time.monotonic() > deadline:
                stalled = "nothing has finished for an hour; check the disk and any policy"
                raise InstructMoveError(stalled if busy else self._pool.shortage)
        return done

    def _take(self, future: Future[Any]) -> list[R]:
        worker, index = self._awaited.pop(future)
        try:
            result = worker.answer(future)
        except WorkerDiedError as error:
            self._replace(worker, index, str(error))
            return []
        self._idle.append(worker)
        self._deaths.pop(index, None)
        return [] if index is None else [result]

    def _replace(self, worker: Worker, index: int | None, cause: str) -> None:
        self._deaths[index] += 1
        if index is not None:
            self._lost(self._items[index])
        # A lost machine takes all of its starting or idle workers at once.
        if self._deaths[index] >= _ATTEMPTS * (len(self.workers) if index is None else 1):
            when = "as they started" if index is None else "on one piece of work"
            raise InstructMoveError(
                f"{self._deaths[index]} workers died {when} ({cause}); "
                "if memory is short, run again with fewer --workers"
            )
        worker.dismiss()
        self.workers.remove(worker)
        if index is not None:
            self._queue.appendleft(index)
        self._add_worker()
        # Idle ones may have gone with it, and their deaths must not be laid on an item.
        while self._idle:
            idle = self._idle.pop()
            self._awaited[idle.submit(bool, None)] = idle, None


@dataclass(frozen=True)
class ProcessPool:
    """A crew on this machine. Even a single one of them is not this process."""

    size: int
    timeout: float = STALL_TIMEOUT
    shortage: str = "no worker has started for an hour; check the disk"

    def hiring(self, needs: Needs) -> Callable[[], Worker]:
        return _Process


class _Process:
    """A process pool would not do: one death ends all of its workers, and hides whose it was."""

    def __init__(self) -> None:
        # Forking would copy this process's threads and OpenGL state.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,))
        with theirs:
            self._process.start()
        self._caller = ThreadPoolExecutor(1)
        self.started = self.submit(bool, None)

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future[Any]:
        def call() -> Any:
            self._pipe.send((work, item))
            return self._pipe.recv()

        return self._caller.submit(call)

    def answer(self, future: Future[Any]) -> Any:
        try:
            result, error = future.result()
        except (EOFError, OSError):
            self._process.join(1)
            raise WorkerDiedError(f"exit status {self._process.exitcode}") from None
        if error:
            raise error
        return result

    def dismiss(self) -> None:
        self._process.kill()
        self._process.join(10)
        self._caller.shutdown(wait=False)


def _serve(pipe: Connection) -> None:
    """The parent alone answers Ctrl-C, and a worker never outlives it."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    try:
        while True:
            pipe.send(_outcome(*pipe.recv()))
    except (EOFError, ConnectionError):
        pass


def _outcome(work: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
    try:
        return work(item), None
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return None, error
