"""Reads files within limits, and replaces them in one step, so that a crash leaves old or new."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from instructmove_ros.errors import InstructMoveError, check_size


def open_regular(path: Path) -> BinaryIO:
    """A pipe could keep us waiting for ever, and would be empty for the next process to read it."""
    if path.is_fifo() or path.is_char_device() or path.is_block_device():
        raise InstructMoveError(f"{path} is a pipe or a device; name an ordinary file")
    return path.open("rb")


def read_bounded(path: Path, limit: int) -> bytes:
    with open_regular(path) as file:
        data = file.read(limit + 1)
    check_size(str(path), len(data), limit)
    return data


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, text: str | Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(part.encode() for part in ([text] if isinstance(text, str) else text))


def nearest_existing(path: Path) -> Path:
    """The path itself, or else the one under which it would be made."""
    return next(each for each in (path, *path.absolute().parents) if each.exists())


def sync(path: Path) -> None:
    """A file or a folder's entries will then survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
