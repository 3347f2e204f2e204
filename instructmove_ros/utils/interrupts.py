"""Remembers Ctrl-C, since pyarrow and PyAV drop a KeyboardInterrupt in some of their calls."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_received: list[int] = []


def handle_interrupts() -> None:
    """Makes SIGTERM act as Ctrl-C, and notes both. A background job goes on ignoring Ctrl-C."""
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)


@contextmanager
def noting_interrupts() -> Iterator[None]:
    """Notes Ctrl-C until the exit, in a program that is not ours, unless that handles it itself."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _received.clear()


def raise_if_interrupted() -> None:
    """For work that is still running, though it may have been told to end."""
    if _received:
        raise KeyboardInterrupt


def _interrupt(number: int, _: object) -> NoReturn:
    _received.append(number)
    raise KeyboardInterrupt
