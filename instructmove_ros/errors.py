"""The one error that users are meant to read."""

import errno
from collections.abc import Collection, Iterable

EXPLAINED = 2
"""The exit status of a process that has already printed why it failed."""


class InstructMoveError(ValueError):
    """A problem that the user can fix. Its text is one line: the cause, then the remedy."""


def explain(error: InstructMoveError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        remedy = (
            "free some space"
            if error.errno == errno.ENOSPC
            else "check the path and its permissions"
        )
        return f"{where}{error.strerror}; {remedy}"
    return str(error)


def unknown(kind: str, name: object, choices: Iterable[str]) -> InstructMoveError:
    """The error for a name that is not among `choices`."""
    return InstructMoveError(f"unknown {kind} {name!r}; choose from: {', '.join(choices)}")


def choose(kind: str, name: str, choices: Collection[str]) -> str:
    """The entry of `choices` that `name` spells, in any letter case."""
    for choice in choices:
        if choice.lower() == name.strip().lower():
            return choice
    raise unknown(kind, name, choices)
