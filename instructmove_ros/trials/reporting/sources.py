"""Finds run folders, and sorts their trials into groups that may be counted together."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.library import BUILT_IN
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.tasks.robofollow.cells import round_size
from instructmove_ros.tasks.scenes import DEFAULT_TIME_LIMIT, ROBOFOLLOW_TIME_LIMIT
from instructmove_ros.tasks.spec import LANGUAGES
from instructmove_ros.trials.folder import read_results, read_settings
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.summary import Setting, TaskSummary, summarize_task

_Key = TypeVar("_Key")

_NOT_TRIALS = {
    "demonstrations": "the expert's demonstrations",
    "teleop": "teleoperated demonstrations",
    "deploy": "a deployment",
}
_USUAL_OPTIONS = PolicyOptions().model_dump(mode="json")
_ADDED_LATER = {"override", "episode", "blind", "lost", "problems", "damaged"}
"""A copy of a folder may differ from it in these."""


def video_path(folder: Path, result: Result) -> Path:
    return folder / "videos" / f"{result.name}.mp4"


def is_robofollow(task: str) -> bool:
    return task.startswith("robofollow/")


@dataclass(eq=False)
class Source:
    """A run folder, as it was when read."""

    path: Path
    settings: dict[str, Any]
    results: dict[str, Result]
    remaining: int = 0
    name: str = ""
    repeated: int = 0
    """How many of its results another folder has too."""

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        settings = read_settings(path) if (path / "run.json").exists() else {}
        source = cls(path, settings, {}, name=name)
        if not source.other_use:
            source.results = read_results(path)
            done = sum(not result.void for result in source.results.values())
            source.remaining = max(_intended(settings) - done, 0)
        return source

    @property
    def other_use(self) -> str | None:
        """What it holds, if not trials."""
        return _NOT_TRIALS.get(str(self.settings.get("mode")))

    @cached_property
    def setups(self) -> dict[str, str]:
        """By task."""
        return {task: self._setup(task) for task in {r.task for r in self.results.values()}}

    def _setup(self, task: str) -> str:
        usual = ROBOFOLLOW_TIME_LIMIT if is_robofollow(task) else DEFAULT_TIME_LIMIT
        objects = [Path(each).name for each in self.settings.get("objects") or [BUILT_IN]]
        randomized = self.settings.get("randomize")
        limit = self.settings.get("time_limit") or usual
        parts = (
            objects != [BUILT_IN] and f"objects {' + '.join(objects)}",
            randomized and f"randomised {' + '.join(randomized)}",
            limit != usual and f"{limit:g} s limit",
        )
        return ", ".join(part for part in parts if part)

    @cached_property
    def manner(self) -> str:
        """How the policy was run. A policy that is run in two ways counts as two."""
        options = (self.settings.get("options") or {}).items()
        unusual = sorted((key, value) for key, value in options if value != _USUAL_OPTIONS.get(key))
        return repr((unusual, self.settings.get("mode") == "real_time"))


def _intended(settings: dict[str, Any]) -> int:
    """How many trials a run set out to do. A plan's share says so itself."""
    episodes, rounds = settings.get("episodes"), settings.get("rounds") or 0
    return settings.get("trials") or sum(
        episodes or rounds * (round_size(task) or 0) for task in settings.get("tasks") or ()
    )


class Trial(NamedTuple):
    result: Result
    source: Source


@dataclass(eq=False)
class Group:
    """One policy's trials of one task in one setting."""

    task: str
    policy: str
    setting: Setting
    trials: list[Trial] = field(default_factory=list)
    anchor: str = ""
    """Where the page lists them."""

    @property
    def heading(self) -> dict[str, str]:
        return {"policy": self.policy, "task": self.task, **dict(self.setting)}

    @cached_property
    def counted(self) -> list[Result]:
        return [trial.result for trial in self.trials if not trial.result.void]

    @cached_property
    def summary(self) -> TaskSummary:
        played = [trial.result for trial in self.trials]
        return summarize_task(self.task, self.policy, self.setting, played)

    @cached_property
    def _by_scene(self) -> dict[tuple[int, str, str], list[Result]]:
        scenes = defaultdict(list)
        for result in self.counted:
            scenes[result.seed, result.scene, result.instruction].append(result)
        return scenes

    def pairs(self, other: Self) -> list[tuple[Result, Result]]:
        """Trials of the same seed, layout and words. Repeats of a scene are paired in order."""
        theirs = other._by_scene
        return [
            pair
            for scene, ours in self._by_scene.items()
            for pair in zip(ours, theirs.get(scene, ()), strict=False)
        ]


