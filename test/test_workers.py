"""Local workers that die."""

import os
import signal
from contextlib import closing
from functools import partial

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.workers import spread


def die_at_three(folder, times, number):
    """Leaves a file for each attempt."""
    (folder / f"{number}-{os.getpid()}").touch()
    if number == 3 and len(list(folder.glob("3-*"))) <= times:
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def test_only_a_killed_workers_item_is_done_again(tmp_path):
    with closing(spread(partial(die_at_three, tmp_path, 1), range(6), 2)) as results:
        assert sorted(results) == list(range(6))
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == list("0123345")


def test_an_item_that_kills_every_worker_is_given_up(tmp_path):
    results = spread(partial(die_at_three, tmp_path, 99), [3, 4], 2)
    with closing(results), pytest.raises(InstructMoveError, match=r"4 workers died .*status -9"):
        list(results)
