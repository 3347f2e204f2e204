"""Writes contact sheets and markers, and tells them from other files of the same names.

Each ends in a line with its own digest, which readers of PNG and PDF pass over. So one that has
been edited since is the user's.
"""

import hashlib
import os
from pathlib import Path

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import open_atomic

_MAX_BYTES = 100_000_000


def write(path: Path, content: bytes) -> None:
    if not is_replaceable(path):
        raise InstructMoveError(
            f"{path} is not this command's own, or has been edited; move it, or name another file"
        )
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InstructMoveError(f"cannot write in {path.parent}; choose a folder that you can")
    with open_atomic(path) as file:
        file.write(content + _signature(content))


def is_replaceable(path: Path) -> bool:
    """Whether nothing is there, or only what `write` wrote."""
    if not path.is_file() or path.is_symlink() or path.stat().st_size > _MAX_BYTES:
        return not os.path.lexists(path)
    data = path.read_bytes()
    return data.endswith(_signature(data[: -len(_signature(b""))]))


def _signature(content: bytes) -> bytes:
    return f"\n% instructmove {hashlib.sha256(content).hexdigest()[:16]}\n".encode()
