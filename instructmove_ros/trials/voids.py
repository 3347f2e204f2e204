"""Counts the plays of a trial that an error ended, where the very same trial is played again.

Each leaves an empty file, since workers on several machines may note one at once.
"""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from instructmove_ros.policies.fingerprint import Fingerprint, digest
from instructmove_ros.trials.result import Result

_FOLDER = ".voids"


def note_void(folder: Path, name: str, fingerprint: Fingerprint | None) -> None:
    (folder / _FOLDER).mkdir(exist_ok=True)
    (folder / _FOLDER / f"{_stem(name, fingerprint)}.{uuid4().hex}").touch()


def with_voids(folder: Path, result: Result) -> Result:
    """Those of another policy do not count, as when a class has been mended since."""
    count = len(list(folder.glob(f"{_FOLDER}/{_stem(result.name, result.fingerprint)}.*")))
    return result.model_copy(update={"earlier_voids": result.earlier_voids + count})


def forget_voids(folder: Path, name: str) -> None:
    """Call it once the trial's result is stored."""
    for note in folder.glob(f"{_FOLDER}/{name}.*"):
        note.unlink()
    with suppress(OSError):  # It is not there, or not yet empty.
        (folder / _FOLDER).rmdir()


def _stem(name: str, fingerprint: Fingerprint | None) -> str:
    return f"{name}.{digest(fingerprint and fingerprint.model_dump())}"
