"""Ends a process with its own status, though a policy's thread may still be in a call.

Python ends such a thread by force as it shuts down, and inside torch that aborts the process.
"""

import atexit
import os
import sys
from collections.abc import Callable
from typing import NoReturn

thread_closers: set[Callable[[], None]] = set()
"""One for each such thread, which removes it as it ends."""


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
