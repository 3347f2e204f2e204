"""Remembers Ctrl-C, since pyarrow and PyAV drop a KeyboardInterrupt in some of their calls."""

import signal
from typing import NoReturn

_received: list[int] = []


def handle_interrupts() -> None:
    """Makes SIGTERM act as Ctrl-C, and notes both. A background job goes on ignoring Ctrl-C."""
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)


def raise_if_interrupted() -> None:
    """For work that is still running, though it may have been told to end."""
    if _received:
        raise KeyboardInterrupt


def _interrupt(number: int, _: object) -> NoReturn:
    _received.append(number)
    raise KeyboardInterrupt
