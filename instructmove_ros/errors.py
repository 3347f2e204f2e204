"""The one error that users are meant to read."""

from collections.abc import Collection, Iterable


class InstructMoveError(Exception):
    """A problem that the user can fix. Its text is one line: the cause, then the remedy."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InstructMoveError:
    """The error for a name that is not among `choices`."""
    return InstructMoveError(f"unknown {kind} {name!r}; choose from: {', '.join(choices)}")


def choose(kind: str, name: str, choices: Collection[str]) -> str:
    """The entry of `choices` that `name` spells, in any letter case."""
    for choice in choices:
        if choice.lower() == name.strip().lower():
            return choice
    raise unknown(kind, name, choices)
