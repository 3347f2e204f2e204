"""A run: what was asked for, and the folder that holds what came of it."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.objects.library import SPLITS
from instructmove_ros.policies.names import policy_name
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.section import Section
from instructmove_ros.tasks.families import DEFAULT_TIME_LIMIT, TASKS, make_spec
from instructmove_ros.tasks.spec import MAX_SEED, Seed, Spec, TimeLimit
from instructmove_ros.trials.result import Result

MAX_EPISODES = 1_000_000

_PRODUCTS = ("results.jsonl", "summary.json", "report.html", "episodes", "videos")

Key = tuple[str, int]
"""A task and a seed."""


def _task_names(tasks: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(choose("task", task, TASKS) for task in tasks))


class Run(Section):
    """Stored as `run.json`. Two runs are the same if they differ at most in `episodes`."""

    format: Literal[1] = 1
    mode: Literal["batch", "demonstrations", "lockstep", "real_time"] = "batch"
    backend: str = "sim"
    robot: Annotated[str, AfterValidator(lambda name: load_robot(name).name)] = "dual_piperx"
    tasks: Annotated[tuple[str, ...], AfterValidator(_task_names)]
    split: Annotated[str, AfterValidator(lambda name: choose("split", name, SPLITS))] = "seen"
    seed: Seed = 0
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)]
    """For each task."""
    policy: Annotated[str, AfterValidator(policy_name)] = "expert"
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT
    record: bool = False
    resolution: tuple[int, int] = (224, 224)
    config: Config = Config()

    @model_validator(mode="after")
    def _last_seed_is_valid(self) -> Self:
        if self.seed + self.episodes - 1 > MAX_SEED:
            raise ValueError(f"seeds go up to {MAX_SEED}")
        return self

    def trials(self) -> list[Key]:
        return [(task, self.seed + index) for task in self.tasks for index in range(self.episodes)]

    def spec(self, key: Key) -> Spec:
        return make_spec(*key, split=self.split, robot=self.robot, time_limit=self.time_limit)


class RunFolder:
    """Results are appended as they come, so a run that is cut short resumes where it was."""

    def __init__(self, path: Path, run: Run) -> None:
        """Checks that the folder is free for this run. Nothing is written yet."""
        self.path, self.run = path, run
        self._results_file = path / "results.jsonl"
        self._settings_file = path / "run.json"
        self.results: dict[Key, Result] = {}
        existing = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise InstructMoveError(
                f"cannot write to {path}; choose a folder that you can write to"
            )
        self._refuse_another_run()

    @contextmanager
    def opened(self) -> Iterator[Self]:
        """Holds the folder, so that two processes cannot fill it at once."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise InstructMoveError(
                f"cannot write to {self.path}: {error.strerror}; choose another folder"
            ) from None
        try:
            self._lock(descriptor)
            self._refuse_another_run()
            write_whole(self._settings_file, self.run.model_dump_json(indent=2) + "\n")
            self._load_results()
            yield self
        finally:
            os.close(descriptor)

    def remaining(self) -> list[Key]:
        return [key for key in self.run.trials() if key not in self.results]

    def add(self, result: Result) -> None:
        with self._results_file.open("a", encoding="utf-8") as file:
            file.write(result.model_dump_json() + "\n")
            file.flush()
            os.fsync(file.fileno())
        self.results[result.task, result.seed] = result

    def sort_results(self) -> None:
        """So that the file is the same whichever worker finished first."""
        self.results = dict(sorted(self.results.items()))
        lines = (result.model_dump_json() + "\n" for result in self.results.values())
        write_whole(self._results_file, lines)

    def discard_if_empty(self) -> None:
        """A run that ended before it made anything leaves its folder free for another."""
        if not self.results and not (self.path / "episodes").exists():
            self._results_file.unlink()
            self._settings_file.unlink()

    def _lock(self, descriptor: int) -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InstructMoveError(
                f"{self.path} is in use by a run that is still going; choose another folder"
            ) from None

    def _refuse_another_run(self) -> None:
        if not self._settings_file.exists():
            for name in _PRODUCTS:
                if (self.path / name).exists():
                    raise InstructMoveError(
                        f"{self.path} already holds {name} from another run; choose another folder"
                    )
            return
        old = Run.checked(self._settings_file.read_bytes(), str(self._settings_file))
        for key, value in old.model_dump(mode="json").items():
            new = self.run.model_dump(mode="json")[key]
            if new < value if key == "episodes" else new != value:
                was = "another config" if key == "config" else f"{key} {json.dumps(value)}"
                raise InstructMoveError(
                    f"{self.path} holds another run, with {was}; choose another folder"
                )

    def _load_results(self) -> None:
        if self._results_file.exists():
            *lines, last = self._results_file.read_bytes().split(b"\n")
            with suppress(ValueError):  # A crash can cut the last line short; its trial runs again.
                json.loads(last)
                lines.append(last)
            for number, line in enumerate(lines, 1):
                if line.strip():
                    result = Result.checked(line, f"{self._results_file}, line {number}")
                    self.results[result.task, result.seed] = result
        self.sort_results()


def new_folder(kind: str) -> Path:
    return Path("runs") / f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"


def write_whole(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file in one step, so that a crash leaves either the old text or the new."""
    partial = path.with_name(path.name + ".partial")
    with partial.open("w", encoding="utf-8") as file:
        file.writelines([text] if isinstance(text, str) else text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
