"""A folder whose takes can be discarded and restored. A crash at any moment loses none."""

import os
from pathlib import Path
from typing import Any

from instructmove_ros.data.discards import SUFFIX, DiscardNote, Discards
from instructmove_ros.data.result import Result, episode_path
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError, choose


class TakeFolder(ResultsFolder):
    """A folder of takes. The kept ones are in `episodes/`, and the others in `discarded/`.

    Where a recording lies decides which it is, since a crash may leave its result line behind.
    """

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        super().__init__(path, settings)
        self.discards = Discards(path)

    def discarded(self) -> list[str]:
        """The discarded takes' names, the most recently discarded last."""
        return self.discards.names()

    def discard(self, result: Result, *, again: bool, why: str = "") -> None:
        """Sets a take aside. `again` is whether a collection is to repeat its instruction."""
        with self.editing():
            name = result.name
            if not (file := self.path / episode_path(name)).exists():
                raise InstructMoveError(f"{file} has been moved away, so it cannot be discarded")
            place, result = _vacant(self.discards.recording(name)), self.results.get(name, result)
            note = DiscardNote(seed=result.seed, again=again, why=why, result=result)
            self.discards.write_note(name, note)
            file.rename(place)
            if name in self.results:
                self._replace(name, None)

    def restore(self, name: str, *, replacing: bool = True) -> Result:
        """Brings a take back. If `replacing`, its `other_takes` are discarded."""
        with self.editing():
            if not (names := self.discarded()):
                raise InstructMoveError("nothing has been discarded")
            name = choose("discarded take", name.removesuffix(SUFFIX), names)
            result, place = self.discards.result(name), _vacant(self.path / episode_path(name))
            if result.name != name:
                file = self.discards.recording(name)
                raise InstructMoveError(f"{file} holds {result.name}; give it that name again")
            if result.stop_reason == "discarded":
                result = result.model_copy(update={"stop_reason": "kept"})
            if replacing:
                self._make_way_for(result)
            self._replace(name, result)
            self.discards.recording(name).rename(place)
            self.discards.remove_note(name)
            return result

    def other_takes(self, result: Result) -> list[Result]:
        """The other kept takes of its scene. A collection keeps one; a deployment keeps all."""
        if self.settings["mode"] != "teleop":
            return []
        same = (each for each in self.results.values() if each.seed == result.seed)
        others = (each for each in same if each.name != result.name)
        return [each for each in others if (self.path / episode_path(each.name)).exists()]

    def _make_way_for(self, result: Result) -> None:
        for other in self.other_takes(result):
            self.discard(other, again=True, why=f"{result.name} took its place")


def _vacant(path: Path) -> Path:
    """The path, with its folder made. A rename would silently replace a file there."""
    if os.path.lexists(path):
        raise InstructMoveError(f"{path} is in the way; move it, and try again")
    path.parent.mkdir(exist_ok=True)
    return path
