"""Exits with the intended status even while a policy's thread is still inside a call.

Python ends such a thread by force as it shuts down, and inside torch that aborts the process.
"""

import atexit
import os
import sys
from collections.abc import Callable
from typing import NoReturn

thread_closers: set[Callable[[], None]] = set()
"""A function to close each such thread. The thread removes its own as it ends."""


def exit_with(status: int) -> NoReturn:
    _close_threads()
    if thread_closers:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


@atexit.register
def _close_threads() -> None:
    for close in list(thread_closers):
        close()
