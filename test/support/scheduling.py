"""A pytest plugin that keeps real-time tests apart, and sees that a timeout ends a test."""

import fcntl
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

_REPEAT = 20  # Seconds between interruptions of a test that is past its timeout.
_locks = []


def _is_real_time(item):
    return item is not None and item.get_closest_marker("real_time") is not None


@contextmanager
def _share_of_the_machine(item):
    """An exclusive test waits for the others' present tests, and keeps their next ones waiting."""
    if not hasattr(item.config, "workerinput"):
        yield
        return
    base, alone = Path(item.config.option.basetemp), item.get_closest_marker("exclusive")
    with base.with_name("machine.lock").open("w") as machine:
        with base.with_name("queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            fcntl.flock(queue, fcntl.LOCK_UN)
        try:
            yield
        finally:
            fcntl.flock(machine, fcntl.LOCK_UN)  # A process that the test forked may outlive it.


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """xdist deals the head of the list to one worker and steals from the tail, so few wait."""
    items.sort(key=lambda item: not _is_real_time(item))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """No two real-time tests run at once. The wait comes before the test's timeout starts.

    The turn lasts into the next such test, since a module's graph may be running still.
    """
    if _is_real_time(item) and hasattr(item.config, "workerinput") and not _locks:
        _locks.append(Path(item.config.option.basetemp).with_name("real_time.lock").open("w"))
        fcntl.flock(_locks[0], fcntl.LOCK_EX)
    try:
        with _share_of_the_machine(item):
            return (yield)
    finally:
        if _locks and not _is_real_time(nextitem):
            _locks.pop().close()


@pytest.hookimpl(wrapper=True)
def pytest_timeout_set_timer(settings):
    """One interruption is too few: on its way out, `with Popen(...)` waits for the process."""
    result = yield
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, settings.timeout, min(settings.timeout, _REPEAT))
    return result


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    """The timer pauses, since an interruption in pytest's own code would end the whole run."""
    timer = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        return (yield)
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
