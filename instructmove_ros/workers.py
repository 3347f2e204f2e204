"""Spreads work over processes that never outlive this one."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

from instructmove_ros.errors import InstructMoveError

T = TypeVar("T")
R = TypeVar("R")

_STALL_TIMEOUT = 3600  # Seconds without anything finishing.


def spread(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    """Results in the order that they finish. One worker is this process. Close the generator."""
    workers = min(workers, len(items))
    if workers <= 1:
        yield from map(work, items)
        return
    # Forking would copy this process's threads and OpenGL state.
    context = multiprocessing.get_context("spawn")
    queued = iter(items)
    pending: set[Future[R]] = set()
    with ProcessPoolExecutor(workers, context, initializer=_start_worker) as pool:
        try:
            while True:
                room = 2 * workers - len(pending)
                pending |= {pool.submit(work, item) for item in islice(queued, room)}
                if not pending:
                    return
                done, pending = wait(pending, _STALL_TIMEOUT, FIRST_COMPLETED)
                if not done:
                    raise InstructMoveError(
                        "nothing has finished for an hour; check the disk and any policy"
                    )
                yield from (future.result() for future in done)
        except BrokenProcessPool:
            raise InstructMoveError(
                "a worker died, perhaps out of memory; run again with fewer --workers"
            ) from None
        finally:
            for process in multiprocessing.active_children():
                process.kill()


def _start_worker() -> None:
    """The parent alone answers Ctrl-C, and a worker never outlives it."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
