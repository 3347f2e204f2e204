"""Sorts trials into groups that may be counted together, each trial once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from instructmove_ros.data.policy_fingerprint import Fingerprint, digest
from instructmove_ros.data.result import Result, video_path
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.summary import Setting, TaskSummary, summarize
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.tasks.spec import LANGUAGES

_Key = TypeVar("_Key")

_ADDED_LATER = {
    *("override", "earlier_overrides", "earlier_voids"),
    *("episode", "blind", "lost", "problems", "damaged"),
}
"""A copy of a folder may differ from it in these."""


class ReportedTrial(NamedTuple):
    result: Result
    source: StoredRun

    @property
    def policy(self) -> str:
        """What its policy's name stood for."""
        return str(self.source.entry(self.result.policy).get("policy"))


_Series = dict[str, ReportedTrial]
"""One folder's trials of a policy in a setting, by name."""


@dataclass(eq=False)
class TrialGroup:
    """One policy's trials of one task in one setting."""

    task: str
    policy: str
    setting: Setting
    trials: list[ReportedTrial] = field(default_factory=list)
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


def collect(
    groups: Iterable[TrialGroup], key: Callable[[TrialGroup], _Key]
) -> dict[_Key, list[TrialGroup]]:
    collected = defaultdict(list)
    for group in groups:
        collected[key(group)].append(group)
    return dict(collected)


def group_trials(sources: Sequence[StoredRun]) -> list[TrialGroup]:
    shares: dict[tuple[str, str, Setting], dict[StoredRun, _Series]] = defaultdict(dict)
    for label, (result, source) in _told_apart(sources):
        share = shares[label, result.policy, source.setting_of(result)]
        share.setdefault(source, {})[result.name] = ReportedTrial(result, source)
    groups: dict[tuple[str, str, Setting], TrialGroup] = {}
    for (label, policy, setting), share in shares.items():
        for name, trials in _named(label, policy, _without_copies(share.values())):
            for trial in sorted(trials, key=lambda t: (t.result.seed, t.result.take)):
                key = trial.result.task, name, setting
                groups.setdefault(key, TrialGroup(*key)).trials.append(trial)
    ordered = sorted(groups.values(), key=_order)
    for number, group in enumerate(ordered, 1):
        group.anchor = f"g{number}"
    return ordered


def _told_apart(sources: Sequence[StoredRun]) -> Iterator[tuple[str, ReportedTrial]]:
    """Each trial with a label. Policies of one name get their own if their fingerprints differ.

    Else one's trials in simulation would be set against the other's on the rig, and so on.
    """
    first: dict[str, dict[Fingerprint, StoredRun]] = defaultdict(dict)
    here: dict[tuple[str, StoredRun], set[Fingerprint | None]] = defaultdict(set)
    trials = [
        ReportedTrial(result, source) for source in sources for result in source.results.values()
    ]
    for result, source in trials:
        here[result.policy, source].add(result.fingerprint)
        if result.fingerprint:
            first[result.policy].setdefault(result.fingerprint, source)
    for result, source in trials:
        policy, fingerprint, notes = result.policy, result.fingerprint, []
        if fingerprint and len(first[policy]) > 1:
            source_of_first = first[policy][fingerprint]
            notes.append(_folder(ReportedTrial(result, source_of_first)))
            if len(here[policy, source_of_first] - {None}) > 1:
                notes.append(digest(fingerprint.model_dump())[:6])
        elif not fingerprint and len(here[policy, source]) > 1:
            notes = [_folder(ReportedTrial(result, source)), "no fingerprint"]
        yield _with_notes(policy, *notes), ReportedTrial(result, source)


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


def _worth(trial: ReportedTrial) -> tuple[int, ...]:
    result, source = trial
    words = bool(result.override) + len(result.earlier_overrides)
    return result.void, words, video_path(source.path, result).exists()


def _named(
    label: str, policy: str, series: list[_Series]
) -> Iterator[tuple[str, list[ReportedTrial]]]:
    """Folders that carry on with other seeds are pooled. Others are named after their folders.

    One address may have served two checkpoints, and a scene played twice is not two scenes.
    """
    firsts = [next(iter(each.values())) for each in series]
    scenes = [{(result.task, result.seed) for result, _ in each.values()} for each in series]
    apart = len(set().union(*scenes)) == sum(map(len, scenes))
    alike = len(set(map(_manner, firsts))) == 1
    if len(series) == 1 or (apart and alike and all(map(_is_identified, firsts))):
        yield label, [trial for each in series for trial in each.values()]
        return
    for first, each in zip(firsts, series, strict=True):
        yield _with_notes(policy, _folder(first)), list(each.values())


def _manner(trial: ReportedTrial) -> tuple[str, str]:
    """How it was played. Where a policy lay or was served does not count."""
    built_in = trial.policy if trial.policy in SCRIPTS else ""
    return built_in, trial.source.options_in_words(trial.result.policy)


def _is_identified(trial: ReportedTrial) -> bool:
    """Whether every other trial with its label is known to be of the same policy."""
    fingerprint = trial.result.fingerprint
    return fingerprint.is_conclusive if fingerprint else trial.policy in SCRIPTS


def _folder(trial: ReportedTrial) -> str:
    """A plan's shares have one name on every backend."""
    return trial.source.name.removesuffix(f"/{trial.result.backend}")


def _with_notes(policy: str, *notes: str) -> str:
    return f"{policy} ({', '.join(filter(None, notes))})" if any(notes) else policy


def policy_order(policy: str) -> str:
    """A key by which checkpoints sort as their steps do."""
    return re.sub(r"(?<=@)[0-9]+", lambda step: step[0].zfill(12), policy)


def _order(group: TrialGroup) -> tuple[Any, ...]:
    setting = group.setting
    language = LANGUAGES.index(setting.language) if setting.language in LANGUAGES else 0
    backend = {"real": 0, "emulated": 1}.get(setting.backend, 2)
    return backend, language, *dict(setting).values(), policy_order(group.policy), group.task
