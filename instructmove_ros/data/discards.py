"""A folder's `discarded/`: the takes that were set aside, each with a note of why."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from instructmove_ros.data.recording.recovery import stored_result
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.files import version_of, write_atomic
from instructmove_ros.utils.schema import StrictModel

SUFFIX = ".mcap.discarded"


class DiscardNote(StrictModel):
    """Why a take was discarded, stored as `discarded/NAME.json`. Release 0.1 wrote none."""

    format: Literal[1] = 1
    seed: int
    again: bool
    """Whether its instruction is to be repeated, and not skipped."""
    why: str = ""
    result: Result | None = None
    """Its line of the results, with any edits. None for a scene that was skipped unrecorded."""


class Discards:
    """A folder's discarded takes. It reads each file once, for as long as that stays the same."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "discarded"
        self._notes: dict[str, tuple[tuple[int, ...], DiscardNote | None]] = {}
        self._stored: dict[str, tuple[tuple[int, ...], Result]] = {}

    def recording(self, name: str) -> Path:
        return self.path / f"{name}{SUFFIX}"

    def names(self) -> list[str]:
        """The names of the discarded recordings, the most recently discarded last."""
        return self._oldest_first(SUFFIX)

    def notes(self) -> dict[str, DiscardNote]:
        """Each take's note by name, the oldest first."""
        return {name: note for name in self._oldest_first(".json") if (note := self.note(name))}

    def note(self, name: str) -> DiscardNote | None:
        file, note = self._note_file(name), None
        version = version_of(file)
        if name not in self._notes or self._notes[name][0] != version:
            with suppress(InstructMoveError, OSError):
                note = DiscardNote.from_file(file)
            self._notes[name] = version, note
        return self._notes[name][1]

    def result(self, name: str) -> Result:
        """A take's result, from its note or its recording. A damaged note raises: it has edits."""
        if (note := self.note(name)) is None and self._note_file(name).exists():
            note = DiscardNote.from_file(self._note_file(name))
        if note and note.result:
            return note.result
        version = version_of(self.recording(name))
        if name not in self._stored or self._stored[name][0] != version:
            self._stored[name] = version, stored_result(self.recording(name))
        return self._stored[name][1]

    def write_note(self, name: str, note: DiscardNote) -> None:
        self.path.mkdir(exist_ok=True)
        write_atomic(self._note_file(name), note.model_dump_json() + "\n")

    def remove_note(self, name: str) -> None:
        self._note_file(name).unlink(missing_ok=True)

    def _note_file(self, name: str) -> Path:
        return self.path / f"{name}.json"

    def _oldest_first(self, suffix: str) -> list[str]:
        found = []
        for file in self.path.glob(f"*{suffix}"):
            with suppress(FileNotFoundError):  # Another process has just restored it.
                found.append((file.stat().st_ctime_ns, file.name.removesuffix(suffix)))
        return [name for _, name in sorted(found)]
