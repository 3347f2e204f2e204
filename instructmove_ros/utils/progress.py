"""Progress bars and warnings in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from instructmove_ros.utils.interrupts import raise_if_interrupted

_LINES = 20  # A run of up to this many trials prints each; a longer one logs about this many.


def console(*, stderr: bool = False) -> Console:
    """A rich console with markup off, so that users' text is printed as it is."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class Advance(Protocol):
    """Counts one more item as done, or else takes `count` as the number that are."""

    def __call__(self, line: str, count: int | None = None, /) -> None: ...


@contextmanager
def progress(total: int, done: int = 0) -> Iterator[Advance]:
    """Show a progress bar. Yields a function to call with a line about each finished item."""
    screen = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left")
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", total=total, completed=done)

        def advance(line: str, count: int | None = None) -> None:
            nonlocal done
            done = done + 1 if count is None else count
            bar.update(task, completed=done)
            logged = not screen.is_terminal and done % max(1, total // _LINES) == 0
            if line and (total <= _LINES or logged):
                screen.print(f"[{done}/{total}] {line}", soft_wrap=True)
            raise_if_interrupted()

        yield advance


def warner() -> Callable[[str], None]:
    """A function that prints a warning to stderr, and skips lines that it has already printed."""
    return cache(partial(console(stderr=True).print, soft_wrap=True))
