"""Sorts trials into groups that may be counted together, each trial once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from instructmove_ros.data.policy_fingerprint import Fingerprint, digest
from instructmove_ros.data.result import Result, video_path
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.summary import Setting, TaskSummary, summarize
from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.policies.scripted.agents import SCRIPTS
from instructmove_ros.tasks.spec import LANGUAGES

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")

_ADDED_LATER = {
    *("override", "earlier_overrides", "earlier_voids"),
    *("episode", "blind", "lost", "problems", "damaged"),
}
"""The fields of a result in which a copy of a folder may differ from the original."""


class ReportedTrial(NamedTuple):
    """A result, with the run folder that holds it."""

    result: Result
    run: StoredRun

    @property
    def policy(self) -> str:
        """The built-in, address or class that its policy's name stood for."""
        return str(self.run.entry(self.result.policy).get("policy"))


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
    """The HTML id under which the page lists them."""

    @cached_property
    def counted(self) -> list[Result]:
        return [trial.result for trial in self.trials if not trial.result.void]

    @cached_property
    def summary(self) -> TaskSummary:
        played = [trial.result for trial in self.trials]
        return summarize(self.task, self.policy, self.setting, played)

    @cached_property
    def _by_scene(self) -> dict[tuple[int, str, str], list[Result]]:
        return group_by(self.counted, lambda r: (r.seed, r.scene, r.instruction))

    def pairs(self, other: Self) -> list[tuple[Result, Result]]:
        """Trials of the same seed, layout and words. Repeats of a scene are paired in order."""
        theirs = other._by_scene
        return [
            pair
            for scene, ours in self._by_scene.items()
            for pair in zip(ours, theirs.get(scene, ()), strict=False)
        ]


def group_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def group_trials(runs: Sequence[StoredRun]) -> list[TrialGroup]:
    by_policy: dict[tuple[str, str, Setting], dict[StoredRun, _Series]] = defaultdict(dict)
    revised = revised_tasks(runs)
    for label, (result, run) in _label_trials(runs):
        setting = run.setting_of(result, with_code=result.task in revised)
        by_run = by_policy[label, result.policy, setting]
        by_run.setdefault(run, {})[result.name] = ReportedTrial(result, run)
    groups: dict[tuple[str, str, Setting], TrialGroup] = {}
    for (label, policy, setting), by_run in by_policy.items():
        for name, trials in _pool_or_name(label, policy, _without_copies(by_run.values())):
            for trial in sorted(trials, key=lambda t: (t.result.seed, t.result.take)):
                key = trial.result.task, name, setting
                groups.setdefault(key, TrialGroup(*key)).trials.append(trial)
    ordered = sorted(groups.values(), key=_order)
    for number, group in enumerate(ordered, 1):
        group.anchor = f"g{number}"
    return ordered


def revised_tasks(runs: Sequence[StoredRun]) -> set[str]:
    """The lab's own tasks of which these runs hold more than one version."""
    versions = {(r.task, r.task_code) for run in runs for r in run.results.values()}
    return {task for task, count in Counter(task for task, _ in versions).items() if count > 1}


def _label_trials(runs: Sequence[StoredRun]) -> Iterator[tuple[str, ReportedTrial]]:
    """Each trial with a label. Policies of one name get their own if their fingerprints differ.

    Else one's trials in simulation would be set against the other's on the rig, and so on.
    """
    first: dict[str, dict[Fingerprint, StoredRun]] = defaultdict(dict)
    here: dict[tuple[str, StoredRun], set[Fingerprint | None]] = defaultdict(set)
    trials = [ReportedTrial(result, run) for run in runs for result in run.results.values()]
    for result, run in trials:
        here[result.policy, run].add(result.fingerprint)
        if result.fingerprint:
            first[result.policy].setdefault(result.fingerprint, run)
    for result, run in trials:
        policy, fingerprint, notes = result.policy, result.fingerprint, []
        if fingerprint and len(first[policy]) > 1:
            first_run = first[policy][fingerprint]
            notes.append(_folder(ReportedTrial(result, first_run)))
            if len(here[policy, first_run] - {None}) > 1:
                notes.append(digest(fingerprint.model_dump())[:6])
        elif not fingerprint and len(here[policy, run]) > 1:
            notes = [_folder(ReportedTrial(result, run)), "no fingerprint"]
        yield _with_notes(policy, *notes), ReportedTrial(result, run)


