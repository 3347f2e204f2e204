"""How many of each source's episodes go into a dataset, and how often each of them does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

from instructmove_ros.data.export.selection import Recording, check_visible, files_under
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.user_instructions import OWN_TASK

PerSource = tuple[tuple[Path, int], ...]
"""The values of `--cap` or `--weight`: a path that is exported, and its number."""


@dataclass(frozen=True)
class Source:
    """A path that is exported. Files that are named one after another count as their folder."""

    path: Path
    cap: int | None = None
    weight: int = 1


class Mixture:
    """The sources of an export. A recording belongs to the first that holds it."""

    def __init__(self, paths: Sequence[Path], caps: PerSource, weights: PerSource) -> None:
        cap_of, weight_of = _by_path("--cap", caps, paths), _by_path("--weight", weights, paths)
        self.sources: list[Source] = []
        self._paths: list[tuple[Path, int]] = []
        for path in paths:
            source = Source(path, cap_of.get(path.resolve()), weight_of.get(path.resolve(), 1))
            if source == Source(path) and not path.is_dir():
                source = replace(source, path=path.parent)
            if path.is_dir() or self.sources[-1:] != [source]:
                self.sources.append(source)
            self._paths.append((path, len(self.sources) - 1))

    @cached_property
    def _numbers(self) -> dict[Path, int]:
        """Listed after the selection, so that it has what a run has added meanwhile."""
        named = reversed(self._paths)
        return {file.resolve(): number for path, number in named for file in files_under(path)}

    def number_of(self, recording: Recording) -> int:
        """The index of its source."""
        if recording.path not in self._numbers:  # It was there when it was selected.
            check_visible(recording.path, recording.length)
        return self._numbers[recording.path]

    def by_source(self, recordings: Iterable[Recording]) -> list[list[Recording]]:
        found: list[list[Recording]] = [[] for _ in self.sources]
        for recording in recordings:
            found[self.number_of(recording)].append(recording)
        return found

    def refuse_ineffective(self, recordings: Sequence[Recording], omitted: object) -> None:
        """Raises if, with these recordings, a cap or a weight has nothing to act on."""
        weights = set()
        for source, own in zip(self.sources, self.by_source(recordings), strict=True):
            if own:
                weights.add(source.weight)
            elif source != Source(source.path):
                raise InstructMoveError(
                    f"{source.path} has a cap or a weight, and no episode of its own to export; "
                    f"left out {omitted}"
                )
        if len(weights) == 1 and weights != {1}:
            raise InstructMoveError(
                "every episode has the same weight, which changes nothing; leave out --weight"
            )

    def within_caps(self, recordings: Sequence[Recording]) -> list[Recording]:
        """Those that the caps let in, in their order.

        One that is let in still is under a larger cap, or once another is taken away.
        """
        kept = {
            id(recording)
            for source, own in zip(self.sources, self.by_source(recordings), strict=True)
            for recording in _ranked(own)[: source.cap]
        }
        return [recording for recording in recordings if id(recording) in kept]


def _by_path(option: str, given: PerSource, paths: Sequence[Path]) -> dict[Path, int]:
    named, found = {path.resolve() for path in paths}, dict[Path, int]()
    for path, number in given:
        if path.resolve() not in named:
            raise InstructMoveError(
                f"{option} is for {path}, which is not among the sources; name it as one too, "
                "before any folder that holds it"
            )
        if found.setdefault(path.resolve(), number) != number:
            raise InstructMoveError(f"{option} is given twice for {path}; keep one")
    return found


def _ranked(recordings: Iterable[Recording]) -> list[Recording]:
    """Tasks take turns. Within a task, so do its folders, and a user's own instructions."""
    tasks: dict[str, dict[tuple[Path, str], list[Recording]]] = defaultdict(dict)
    for each in recordings:
        words = each.label.instruction if each.label.task == OWN_TASK else ""
        tasks[each.label.task].setdefault((each.path.parent, words), []).append(each)
    return list(_in_turn({task: list(_in_turn(groups)) for task, groups in tasks.items()}))


def _in_turn(groups: Mapping[Any, list[Recording]]) -> Iterator[Recording]:
    for turn in zip_longest(*(groups[key] for key in sorted(groups))):
        yield from filter(None, turn)
