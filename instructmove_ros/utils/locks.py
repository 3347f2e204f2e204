"""File locks that are released when their process ends, however it ends.

They are on files opened for writing, since NFS passes no other kind on to its server.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from instructmove_ros.errors import InstructMoveError

_LOCK_FILE = ".lock"
_LOCAL_ONLY = {"nolock", "local_lock=all", "local_lock=flock", "localflock"}  # NFS's and Lustre's.


class InUseError(InstructMoveError):
    """Another process holds a folder."""


def try_lock(path: Path, *, shared: bool = False) -> IO[bytes] | None:
    """Lock a file without waiting. Returns it, to close when done, or None if it is taken."""
    file = path.open("a+b")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        file.close()
        if isinstance(error, BlockingIOError):
            return None
        raise InstructMoveError(
            f"{path.parent} is on a file system without locks; choose a folder on another"
        ) from None
    return file


@contextmanager
def lock_folder(
    folder: Path, refusal: str, *, shared: bool = False, name: str = _LOCK_FILE
) -> Iterator[None]:
    """Lock a folder, or raise `InUseError(refusal)`. Shared locks admit each other."""
    path = folder / name
    while file := try_lock(path, shared=shared):
        with file:
            # The last holder may have removed the file between our opening and locking it.
            if _is_same_file(file, path):
                try:
                    yield
                finally:
                    if not shared:
                        path.unlink(missing_ok=True)
                return
    raise InUseError(refusal)


def may_be_locked(folder: Path) -> bool:
    """Whether a process holds the folder, or was killed while it did. It takes no lock itself."""
    return (folder / _LOCK_FILE).exists()


def local_lock_option(folder: Path, mounts: Path = Path("/proc/self/mounts")) -> str | None:
    """The mount option, if any, that keeps locks in this folder from reaching other machines."""
    rows = (line.split() for line in mounts.read_text(errors="replace").splitlines())
    options = {Path(row[1].replace(r"\040", " ")): row[3].split(",") for row in rows}
    folder = folder.resolve()
    mounted = next((options[each] for each in (folder, *folder.parents) if each in options), [])
    return next((option for option in mounted if option in _LOCAL_ONLY), None)


def _is_same_file(file: IO[bytes], path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False
