"""Scratch folders with unique names, and committing them by rename.

A worker that was given up for dead may still be writing, so none writes straight to the final
place. A rename is atomic on NFS too.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import read_bounded, write_atomic
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

_PREFIX = ".drafts-"
_METADATA = "terms.json"


def make_unique_dir(parent: Path, prefix: str = "") -> Path:
    """Make a uniquely named folder. Unlike `mkdtemp`'s, it has the user's usual permissions."""
    path = parent.absolute() / f"{prefix}{uuid4().hex}"
    path.mkdir()
    return path


@contextmanager
def scratch_dir(folder: Path) -> Iterator[Path]:
    """Yield a new scratch folder inside `folder`, and delete it afterwards with what it holds."""
    scratch = make_unique_dir(folder, _PREFIX)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def clear_scratch_dirs(folder: Path) -> None:
    """Delete the scratch folders of killed commands. Call it only under an exclusive lock."""
    for scratch in folder.glob(f"{_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def commit_dir(source: Path, target: Path) -> None:
    """Rename `source` to `target`. If another process got there first, discard `source`."""
    try:
        source.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        shutil.rmtree(source, ignore_errors=True)


def create_once(target: Path, metadata: dict[str, Any]) -> dict[str, Any]:
    """Create a folder with this metadata unless it exists. Returns the metadata that it holds."""
    if not target.exists():
        with scratch_dir(target.parent) as scratch:
            write_atomic(scratch / _METADATA, json.dumps(metadata, indent=2) + "\n")
            commit_dir(scratch, target)
    if (stored := read_metadata(target)) is None:
        raise InstructMoveError(f"{target} is in the way; move it, or choose another folder")
    return stored


def read_metadata(folder: Path) -> dict[str, Any] | None:
    try:
        metadata = json_object(read_bounded(folder / _METADATA, MAX_JSON_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return None
    if metadata is None:
        raise InstructMoveError(f"{folder / _METADATA} is damaged; delete {folder} to begin again")
    return metadata
