"""Counts the plays of a trial that an error ended, where the very same trial is played again.

Each leaves an empty file, since workers on several machines may note one at once.
"""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from instructmove_ros.data.policy_fingerprint import Fingerprint, digest
from instructmove_ros.data.result import Result
from instructmove_ros.tasks.spec import Spec

_FOLDER = ".voids"


def note_void(folder: Path, trial: Spec | Result, fingerprint: Fingerprint | None) -> None:
    """Counts one void play. With no fingerprint, it counts for the next policy to play it."""
    (folder / _FOLDER).mkdir(exist_ok=True)
    (folder / _FOLDER / f"{_stem(trial, fingerprint)}.{uuid4().hex}").touch()


def with_voids(folder: Path, result: Result) -> Result:
    """The result with its void plays added. Those of a policy that has since changed are not."""
    stems = {_stem(result, result.fingerprint), _stem(result, None)}
    count = sum(1 for stem in stems for _ in folder.glob(f"{_FOLDER}/{stem}.*"))
    return result.model_copy(update={"earlier_voids": result.earlier_voids + count})


def pending_voids(folder: Path) -> int:
    """The number of void plays of trials that have no result yet."""
    return len(list(folder.glob(f"{_FOLDER}/*")))


def forget_voids(folder: Path, name: str) -> None:
    """Deletes a trial's void markers. Call it once its result is stored."""
    for note in folder.glob(f"{_FOLDER}/{name}.*"):
        note.unlink()
    with suppress(OSError):  # It is not there, or not yet empty.
        (folder / _FOLDER).rmdir()


def _stem(trial: Spec | Result, fingerprint: Fingerprint | None) -> str:
    facts = trial.split, trial.instruction, fingerprint and fingerprint.model_dump()
    return f"{trial.name}.{digest(facts)}"
