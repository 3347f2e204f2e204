"""The Gymnasium space of instructions.

Gymnasium's own `Text` holds a fixed alphabet, while a user's objects may be named in any. And an
`AsyncVectorEnv` reads it from shared memory only once, before anything has been written there.
"""

import multiprocessing
import string
import sys
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import utils as vector

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.tasks.user_instructions import MAX_LENGTH

_PADDING = len(string.printable)
_OTHERS = _PADDING + 1  # Added to the code point of a character that is not printable ASCII.


class InstructionSpace(spaces.Text):
    """Any text that is short enough. Samples are ASCII, which flattens as it does in `Text`."""

    def __init__(self) -> None:
        super().__init__(MAX_LENGTH, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


class _SharedInstructions(Sequence[str]):
    """What the workers last wrote. Like the arrays beside it, it changes until it is copied."""

    def __init__(self, space: InstructionSpace, rows: Array) -> None:
        self._space, self._rows = space, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return _unflatten(self._space, self._rows[index])

    def __eq__(self, other: object) -> bool:
        return tuple(self) == other

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain tuple."""
        return tuple, (tuple(self),)


class _Batch(spaces.Tuple):
    """One instruction for each environment, copied or not."""

    def contains(self, x: Any) -> bool:
        return super().contains(tuple(x) if isinstance(x, _SharedInstructions) else x)


@vector.batch_space.register(InstructionSpace)
def _batch(space: InstructionSpace, n: int = 1) -> _Batch:
    plain: Any = vector.batch_space.dispatch(spaces.Text)(space, n)
    return _Batch(plain.spaces, seed=deepcopy(plain.np_random))


@spaces.flatten_space.register(InstructionSpace)
def _flatten_space(space: InstructionSpace) -> spaces.Box:
    return spaces.Box(0, _OTHERS + sys.maxunicode, (space.max_length,), np.int32)


@spaces.flatten.register(InstructionSpace)
def _flatten(space: InstructionSpace, text: str) -> Array:  # type: ignore[misc]
    if len(text) > space.max_length:
        raise InstructMoveError(
            f"{text[:30]!r}... is over {space.max_length} characters long; shorten it"
        )
    codes = np.full(space.max_length, _PADDING, np.int32)
    codes[: len(text)] = [
        space.character_index(c) if c in space.character_set else _OTHERS + ord(c) for c in text
    ]
    return codes


@spaces.unflatten.register(InstructionSpace)
def _unflatten(space: InstructionSpace, codes: Array) -> str:  # type: ignore[misc]
    used = map(int, codes[codes != _PADDING])
    return "".join(space.character_list[c] if c < _PADDING else chr(c - _OTHERS) for c in used)


@vector.create_shared_memory.register(InstructionSpace)
def _create(space: InstructionSpace, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.Array(np.dtype(np.int32).char, [_PADDING] * (n * space.max_length))


@vector.read_from_shared_memory.register(InstructionSpace)
def _read(space: InstructionSpace, shared_memory: Any, n: int = 1) -> _SharedInstructions:
    return _SharedInstructions(space, _rows(space, shared_memory))


@vector.write_to_shared_memory.register(InstructionSpace)
def _write(space: InstructionSpace, index: int, value: str, shared_memory: Any) -> None:
    _rows(space, shared_memory)[index] = _flatten(space, value)


def _rows(space: InstructionSpace, shared_memory: Any) -> Array:
    return np.frombuffer(shared_memory.get_obj(), np.int32).reshape(-1, space.max_length)