def collect(groups: Iterable[Group], key: Callable[[Group], _Key]) -> dict[_Key, list[Group]]:
    collected = defaultdict(list)
    for group in groups:
        collected[key(group)].append(group)
    return dict(collected)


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
        if path in seen:
            below.clear()
        elif "results.jsonl" in files:
            yield path
        seen.add(path)


def group_trials(sources: Iterable[Source]) -> list[Group]:
    shares: dict[tuple[str, Setting], dict[Source, _Series]] = defaultdict(dict)
    for source in sources:
        for name, result in source.results.items():
            share = shares[result.policy, Setting.of(result, source.setups[result.task])]
            share.setdefault(source, {})[name] = Trial(result, source)
    groups: dict[tuple[str, str, Setting], Group] = {}
    for (policy, setting), share in shares.items():
        for name, trials in _named(policy, _without_copies(share.values())):
            for trial in sorted(trials, key=lambda t: (t.result.seed, t.result.take)):
                key = trial.result.task, name, setting
                groups.setdefault(key, Group(*key)).trials.append(trial)
    ordered = sorted(groups.values(), key=_order)
    for number, group in enumerate(ordered, 1):
        group.anchor = f"g{number}"
    return ordered


_Series = dict[str, Trial]
"""One folder's trials of a policy in a setting, by name."""


def _without_copies(shares: Iterable[_Series]) -> list[_Series]:
    """A folder is a copy of another, perhaps an older one, if all that both have is the same."""
    kept: list[_Series] = []
    holders: dict[str, set[int]] = defaultdict(set)
    for share in sorted(shares, key=len, reverse=True):
        overlapping = sorted(set().union(*(holders[name] for name in share)))
        index = next((i for i in overlapping if _agree(share, kept[i])), len(kept))
        if index == len(kept):
            kept.append({})
        for name, trial in share.items():
            if known := kept[index].get(name):
                trial, spare = sorted((known, trial), key=_worth, reverse=True)
                spare.source.repeated += 1
            kept[index][name] = trial
            holders[name].add(index)
    return kept


def _agree(first: _Series, second: _Series) -> bool:
    return all(
        first[name].result.model_dump(exclude=_ADDED_LATER)
        == second[name].result.model_dump(exclude=_ADDED_LATER)
        for name in first.keys() & second.keys()
    )


def _worth(trial: Trial) -> tuple[bool, ...]:
    result, source = trial
    return bool(result.override), video_path(source.path, result).exists(), bool(result.blind)


def _named(policy: str, series: list[_Series]) -> Iterator[tuple[str, list[Trial]]]:
    """Folders that carry on with other seeds are pooled. Others are named after their folders.

    One address may have served two checkpoints, and a scene played twice is not two scenes.
    """
    sources = [next(iter(each.values())).source for each in series]
    scenes = [{(result.task, result.seed) for result, _ in each.values()} for each in series]
    apart = len(set().union(*scenes)) == sum(map(len, scenes))
    if apart and len({source.manner for source in sources}) == 1:
        yield policy, [trial for each in series for trial in each.values()]
        return
    for source, each in zip(sources, series, strict=True):
        trials = list(each.values())
        # A plan's shares then have one name on every backend.
        folder = source.name.removesuffix(f"/{trials[0].result.backend}")
        yield f"{policy} ({folder})", trials


def _order(group: Group) -> tuple[Any, ...]:
    setting = group.setting
    language = LANGUAGES.index(setting.language) if setting.language in LANGUAGES else 0
    backend = {"real": 0, "emulated": 1}.get(setting.backend, 2)
    return backend, language, *dict(setting).values(), group.policy, group.task
