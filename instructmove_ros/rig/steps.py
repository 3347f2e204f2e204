"""The control flow of every live session: a generator that yields to let a control period pass.

A session reads from top to bottom, and waits with `yield from monitor.until(...)`. Between two
steps its node reads the topics and answers services, in the same thread.
"""

from collections.abc import Callable, Generator, Iterator
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")

Steps = Generator[None, None, T]
"""Work that takes control periods, and ends with a value of type T."""


def together(*work: Iterator[None]) -> Steps[None]:
    """Takes a step of each in every period, until all have ended."""
    for _ in zip_longest(*work):
        yield


def unless(interrupted: Callable[[], object], work: Iterator[None]) -> Steps[None]:
    """Does the work, but abandons it as soon as `interrupted` is true."""
    for _ in work:
        yield
        if interrupted():
            return
