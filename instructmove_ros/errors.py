"""The errors that users are meant to read, and the checks that raise them."""

import errno
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

EXIT_USER_ERROR = 2
"""The exit status of a process that has already printed why it failed."""

_MAX_NAME = 200  # Characters of a user's input that a message quotes.


class InstructMoveError(ValueError):
    """A problem that the user can fix. Its text is one line: the cause, then the remedy."""


def explain(error: InstructMoveError | OSError) -> str:
    """The one-line message for an error: its cause, then the remedy."""
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        disk_full = error.errno == errno.ENOSPC
        remedy = "free some space" if disk_full else "check the path and its permissions"
        return f"{where}{error.strerror}; {remedy}"
    return str(error)


@contextmanager
def prefix_errors(where: str) -> Iterator[None]:
    """Put `where` before the message of any user error raised inside the block."""
    try:
        yield
    except InstructMoveError as error:
        raise InstructMoveError(f"{where}: {error}") from None


def unknown(kind: str, name: object, choices: Iterable[str]) -> InstructMoveError:
    """The error for a name that is not among `choices`."""
    shown = repr(name)[:_MAX_NAME]
    return InstructMoveError(f"unknown {kind} {shown}; choose from: {', '.join(choices)}")


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InstructMoveError(f"{what} may be {limit:,} bytes at most; make it smaller")


def check_format(what: str, found: object, newest: int) -> None:
    """Refuse an unknown format number. Call it first, since a newer format may differ anywhere."""
    if str(found).removesuffix(".0") not in map(str, range(1, newest + 1)):
        raise InstructMoveError(
            f"{what} has format {str(found)[:_MAX_NAME]}, and this release knows up to {newest}; "
            "upgrade instructmove_ros to read it"
        )


def choose(kind: str, name: str, choices: Collection[str]) -> str:
    """The entry of `choices` that `name` spells, in any letter case."""
    for choice in choices:
        if choice.lower() == name.strip().lower():
            return choice
    raise unknown(kind, name, choices)


class PolicyError(InstructMoveError):
    """The policy gave no usable answer. A trial that it ends is void, and is played again."""
