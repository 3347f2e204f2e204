"""Finds the recordings under some paths, and decides which of them are exported."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from instructmove_ros.data.export.labels import KINDS, label_of, of_correction, of_whole
from instructmove_ros.data.export.mcap_source import McapSource
from instructmove_ros.data.export.roboorchard_source import RoboOrchardSource, is_roboorchard
from instructmove_ros.data.export.source import EpisodeSource, Label, Takeover, recorded_lenses
from instructmove_ros.data.recording.mcap_file import UNFINISHED_SUFFIX
from instructmove_ros.data.result import episode_path
from instructmove_ros.data.results_file import RESULTS
from instructmove_ros.data.results_folder import read_results, read_settings
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.utils.parallel.shards import Shard, refuse_ungathered
from instructmove_ros.utils.progress import progress

VERDICTS = ("success", "kept", "failure", "unknown")

ParallelMap = Callable[..., Generator]
"""`pool.parallel_map`, with its workers given."""

_OPEN_ENDED = ("teleop", "deploy")
_UNUSABLE_SUFFIXES = {f".mcap{UNFINISHED_SUFFIX}": "unfinished", ".mcap.discarded": "discarded"}
_NO_CORRECTION = "takeovers without a correction (idle, or ended by a stop or fault)"
_WITH_MISTAKES = (
    "runs that were taken over are exported whole, and no trainer reads `intervention` by itself, "
    "so it would learn the policy's mistakes; "
    "to train, leave out --verdict, or add --corrections-only"
)
_FILES_PER_WORKER = 50  # Opening fewer takes less time than starting a process.


@dataclass(frozen=True)
class EpisodeFilter:
    """Which episodes to export. No tasks, or no splits, means all of them."""

    tasks: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ("success", "kept")
    include: tuple[str, ...] = ()
    """The `KINDS` that are taken besides demonstrations for training."""
    corrections_only: bool = False

    def skip_reason(self, label: Label) -> str:
        """Why an episode is left out; empty if it is not."""
        if label.flaw:
            return label.flaw
        if self.corrections_only and not label.deployed:
            return "not from a deployment"
        if self.tasks and label.task not in self.tasks:
            return f"of task {label.task}"
        if self.splits and label.split not in self.splits:
            return f"of split {label.split or 'unknown'}"
        if kind := next((kind for kind in label.kinds if not self._asks_for(kind, label)), None):
            return f"{KINDS[kind]} (see --include {kind})"
        if set(label.verdicts).isdisjoint(self.verdicts):
            if label.deployed and "unknown" in label.verdicts:
                return "from a deployment (see --verdict unknown)"
            return f"with the verdict {label.verdicts[0]} (see --verdict)"
        return ""

    def _asks_for(self, kind: str, label: Label) -> bool:
        """Whether a kind is included. To name a held-out split or cell is to ask for it."""
        named = {"held-out": label.split in self.splits, "test-cells": label.task in self.tasks}
        return kind in self.include or named.get(kind, False)


@dataclass(frozen=True, slots=True)
class Recording:
    """What selection has learnt of one recording."""

    path: Path
    label: Label
    robot: str
    lenses: Mapping[str, Intrinsics]  # By camera, at the size of its images.
    with_depth: tuple[str, ...]  # Those of its cameras that have any.
    camera_rate: int
    is_live: bool
    length: int | None  # In bytes.
    versions: Mapping[str, str]
    takeovers: tuple[Takeover, ...] = ()
    corrected: Takeover | None = None
    """The takeover whose correction alone is the episode. None for the whole recording."""


@dataclass
class Omissions:
    """The recordings that an export left out, and why."""

    counts: Counter[str] = field(default_factory=Counter)  # By reason.
    errors: list[str] = field(default_factory=list)
    """A line naming each file that could not be used."""
    warnings: list[str] = field(default_factory=list)
    """A line about each thing that the user may have expected to be there."""

    def add_error(self, error: str) -> None:
        self.counts["faulty"] += 1
        self.errors.append(error)

    def __str__(self) -> str:
        reasons = "; ".join(f"{count} {reason}" for reason, count in self.counts.most_common())
        return f"{self.counts.total()}: {reasons}" if reasons else "none"


def open_source(path: Path) -> EpisodeSource:
    return RoboOrchardSource(path) if is_roboorchard(path) else McapSource(path)


def error_message(path: Path, error: InstructMoveError) -> str:
    return str(error) if str(error).startswith(str(path)) else f"{path} {error}"


def check_visible(path: Path, length: int | None) -> None:
    """Raises if this machine has no copy of a file or another, lest it be taken for faulty."""
    if _length(path) != length:
        raise InstructMoveError(
            f"{path} is missing, unreadable or has changed; "
            "export finished recordings, from a file system that every worker shares"
        )


def select(
    paths: Sequence[Path],
    wanted: EpisodeFilter,
    instructions: Mapping[Path, str],
    parallel_map: ParallelMap,
    omitted: Omissions,
    shard: Shard | None = None,
    *,
    cameras: Sequence[str] = (),
) -> list[Recording]:
    """The recordings to export, in the order of `paths` and by name within each."""
    if strays := [path for path in instructions if not os.access(path, os.F_OK)]:
        omitted.warnings.append(f"{len(strays)} instructions are for no file, such as {strays[0]}")
    listed = {}
    for path, label in _labelled(paths, omitted):
        # Only its file says whether a deployment has corrections.
        if label and (
            reason := wanted.skip_reason(of_correction(label) if label.deployed else label)
        ):
            omitted.counts[reason] += 1
        else:
            listed[path] = label
    chosen = []
    listed = dict(shard.select(listed.items())) if shard else listed
    for found in _open_all(listed, cameras, parallel_map):
        if isinstance(found, str):
            omitted.add_error(found)
        elif reason := _skip_reason(found, wanted):
            omitted.counts[reason] += 1
        elif (text := instructions.get(found.path, found.label.instruction)).strip():
            chosen.append(replace(found, label=replace(found.label, instruction=text)))
        else:
            omitted.counts["with no instruction (see --instructions)"] += 1
    files = _without_copies(chosen, omitted)
    return [episode for file in files for episode in _episodes(file, wanted, omitted)]


def _skip_reason(found: Recording, wanted: EpisodeFilter) -> str:
    if found.takeovers:
        return wanted.skip_reason(of_correction(found.label))
    return "with no takeover" if wanted.corrections_only else wanted.skip_reason(found.label)


def _episodes(found: Recording, wanted: EpisodeFilter, omitted: Omissions) -> list[Recording]:
    """A recording's episodes. A run that was taken over gives its corrections, unless the verdicts
    ask for its policy's rows too."""
    if not found.takeovers:
        return [found]
    if not (wanted.corrections_only or wanted.skip_reason(whole := of_whole(found.label))):
        if _WITH_MISTAKES not in omitted.warnings:
            omitted.warnings.append(_WITH_MISTAKES)
        return [replace(found, label=whole)]
    omitted.counts["taken over, but for their corrections (see --verdict unknown)"] += 1
    omitted.counts.update(_NO_CORRECTION for each in found.takeovers if not each.correction)
    label = of_correction(found.label)
    return [replace(found, label=label, corrected=t) for t in found.takeovers if t.correction]


