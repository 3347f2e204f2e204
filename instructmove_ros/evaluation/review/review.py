"""Answers the review page's questions about one folder. Each answer is short work."""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.evaluation.audit import Audit, AuditedTrial, agreement, can_be_audited
from instructmove_ros.evaluation.review import auditing
from instructmove_ros.evaluation.review.descriptions import Json, details, row
from instructmove_ros.evaluation.review.edits import TRIAL_MODES, Editor, update_report
from instructmove_ros.evaluation.review.playback import Playback
from instructmove_ros.evaluation.review.runs import ReviewedEpisode, ReviewedRun, find_run_folders
from instructmove_ros.evaluation.review.timeline import Timeline
from instructmove_ros.utils.files import version_of

_SLICE = 0.1  # Seconds of work on a timeline, before a request for images gets its turn.
_MOST_OPEN = 4


@dataclass
class _Opened:
    playback: Playback
    timeline: Timeline | None = None

    def close(self) -> None:
        self.playback.close()
        if self.timeline:
            self.timeline.close()


class Review:
    """The review of the runs under one folder, with a method for each of the page's requests.

    `run` is a run folder's path from the top one, as `episodes` gives it. `name` is an episode's.
    """

    def __init__(self, top: Path) -> None:
        self._top = top
        self._runs: dict[str, ReviewedRun] = {}
        self._editors: dict[str, tuple[object, Editor]] = {}
        self._open: dict[object, _Opened] = {}
        self._draw: auditing.DrawnTrial | None = None
        self.outdated: set[Path] = set()
        """The folders whose reports lack an edit."""

    def episodes(self, known: str = "") -> Json:
        """The whole list, unless its version is the `known` one."""
        runs = self._find_runs()
        version = sha256(repr([(n, r.version) for n, r in runs.items()]).encode()).hexdigest()[:16]
        if version == known:
            return {"version": version}
        rows, errors, found = [], [run.error for run in runs.values() if run.error], None
        try:
            found = agreement((run.path, run.results) for run in runs.values())
        except (InstructMoveError, OSError) as error:
            errors.append(explain(error))
        for name, run in runs.items():
            audited = _audited(run)
            rows += [
                row(run, e, audited.get(e.name)) | {"run": name} for e in run.episodes.values()
            ]
        return {
            "version": version,
            "folder": _printable(self._top),
            "trials": any(run.mode in TRIAL_MODES for run in runs.values()),
            "blind": any(run.blind and not run.error for run in runs.values()),
            "auditable": any(any(map(can_be_audited, r.results.values())) for r in runs.values()),
            "agreement": found and {"rate": str(found.rate), "percent": found.rate.percent},
            "errors": errors,
            "rows": rows,
        }

    def episode(self, run: str, name: str) -> Json:
        folder, episode = self._find(run, name)
        return details(folder, episode, _audited(folder).get(name)) | {"run": run}

    def recording(self, run: str, name: str) -> Json:
        playback = self._opened(*self._find(run, name)).playback
        spec = playback.episode.spec
        named = spec.goal.object_ids if spec.goal else []
        return {
            "duration": playback.duration,
            "cameras": list(playback.episode.robot.cameras),
            "objects": {o.id: {"label": o.category, "named": o.id in named} for o in spec.objects},
        }

    def frames(self, run: str, name: str, second: int) -> bytes:
        return _packed(self._opened(*self._find(run, name)).playback, second, boxes=True)

    def timeline(self, run: str, name: str) -> Json:
        folder, episode = self._find(run, name)
        opened = self._opened(folder, episode)
        timeline = opened.timeline or Timeline(
            opened.playback.episode, opened.playback.duration, whole=folder.mode == "teleop"
        )
        opened.timeline = None  # So that one which meets damage is never taken for finished.
        timeline.advance(_SLICE)
        opened.timeline = timeline
        return timeline.as_json()

    def edit(self, run: str, name: str, action: str, seen: str, text: bytes) -> Json:
        folder, _ = self._find(run, name)
        settings = version_of(folder.path / "run.json")
        if run not in self._editors or self._editors[run][0] != settings:
            self._editors[run] = settings, Editor(folder.path)
        self.outdated.add(folder.path)
        return {"message": self._editors[run][1].edit(name, action, text, seen)}

    def audit(self) -> Json:
        """The next trial. Its length is left out too, since a success ends a trial early."""
        with _anonymous("the audit cannot be read or stored; check audit.json and its folder"):
            progress = auditing.progress_of(list(self._find_runs().values()))
        found: Json = {"audited": progress.audited, "population": progress.population}
        self._draw = draw = progress.draw
        if draw is None or (result := draw.episode.result) is None:
            return found
        words = result.corrections[0].was if result.corrections else result.instruction
        found |= {"alias": draw.alias, "instruction": words}
        with suppress(InstructMoveError, OSError):
            episode = self._opened(draw.run, draw.episode).playback.episode
            found |= {"cameras": list(episode.robot.cameras), "limit": episode.spec.time_limit}
        return found

    def audit_frames(self, alias: str, second: int) -> bytes:
        draw = self._drawn(alias)
        with _anonymous("the recording is missing or damaged"):
            return _packed(self._opened(draw.run, draw.episode).playback, second, boxes=False)

    def audit_verdict(self, alias: str, verdict: str) -> Json:
        draw, self._draw = self._drawn(alias), None
        with _anonymous("the verdict was not stored; it may have one already"):
            auditing.record(draw, verdict)
        self.outdated.add(draw.run.path)
        return self.audit()

    def update_reports(self) -> None:
        """A folder that a run holds stays outdated, in case that run has written its report."""
        for path in list(self.outdated):
            self.outdated.remove(path)
            if not update_report(path):
                self.outdated.add(path)

    def _drawn(self, alias: str) -> auditing.DrawnTrial:
        if self._draw is None:
            self.audit()
        if self._draw is None or self._draw.alias != alias:
            raise InstructMoveError("the audit has moved on, perhaps in another tab")
        return self._draw

    def _find_runs(self) -> dict[str, ReviewedRun]:
        paths = {_printable(p.relative_to(self._top)): p for p in find_run_folders(self._top)}
        self._runs = {name: self._runs.get(name) or ReviewedRun(p) for name, p in paths.items()}
        for run in self._runs.values():
            run.refresh()
        return self._runs

    def _find(self, run: str, name: str) -> tuple[ReviewedRun, ReviewedEpisode]:
        if folder := self._runs.get(run) or self._find_runs().get(run):
            folder.refresh()
            if episode := folder.episodes.get(name):
                return folder, episode
        raise InstructMoveError("that episode is no longer in the folder")

    def _opened(self, run: ReviewedRun, episode: ReviewedEpisode) -> _Opened:
        if not (episode.result and (path := run.recording(episode))):
            raise InstructMoveError(f"{episode.name} has no recording")
        key = path, version_of(path)
        opened = self._open.pop(key, None) or _Opened(Playback(path, episode.result.duration))
        self._open[key] = opened
        if len(self._open) > _MOST_OPEN:
            self._open.pop(next(iter(self._open))).close()
        return opened


def _audited(run: ReviewedRun) -> dict[str, AuditedTrial]:
    with suppress(InstructMoveError, OSError):  # The list says so.
        if audit := Audit.read(run.path):
            return audit.trials
    return {}


@contextmanager
def _anonymous(message: str) -> Iterator[None]:
    """Replaces an error, since a path would give away the trial, and perhaps its policy."""
    try:
        yield
    except (InstructMoveError, OSError):
        raise InstructMoveError(message) from None


def _packed(playback: Playback, second: int, *, boxes: bool) -> bytes:
    """The length of a JSON header, the header, and the JPEGs that it lists."""
    frames = playback.second(second, boxes=boxes) if second <= playback.duration else []
    listed = [
        {"camera": f.camera, "time": f.time, "size": len(f.jpeg), "boxes": f.boxes} for f in frames
    ]
    end = playback.duration if second + 1 > playback.duration else None
    header = json.dumps({"frames": listed, "end": end}).encode()
    return b"".join([struct.pack(">I", len(header)), header, *(frame.jpeg for frame in frames)])


def _printable(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
