"""Waiting on other processes, always with a deadline."""

import inspect
import threading
import time
from contextlib import contextmanager

import psutil

_TICK = 0.02  # Seconds.


def eventually(condition, timeout=120, pause=lambda: time.sleep(0.05)):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"still {value!r} after {timeout} s: {_describe(condition)}")
        pause()
    return value


def _describe(condition):
    """A function's source. A method's repr says more, since it names its object."""
    if inspect.isfunction(condition):
        return " ".join(inspect.getsource(condition).split())
    return repr(condition)


@contextmanager
def stopwatch():
    """Gives a function for the seconds so far, less those that a busy machine kept from us.

    It counts a thread's short sleeps, which take longer only when this process cannot run.
    """
    ticks, stopped = [], threading.Event()

    def count():
        while not stopped.wait(_TICK):
            ticks.append(_TICK)

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield lambda: sum(ticks)
    finally:
        stopped.set()
        thread.join()


def survivors(processes, timeout=30):
    """Those still running at the deadline, which are then killed."""

    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + timeout
    while (left := list(filter(alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in left:
        process.kill()
    return left
