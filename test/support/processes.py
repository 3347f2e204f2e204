"""Waiting on other processes, always with a deadline."""

import time

import psutil


def eventually(condition, timeout=120, pause=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        pause()
    return value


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
