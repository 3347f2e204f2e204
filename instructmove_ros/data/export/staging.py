"""Builds a dataset in a hidden folder, which gets its name only once it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import sync
from instructmove_ros.utils.locks import lock_folder
from instructmove_ros.utils.parallel.shards import ShardStore
from instructmove_ros.utils.parallel.staging import clear_scratch_dirs


@contextmanager
def staging_dir(out: Path) -> Iterator[Path]:
    """The hidden folder beside `out` in which it is made. It stays only if it holds work."""
    target = out.resolve()
    _refuse_used(out, target)
    folder = target.with_name(f".{target.name}.instructmove-partial")
    if folder.is_symlink():
        raise InstructMoveError(f"{folder} is a link; remove it, or choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def busy_message(out: Path) -> str:
    return f"{out} is being written by another export; choose another folder"


@contextmanager
def staged_dataset(out: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `out` on success. It clears a killed export's remains."""
    target = out.resolve()
    with staging_dir(out) as staging, lock_folder(staging, busy_message(out)):
        dataset, shard_store = staging / "dataset", ShardStore(staging)
        clear_scratch_dirs(staging)
        shutil.rmtree(dataset, ignore_errors=True)
        dataset.mkdir()
        try:
            yield dataset
            for path in (*dataset.rglob("*"), dataset):
                sync(path)
            _refuse_used(out, target)
            dataset.rename(target)
            sync(target.parent)
            shard_store.remove()
        finally:
            shutil.rmtree(dataset, ignore_errors=True)
            with suppress(OSError):
                shard_store.remove_if_empty()


def _refuse_used(out: Path, target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InstructMoveError(f"{out} exists and is not an empty folder; choose another --out")
    if target.is_mount() or target == Path.cwd():
        raise InstructMoveError(f"{out} cannot be replaced; choose a new folder inside it")
