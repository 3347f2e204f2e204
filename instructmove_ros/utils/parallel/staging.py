"""Work in progress, in folders whose names nobody else has.

A worker that was given up for dead may still be writing, so none writes where work is kept. It is
kept by renaming, which is a single step on NFS too.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import read_bounded, write_whole
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

_PREFIX = ".drafts-"
_TERMS = "terms.json"


def new_draft(parent: Path, prefix: str = "") -> Path:
    """Unlike a temporary folder, it has the user's usual permissions."""
    path = parent.absolute() / f"{prefix}{uuid4().hex}"
    path.mkdir()
    return path


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A folder in which to make drafts, which goes with whatever is left in it."""
    drafts = new_draft(folder, _PREFIX)
    try:
        yield drafts
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def clear_drafts(folder: Path) -> None:
    """Those of killed commands. Call it only with the folder to yourself."""
    for drafts in folder.glob(f"{_PREFIX}*"):
        shutil.rmtree(drafts, ignore_errors=True)


def settle(draft: Path, target: Path) -> None:
    """Of all who offer a folder of files for this name, the first has it for good."""
    try:
        draft.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        shutil.rmtree(draft, ignore_errors=True)


def propose(target: Path, terms: dict[str, Any]) -> dict[str, Any]:
    """Makes a folder with these terms, unless another process has. Gives those that stand."""
    if not target.exists():
        with drafting(target.parent) as draft:
            write_whole(draft / _TERMS, json.dumps(terms, indent=2) + "\n")
            settle(draft, target)
    if (standing := terms_of(target)) is None:
        raise InstructMoveError(f"{target} is in the way; move it, or choose another folder")
    return standing


def terms_of(folder: Path) -> dict[str, Any] | None:
    try:
        terms = json_object(read_bounded(folder / _TERMS, MAX_JSON_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return None
    if terms is None:
        raise InstructMoveError(f"{folder / _TERMS} is damaged; delete {folder} to begin again")
    return terms
