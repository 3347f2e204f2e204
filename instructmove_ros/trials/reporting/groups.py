"""Sorts trials into groups that may be counted together, each trial once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from instructmove_ros.tasks.spec import LANGUAGES
from instructmove_ros.trials.reporting.sources import Source, video_path
from instructmove_ros.trials.result import Result
from instructmove_ros.trials.summary import Setting, TaskSummary, summarize

_Key = TypeVar("_Key")

_ADDED_LATER = {"override", "earlier_overrides", "episode", "blind", "lost", "problems", "damaged"}
"""A copy of a folder may differ from it in these."""


class Trial(NamedTuple):
    result: Result
    source: Source


_Series = dict[str, Trial]
"""One folder's trials of a policy in a setting, by name."""


@dataclass(eq=False)
class Group:
    """One policy's trials of one task in one setting."""

    task: str
    policy: str
    setting: Setting
    trials: list[Trial] = field(default_factory=list)
    anchor: str = ""
    """Where the page lists them."""

    @cached_property
    def counted(self) -> list[Result]:
        return [trial.result for trial in self.trials if not trial.result.void]

    @cached_property
    def summary(self) -> TaskSummary:
        played = [trial.result for trial in self.trials]
        return summarize(self.task, self.policy, self.setting, played)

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


def _worth(trial: Trial) -> tuple[int, ...]:
    result, source = trial
    words = bool(result.override) + len(result.earlier_overrides)
    return result.void, words, video_path(source.path, result).exists()


def _named(policy: str, series: list[_Series]) -> Iterator[tuple[str, list[Trial]]]:
    """Folders that carry on with other seeds are pooled. Others are named after their folders.

    One address may have served two checkpoints, and a scene played twice is not two scenes.
    """
    sources = [next(iter(each.values())).source for each in series]
    scenes = [{(result.task, result.seed) for result, _ in each.values()} for each in series]
    apart = len(set().union(*scenes)) == sum(map(len, scenes))
    if apart and len({source.manner(policy) for source in sources}) == 1:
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
