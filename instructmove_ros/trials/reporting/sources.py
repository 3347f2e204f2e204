"""Finds run folders, and reads what a report needs from them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from instructmove_ros.cluster.shards import refuse_ungathered
from instructmove_ros.config import BACKENDS, load_config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.library import BUILT_IN
from instructmove_ros.policies.fingerprint import digest
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.section import Section
from instructmove_ros.tasks.robofollow.cells import round_size
from instructmove_ros.tasks.scenes import DEFAULT_TIME_LIMIT, ROBOFOLLOW_TIME_LIMIT
from instructmove_ros.trials.folder import read_results, read_settings
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.series import is_robofollow
from instructmove_ros.trials.summary import Setting

_NOT_TRIALS = {
    "demonstrations": "the expert's demonstrations",
    "teleop": "teleoperated demonstrations",
    "deploy": "a deployment",
}
_USUAL_OPTIONS = PolicyOptions().model_dump(mode="json")
_USUAL_RESOLUTION = (224, 224)
_OF_THE_SCORE = {
    "limits": tuple(Limits.model_fields),
    "arms": ("control", "rate", "gripper_effort"),
    "cameras": ("rate",),
    "simulation": ("quality", "vendor_meshes"),
    "emulation": ("firmware", "poses"),
}
"""The parts of a configuration that can change one."""
_PLAYING = ("execution", "horizon", "latency", "max_age", "policy_args")


def video_path(folder: Path, result: Result) -> Path:
    return folder / "videos" / f"{result.name}.mp4"


class Settings(Section):
    """The part of `run.json` that a report needs. The files that it names may be long gone."""

    mode: str = "batch"
    tasks: tuple[str, ...] = ()
    episodes: int = 0
    rounds: int = 0
    objects: tuple[str, ...] = (BUILT_IN,)
    randomize: tuple[str, ...] = ()
    time_limit: float | None = None
    robofollow_time_limit: float | None = None
    library: str = ""
    resolution: tuple[int, ...] = ()
    config: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict)
    policy: str = ""
    backend: str = ""
    plan: str = ""
    policies: tuple[dict[str, Any], ...] = ()
    backends: tuple[str, ...] = ()
    trials: int = 0
    """These four are a plan's."""

    @classmethod
    def among(cls, settings: dict[str, Any], folder: Path) -> Self:
        needed = {key: settings.get(key) for key in cls.model_fields}
        return cls.checked(needed, str(folder / "run.json"))

    @property
    def intended(self) -> int:
        """How many trials the run set out to do."""
        each = (self.episodes or self.rounds * (round_size(task) or 0) for task in self.tasks)
        return self.trials or sum(each)

    def setup(self, task: str) -> str:
        """What is unusual about its scenes."""
        usual = ROBOFOLLOW_TIME_LIMIT if is_robofollow(task) else DEFAULT_TIME_LIMIT
        limit = (is_robofollow(task) and self.robofollow_time_limit) or self.time_limit
        objects = [Path(each).name for each in self.objects]
        parts = (
            objects != [BUILT_IN] and f"objects {' + '.join(objects)}",
            self.randomize and f"randomised {' + '.join(self.randomize)}",
            limit not in (None, usual) and f"{limit:g} s limit",
        )
        return ", ".join(part for part in parts if part)

    def rig(self) -> str:
        """What else is unusual, of all that can change a score."""
        backend = self.backend if self.backend in BACKENDS else "sim"
        usual = _by_name(load_config(None, backend).model_dump(mode="json"), backend)
        own = _by_name(self.config, backend).items()
        parts = [f"{name} {value}" for name, value in own if value != usual.get(name)]
        if self.resolution and self.resolution != _USUAL_RESOLUTION:
            parts.insert(0, "{}x{} cameras".format(*self.resolution))
        if self.mode == "real_time" and backend == "sim":
            parts.insert(0, "in real time")
        return ", ".join(parts)


@dataclass(eq=False)
class Source:
    """A run folder, as it was when read."""

    path: Path
    settings: Settings
    results: dict[str, Result]
    remaining: int = 0
    name: str = ""
    repeated: int = 0
    """How many of its results are counted from another folder."""

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        settings = Settings.among(read_settings(path) if (path / "run.json").exists() else {}, path)
        if settings.mode in _NOT_TRIALS:
            return cls(path, settings, {}, name=name)
        results = read_results(path)
        done = sum(not result.void for result in results.values())
        return cls(path, settings, results, max(settings.intended - done, 0), name)

    @property
    def other_use(self) -> str | None:
        """What it holds, if not trials."""
        return _NOT_TRIALS.get(self.settings.mode)

    @property
    def intended(self) -> int:
        return self.remaining + sum(not result.void for result in self.results.values())

    @property
    def unfinished(self) -> bool:
        """A mere copy is not, since the folder that it repeats speaks for the run."""
        return self.remaining > 0 and not 0 < self.repeated == len(self.results)

    @cached_property
    def _rig(self) -> str:
        return self.settings.rig()

    def setting_of(self, result: Result) -> Setting:
        run = self.settings
        return Setting.of(result, run.setup(result.task), self._rig, run.library[:8])

    def entry(self, name: str) -> dict[str, Any]:
        """The policy that a name stood for here, with its options."""
        named = (e for e in self.settings.policies if name == (e.get("name") or e.get("policy")))
        return next(named, self.settings.options | {"policy": self.settings.policy or name})

    def options_in_words(self, name: str) -> str:
        """How that policy's chunks were played, and its arguments, where unusual."""
        entry = self.entry(name)
        own = {k: entry[k] for k in _PLAYING if entry.get(k) not in (None, _USUAL_OPTIONS.get(k))}
        arguments = own.pop("policy_args", None)
        own |= arguments if isinstance(arguments, dict) else {}
        return ", ".join(f"{key} {value}" for key, value in own.items())


def _by_name(config: dict[str, Any], backend: str) -> dict[str, Any]:
    found = {"planner": config["planner"]} if "planner" in config else {}
    for section, keys in _OF_THE_SCORE.items():
        values = config.get(section)
        if isinstance(values, dict) and (section != "emulation" or backend == "emulated"):
            found |= {f"{section}.{key}": _short(values[key]) for key in keys if key in values}
    return found


def _short(value: Any) -> Any:
    if isinstance(value, dict):
        return digest(value)[:6]
    return Path(value).name if isinstance(value, str) else value


def find_sources(folders: Sequence[Path]) -> list[Source]:
    """Every run folder at or under these, once."""
    found: set[Path] = set()
    for folder in folders:
        here = set(_run_folders(folder))
        if not here:
            raise InstructMoveError(
                f"there is no results.jsonl at or under {folder}; give a run's folder"
            )
        found |= here
    parent = os.path.commonpath([path.parent for path in found])
    names = {path: os.fsencode(path.relative_to(parent)).decode(errors="replace") for path in found}
    return [Source.read(path, names[path]) for path in sorted(found)]


def _run_folders(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for folder, below, files in os.walk(top, onerror=refuse, followlinks=True):
        path = Path(folder).resolve()
        refuse_ungathered(Path(folder), below=False)
        if path in seen:
            below.clear()
        elif "results.jsonl" in files:
            yield path
        seen.add(path)
