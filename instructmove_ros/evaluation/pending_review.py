"""The note of a guided trial whose review is not over, so that a resumed run offers it again."""

from collections.abc import Mapping
from pathlib import Path

from instructmove_ros.data.result import Result
from instructmove_ros.utils.files import read_bounded, write_atomic

_NOTE = ".unreviewed"
_MAX_BYTES = 1024


def note_review(folder: Path, name: str) -> None:
    """Call it before the trial begins, since a crash may leave its verdict and nothing else."""
    write_atomic(folder / _NOTE, name)


def forget_review(folder: Path) -> None:
    (folder / _NOTE).unlink(missing_ok=True)


def pending_review(folder: Path, results: Mapping[str, Result]) -> Result | None:
    """The result that awaits its review. A void one has nothing left to decide."""
    try:
        name = read_bounded(folder / _NOTE, _MAX_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return None
    result = results.get(name)
    return result if result and not result.void else None