def _labelled(paths: Sequence[Path], omitted: Omissions) -> Iterator[tuple[Path, Label | None]]:
    """Each file once, with the label of its result line; None if it is in no run folder."""
    results = cache(partial(_read_results, omitted))
    for path in paths:
        refuse_ungathered(path)
    for run in {file.parent.resolve() for path in paths for file in path.rglob(RESULTS)}:
        absent = (name for name in results(run) or () if not (run / episode_path(name)).exists())
        omitted.counts.update("with no recording" for _ in absent)
    seen: set[Path] = set()
    for file in (file.resolve() for path in paths for file in files_under(path)):
        lines = results(file.parents[1]) if file.parent.name == "episodes" else None
        flaw = next((why for end, why in _UNUSABLE_SUFFIXES.items() if file.name.endswith(end)), "")
        if file in seen:
            omitted.counts["given twice"] += 1
        elif flaw or ".recovered" in file.name:
            omitted.counts[flaw or "cut short by a crash"] += 1
        elif lines is not None and file.stem not in lines:
            omitted.counts[f"not listed in {RESULTS}"] += 1
        else:
            yield file, None if lines is None else lines[file.stem]
        seen.add(file)


def files_under(path: Path) -> list[Path]:
    """The recordings in a folder, finished or not, or else the file itself."""
    if not path.is_dir():
        return [path]
    endings = (".mcap", *_UNUSABLE_SUFFIXES)
    found = sorted(p for p in path.rglob("*") if p.name.endswith(endings) and not p.is_dir())
    if not found:
        raise InstructMoveError(f"{path} holds no episodes; evaluate records them with --record")
    return found