def _without_copies(folders: Iterable[_Series]) -> list[_Series]:
    """Merges copies: a folder is one of another, perhaps older, if all that both have agrees."""
    kept: list[_Series] = []
    holders: dict[str, set[int]] = defaultdict(set)
    for series in sorted(folders, key=len, reverse=True):
        overlapping = sorted(set().union(*(holders[name] for name in series)))
        index = next((i for i in overlapping if _agree(series, kept[i])), len(kept))
        if index == len(kept):
            kept.append({})
        for name, trial in series.items():
            if known := kept[index].get(name):
                trial, spare = sorted((known, trial), key=_preference, reverse=True)
                spare.run.repeated += 1
            kept[index][name] = trial
            holders[name].add(index)
    return kept


def _agree(first: _Series, second: _Series) -> bool:
    return all(
        first[name].result.model_dump(exclude=_ADDED_LATER)
        == second[name].result.model_dump(exclude=_ADDED_LATER)
        for name in first.keys() & second.keys()
    )


def _preference(trial: ReportedTrial) -> tuple[int, ...]:
    """Ranks two copies of a trial: the void one first, then by overrides, then by video."""
    result, run = trial
    overrides = bool(result.override) + len(result.earlier_overrides)
    return result.void, overrides, video_path(run.path, result).exists()


def _pool_or_name(
    label: str, policy: str, series: list[_Series]
) -> Iterator[tuple[str, list[ReportedTrial]]]:
    """Pools folders that carry on with other seeds, and names the others after their folders.

    One address may have served two checkpoints, and a scene played twice is not two scenes.
    """
    firsts = [next(iter(each.values())) for each in series]
    scenes = [{(result.task, result.seed) for result, _ in each.values()} for each in series]
    apart = len(set().union(*scenes)) == sum(map(len, scenes))
    alike = len(set(map(_play_options, firsts))) == 1
    if len(series) == 1 or (apart and alike and all(map(_is_identified, firsts))):
        yield label, [trial for each in series for trial in each.values()]
        return
    for first, each in zip(firsts, series, strict=True):
        yield _with_notes(policy, _folder(first)), list(each.values())


def _play_options(trial: ReportedTrial) -> tuple[str, str]:
    """How a trial was played. Where its policy lay or was served does not count."""
    built_in = trial.policy if trial.policy in SCRIPTS else ""
    return built_in, trial.run.describe_options(trial.result.policy)


def _is_identified(trial: ReportedTrial) -> bool:
    """Whether every other trial with its label is known to be of the same policy."""
    fingerprint = trial.result.fingerprint
    return fingerprint.is_conclusive if fingerprint else trial.policy in SCRIPTS


def _folder(trial: ReportedTrial) -> str:
    """The folder's name, which a plan's shares have in common on every backend."""
    return trial.run.name.removesuffix(f"/{trial.result.backend}")


def _with_notes(policy: str, *notes: str) -> str:
    return f"{policy} ({', '.join(filter(None, notes))})" if any(notes) else policy


def policy_order(policy: str) -> str:
    """A key by which checkpoints sort as their steps do."""
    return re.sub(r"(?<=@)[0-9]+", lambda step: step[0].zfill(12), policy)


def _order(group: TrialGroup) -> tuple[Any, ...]:
    """The real rig comes first. Languages and splits are in the paper's order."""
    setting = group.setting
    backend = not setting.backend.moves_real_arms, not setting.backend.has_drivers
    language = LANGUAGES.index(setting.language) if setting.language in LANGUAGES else 0
    split = SPLITS.index(setting.split) if setting.split in SPLITS else 0
    conditions = backend, language, setting.robot, split, *dict(setting).values()
    return *conditions, policy_order(group.policy), group.task
