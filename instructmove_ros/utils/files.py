"""Bounded reads, and atomic writes after which a crash leaves the old file or the new one."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from instructmove_ros.errors import InstructMoveError, check_size


def open_regular(path: Path) -> BinaryIO:
    """Open a file to read. Refuses a pipe, which could block for ever and can be read only once."""
    if path.is_fifo() or path.is_char_device() or path.is_block_device():
        raise InstructMoveError(f"{path} is a pipe or a device; name an ordinary file")
    return path.open("rb")


def read_bounded(path: Path, limit: int) -> bytes:
    with open_regular(path) as file:
        data = file.read(limit + 1)
    check_size(str(path), len(data), limit)
    return data


@contextmanager
def open_atomic(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file that atomically replaces `path` when the block ends without error."""
    partial = path.with_name(f".{path.name}.part")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomic(path: Path, text: str | Iterable[str]) -> None:
    with open_atomic(path) as file:
        file.writelines(part.encode() for part in ([text] if isinstance(text, str) else text))


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has hard links.
        shutil.copy(source, target)


def version_of(path: Path) -> tuple[int, ...]:
    """Numbers that change when a file is written or replaced. A missing file has none."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def nearest_existing(path: Path) -> Path:
    """The path itself if it exists, or else its nearest ancestor that does."""
    return next(each for each in (path, *path.absolute().parents) if each.exists())


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to disk, so that it survives a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
