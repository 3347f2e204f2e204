"""Finds the recordings under some paths, and decides which of them are exported."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from instructmove_ros.data.export.labels import KINDS, label_of
from instructmove_ros.data.export.mcap_source import McapSource
from instructmove_ros.data.export.roboorchard_source import RoboOrchardSource, is_orchard
from instructmove_ros.data.export.source import EpisodeSource, Label, Size, camera_sizes
from instructmove_ros.data.recording.mcap_file import UNFINISHED_SUFFIX
from instructmove_ros.data.result import episode_path
from instructmove_ros.data.results_folder import read_results, read_settings
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.utils.parallel.shards import Shard, refuse_ungathered
from instructmove_ros.utils.progress import progress

VERDICTS = ("success", "kept", "failure", "unknown")

Spread = Callable[..., Generator]
"""`workers.spread`, with its workers given."""

_RESULTS = "results.jsonl"
_OPEN_ENDED = ("teleop", "deploy")
_FLAWED_ENDINGS = {f".mcap{UNFINISHED_SUFFIX}": "unfinished", ".mcap.discarded": "discarded"}
_SIDES = range(16, 2049)  # Those that a manifest can state.
_FILES_PER_WORKER = 50  # Opening fewer takes less time than starting a process.


@dataclass(frozen=True)
class Filter:
    """No tasks, or no splits, means all of them."""

    tasks: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ("success", "kept")
    include: tuple[str, ...] = ()
    """Of `KINDS`, those that are taken besides demonstrations for training."""

    def objection(self, label: Label) -> str:
        if label.flaw:
            return label.flaw
        if self.tasks and label.task not in self.tasks:
            return f"of task {label.task}"
        if self.splits and label.split not in self.splits:
            return f"of split {label.split or 'unknown'}"
        if kind := next((kind for kind in label.kinds if not self._asks_for(kind, label)), None):
            return f"{KINDS[kind]} (see --include {kind})"
        if set(label.verdicts).isdisjoint(self.verdicts):
            if label.deployed:
                return "from a deployment (see --verdict unknown)"
            return f"with the verdict {label.verdicts[0]} (see --verdict)"
        return ""

    def _asks_for(self, kind: str, label: Label) -> bool:
        """To name a held-out split or cell is to ask for it."""
        named = {"held-out": label.split in self.splits, "test-cells": label.task in self.tasks}
        return kind in self.include or named.get(kind, False)


@dataclass(frozen=True, slots=True)
class Candidate:
    path: Path
    label: Label
    robot: str
    sizes: tuple[Size, ...]
    length: int | None
    """In bytes."""
    versions: Mapping[str, str]


@dataclass
class Omissions:
    counts: Counter[str] = field(default_factory=Counter)
    """By reason."""
    faults: list[str] = field(default_factory=list)
    """A line naming each file that could not be used."""
    doubts: list[str] = field(default_factory=list)
    """A line about each thing that the user may have expected to be there."""

    def add_fault(self, fault: str) -> None:
        self.counts["faulty"] += 1
        self.faults.append(fault)

    def __str__(self) -> str:
        reasons = "; ".join(f"{count} {reason}" for reason, count in self.counts.most_common())
        return f"{self.counts.total()}: {reasons}" if reasons else "none"


def open_source(path: Path) -> EpisodeSource:
    return RoboOrchardSource(path) if is_orchard(path) else McapSource(path)


def fault_of(path: Path, error: InstructMoveError) -> str:
    return str(error) if str(error).startswith(str(path)) else f"{path} {error}"


def check_visible(path: Path, length: int | None) -> None:
    """Or a machine with another copy of a file, or none, would take it for a faulty one."""
    if _length(path) != length:
        raise InstructMoveError(
            f"{path} is missing, unreadable or has changed; "
            "export finished recordings, from a file system that every worker shares"
        )


def select(
    paths: Sequence[Path],
    wanted: Filter,
    instructions: Mapping[Path, str],
    spread: Spread,
    omitted: Omissions,
    shard: Shard | None = None,
) -> list[Candidate]:
    """In the order of `paths`, and by name within each."""
    if strays := [path for path in instructions if not os.access(path, os.F_OK)]:
        omitted.doubts.append(f"{len(strays)} instructions are for no file, such as {strays[0]}")
    listed = {}
    for path, label in _labelled(paths, omitted):
        if objection := label and wanted.objection(label):
            omitted.counts[objection] += 1
        else:
            listed[path] = label
    chosen = []
    for found in _open_all(dict(shard.share(listed.items())) if shard else listed, spread):
        if isinstance(found, str):
            omitted.add_fault(found)
        elif objection := wanted.objection(found.label):
            omitted.counts[objection] += 1
        elif (text := instructions.get(found.path, found.label.instruction)).strip():
            chosen.append(replace(found, label=replace(found.label, instruction=text)))
        else:
            omitted.counts["with no instruction (see --instructions)"] += 1
    return _without_copies(chosen, omitted)


def _labelled(paths: Sequence[Path], omitted: Omissions) -> Iterator[tuple[Path, Label | None]]:
    """Each file once. The label is that of its result line; None if it is in no run folder."""
    results = cache(partial(_read_results, omitted))
    for path in paths:
        refuse_ungathered(path)
    for run in {file.parent.resolve() for path in paths for file in path.rglob(_RESULTS)}:
        absent = (name for name in results(run) or () if not (run / episode_path(name)).exists())
        omitted.counts.update("with no recording" for _ in absent)
    seen: set[Path] = set()
    for file in (file.resolve() for path in paths for file in _files(path)):
        lines = results(file.parents[1]) if file.parent.name == "episodes" else None
        flaw = next((why for end, why in _FLAWED_ENDINGS.items() if file.name.endswith(end)), "")
        if file in seen:
            omitted.counts["given twice"] += 1
        elif flaw or ".recovered" in file.name:
            omitted.counts[flaw or "cut short by a crash"] += 1
        elif lines is not None and file.stem not in lines:
            omitted.counts[f"not listed in {_RESULTS}"] += 1
        else:
            yield file, None if lines is None else lines[file.stem]
        seen.add(file)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    endings = (".mcap", *_FLAWED_ENDINGS)
    found = sorted(p for p in path.rglob("*") if p.name.endswith(endings) and not p.is_dir())
    if not found:
        raise InstructMoveError(f"{path} holds no episodes; evaluate records them with --record")
    return found


def _read_results(omitted: Omissions, run: Path) -> dict[str, Label] | None:
    if not (run / _RESULTS).is_file():
        return None
    results, mode = read_results(run), ""
    with suppress(InstructMoveError, FileNotFoundError):  # Export itself needs no `run.json`.
        settings = RunSettings.among(read_settings(run), run)
        mode = settings.mode
        left = settings.intended - sum(not result.void for result in results.values())
        if left > 0 and settings.mode not in _OPEN_ENDED:
            omitted.doubts.append(f"{run} is unfinished, with {left} to go")
    return {name: label_of(result, mode, listed=True) for name, result in results.items()}


def _length(path: Path) -> int | None:
    return path.stat().st_size if os.access(path, os.R_OK) else None


def _open_all(listed: Mapping[Path, Label | None], spread: Spread) -> list[Candidate | str]:
    """Each one's candidate or fault, in order."""
    opened: dict[Path, Candidate | str] = {}
    files = [(path, _length(path), label) for path, label in listed.items()]
    opening = spread(_open, files, most=len(files) // _FILES_PER_WORKER)
    with closing(opening), progress(len(listed)) as advance:
        for path, found in opening:
            opened[path] = found
            advance("")
    return [opened[path] for path in listed]


def _open(item: tuple[Path, int | None, Label | None]) -> tuple[Path, Candidate | str]:
    path, length, label = item
    check_visible(path, length)
    try:
        if not path.is_file():
            raise InstructMoveError("is not a file")
        source = open_source(path)
        sizes = tuple(sorted(camera_sizes(source)))
        if any(side not in _SIDES for size in sizes for side in size):
            raise InstructMoveError(f"has images outside {_SIDES[0]} to {_SIDES[-1]} pixels")
        label = label or source.label()
        return path, Candidate(path, label, source.robot.name, sizes, length, source.versions)
    except InstructMoveError as error:
        return path, fault_of(path, error)


def _without_copies(candidates: list[Candidate], omitted: Omissions) -> list[Candidate]:
    """Only files of equal length are read to compare them."""
    by_length = defaultdict(list)
    for candidate in candidates:
        by_length[candidate.length].append(candidate.path)
    copies = set()
    for paths in (paths for paths in by_length.values() if len(paths) > 1):
        first: dict[bytes, Path] = {}
        for path in paths:
            with path.open("rb") as file:
                if first.setdefault(hashlib.file_digest(file, "sha256").digest(), path) != path:
                    copies.add(path)
    omitted.counts.update("given twice" for _ in copies)
    return [candidate for candidate in candidates if candidate.path not in copies]