def _read_results(omitted: Omissions, run: Path) -> dict[str, Label] | None:
    if not (run / RESULTS).is_file():
        return None
    results, mode = read_results(run), ""
    with suppress(InstructMoveError, FileNotFoundError):  # Export itself needs no `run.json`.
        settings = RunSettings.from_settings(read_settings(run), run)
        mode = settings.mode
        left = settings.intended - sum(not result.void for result in results.values())
        if left > 0 and settings.mode not in _OPEN_ENDED:
            omitted.warnings.append(f"{run} is unfinished, with {left} to go")
    return {name: label_of(result, mode, listed=True) for name, result in results.items()}


def _length(path: Path) -> int | None:
    return path.stat().st_size if os.access(path, os.R_OK) else None


def _open_all(
    listed: Mapping[Path, Label | None], cameras: Sequence[str], parallel_map: ParallelMap
) -> list[Recording | str]:
    """Each file's description or error message, in order."""
    opened: dict[Path, Recording | str] = {}
    files = [(path, _length(path), label) for path, label in listed.items()]
    opening = parallel_map(
        partial(_open, cameras), files, max_workers=len(files) // _FILES_PER_WORKER
    )
    with closing(opening), progress(len(listed)) as advance:
        for path, found in opening:
            opened[path] = found
            advance("")
    return [opened[path] for path in listed]


def _open(
    cameras: Sequence[str], item: tuple[Path, int | None, Label | None]
) -> tuple[Path, Recording | str]:
    path, length, label = item
    check_visible(path, length)
    try:
        if not path.is_file():
            raise InstructMoveError("is not a file")
        source = open_source(path)
        lenses, label = recorded_lenses(source, cameras), label or source.label()
        return path, Recording(
            path,
            label,
            robot=source.robot.name,
            lenses=lenses,
            with_depth=tuple(source.robot.with_depth_cameras.cameras),
            camera_rate=source.camera_rate,
            is_live=source.is_live,
            length=length,
            versions=source.versions,
            takeovers=source.takeovers() if label.deployed else (),
        )
    except InstructMoveError as error:
        return path, error_message(path, error)


def _without_copies(recordings: list[Recording], omitted: Omissions) -> list[Recording]:
    """Drops duplicate files. Only those of equal size are read to compare them."""
    lengths = Counter(recording.length for recording in recordings)
    first: dict[bytes, Path] = {}
    copies = set()
    for path in (recording.path for recording in recordings if lengths[recording.length] > 1):
        with path.open("rb") as file:
            if first.setdefault(hashlib.file_digest(file, "sha256").digest(), path) != path:
                copies.add(path)
    omitted.counts.update("given twice" for _ in copies)
    return [recording for recording in recordings if recording.path not in copies]
