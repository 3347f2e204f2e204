"""Caveats that a reader must know beside any of a report's figures. Every table carries them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by, revised_tasks
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.void_trials import pending_voids


def notices(runs: Sequence[StoredRun], groups: Sequence[TrialGroup]) -> Iterator[str]:
    for run in (run for run in runs if run.unfinished):
        where = f"{run.name} is" if run.name else "this run is"
        yield f"Unfinished: {where} short of {run.remaining} of its {run.intended} trials."
        if voids := pending_voids(run.path):
            yield f"Void plays of those trials so far: {voids}."
    yield from _missing_shares(runs)
    for task in sorted(revised_tasks(runs)):
        yield f"The code of {task} differs among these runs, so its versions are counted apart."
    if any(group.setting.backend.emulates_devices for group in groups):
        yield (
            "The emulated rig is the real rig's software on simulated arms and cameras, "
            "so its figures say nothing about hardware."
        )
    counts: dict[str, Callable[[Result], int]] = {
        "Void trials, which are in no rate": lambda result: result.void + result.earlier_voids,
        "Verdicts that the operator changed": lambda result: result.overridden,
        "Overrides and voids made knowing the policy": _is_unblinded,
        "Trials with warnings about the policy": lambda r: bool(r.timing and r.timing.warnings),
        "Trials with an unreachable pose": lambda r: bool(r.timing and r.timing.unreachable),
    }
    for what, count in counts.items():
        found = Counter[str]()
        for group in groups:
            found[group.policy] += sum(count(trial.result) for trial in group.trials)
        if listed := "; ".join(f"{policy} {n}" for policy, n in found.items() if n):
            yield f"{what}: {listed}."
    yield from _options(groups)
    yield from _not_compared(groups)


def _missing_shares(runs: Sequence[StoredRun]) -> Iterator[str]:
    # A share's own page, whose run has no name, is not meant to hold the others.
    plans = {each.settings.plan: each for each in runs if each.name}
    present = {(each.settings.plan, each.settings.backend) for each in runs}
    for plan, run in plans.items():
        for backend in run.settings.backends:
            if (plan, backend) not in present:
                yield (
                    f"Missing: the plan of {run.name} also has {run.settings.trials} trials "
                    f"on {backend}. Until they have run, keep this report from the operator."
                )


def _is_unblinded(result: Result) -> bool:
    changed = result.overridden or (result.void and not result.voided_automatically)
    return bool(changed and result.override and result.override.blind is False)


def _not_compared(groups: Sequence[TrialGroup]) -> Iterator[str]:
    def condition(group: TrialGroup) -> object:
        setting = group.setting
        return group.task, setting.backend, setting.robot, setting.split, setting.language

    for rivals in group_by(groups, condition).values():
        if len({group.policy for group in rivals}) > 1 and len({g.setting for g in rivals}) > 1:
            yield "Policies that played a task in different settings are not compared."
            return


def _options(groups: Sequence[TrialGroup]) -> Iterator[str]:
    """Names unusual options. They belong to a policy, not a setting: a plan may compare them."""
    users: dict[tuple[str, str], dict[str, None]] = {}
    for group in groups:
        result, run = group.trials[0]
        if options := run.describe_options(result.policy):
            users.setdefault((group.setting.backend, options), {})[group.policy] = None
    for (backend, options), policies in users.items():
        yield f"On {backend}, {', '.join(policies)} ran with {options}."
