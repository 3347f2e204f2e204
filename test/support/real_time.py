"""`@pytest.mark.real_time`: no two such tests run at once, whichever workers they fall to."""

import fcntl
from pathlib import Path

import pytest

from support.processes import eventually

_LONGEST_WAIT = 900  # Seconds. The other worker may have every real-time test still before it.
_locks = {}


def _is_real_time(item):
    return item is not None and item.get_closest_marker("real_time") is not None


def _takes(lock):
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def pytest_configure(config):
    config.addinivalue_line("markers", "real_time: starts a graph that must keep up with the clock")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """xdist deals the head of the list to one worker and steals from the tail, so few wait."""
    items.sort(key=lambda item: not _is_real_time(item))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if _is_real_time(item) and hasattr(item.config, "workerinput"):
        path = Path(item.config.option.basetemp).with_name("real_time.lock")
        if path not in _locks:
            _locks[path] = path.open("w")
        eventually(lambda: _takes(_locks[path]), _LONGEST_WAIT)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    """The turn lasts into the next such test, since a module's graph may be running still."""
    try:
        return (yield)
    finally:
        while _locks and not _is_real_time(nextitem):
            _locks.popitem()[1].close()
