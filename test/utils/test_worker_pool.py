"""Workers that die."""

import os
import signal
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.parallel.pool import WorkerDiedError, parallel_map


def die_at_three(folder, times, number):
    """Leaves a file for each attempt."""
    (folder / f"{number}-{os.getpid()}").touch()
    if number == 3 and len(list(folder.glob("3-*"))) <= times:
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def test_only_a_killed_workers_item_is_done_again(tmp_path):
    with closing(parallel_map(partial(die_at_three, tmp_path, 1), range(6), 2)) as results:
        assert sorted(results) == list(range(6))
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == list("0123345")


def test_an_item_that_kills_every_worker_is_given_up(tmp_path):
    results = parallel_map(partial(die_at_three, tmp_path, 99), [3, 4], 2)
    with closing(results), pytest.raises(InstructMoveError, match=r"4 workers died .*status -9"):
        list(results)


class OnDoomedMachine:
    """Answers at once. The first eight share a machine, which is lost during the last item."""

    def __init__(self, hired, lost):
        hired.append(self)
        self._doomed, self._lost = len(hired) <= 8, lost
        self.started = self.submit(bool, None)

    def submit(self, work, item):
        future = Future()
        if item == "last":
            self._lost.append(self)
        if self._doomed and self._lost:
            future.set_exception(WorkerDiedError("the node is gone"))
        else:
            future.set_result(work(item))
        return future

    def result(self, future):
        return future.result()

    def close(self):
        pass


def test_idle_workers_that_go_with_a_machine_do_not_count_against_its_item():
    hire = partial(OnDoomedMachine, [], [])
    pool = SimpleNamespace(
        size=8, timeout=60, timeout_message="", worker_factory=lambda needs: hire
    )
    items = [*"abcdefgh", "last"]
    assert sorted(parallel_map(str, items, pool)) == items
