"""A folder that gets its name only once it is whole."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from instructmove_ros.errors import InstructMoveError


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Gives an empty folder, hidden beside `out`. It clears what a killed export left there."""
    target = out.resolve()
    _refuse_used(out, target)
    staging = target.with_name(f".{target.name}.instructmove-partial")
    staging.mkdir(parents=True, exist_ok=True)
    lock = os.open(staging, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise InstructMoveError(
            f"{out} is being written by another export; choose another folder"
        ) from None
    try:
        dataset = staging / "dataset"
        shutil.rmtree(dataset, ignore_errors=True)
        dataset.mkdir()
        yield dataset
        for path in (*dataset.rglob("*"), dataset):
            _sync(path)
        _refuse_used(out, target)
        dataset.rename(target)
        _sync(target.parent)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        os.close(lock)


def _refuse_used(out: Path, target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InstructMoveError(f"{out} exists and is not an empty folder; choose another --out")
    if target.is_mount() or target == Path.cwd():
        raise InstructMoveError(f"{out} cannot be replaced; choose a new folder inside it")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
