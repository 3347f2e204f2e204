"""What a reader must know beside any of a report's figures. Every table carries these."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.report.groups import TrialGroup, collect
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.void_trials import pending_voids


def notices(sources: Sequence[StoredRun], groups: Sequence[TrialGroup]) -> Iterator[str]:
    for source in (source for source in sources if source.unfinished):
        where = f"{source.name} is" if source.name else "this run is"
        yield f"Unfinished: {where} short of {source.remaining} of its {source.intended} trials."
        if voids := pending_voids(source.path):
            yield f"Void plays of those trials so far: {voids}."
    yield from _missing_shares(sources)
    if any(group.setting.backend == "emulated" for group in groups):
        yield (
            "The emulated rig is the real rig's software on simulated arms and cameras, "
            "so its figures say nothing about hardware."
        )
    counts: dict[str, Callable[[Result], int]] = {
        "Void trials, which are in no rate": lambda result: result.void + result.earlier_voids,
        "Verdicts that the operator changed": lambda result: result.overridden,
        "Overrides and voids made knowing the policy": _is_unblinded,
        "Trials with warnings about the policy": lambda r: bool(r.timing and r.timing.warnings),
    }
    for what, count in counts.items():
        if found := _by_policy(groups, count):
            yield f"{what}: {'; '.join(f'{policy} {n}' for policy, n in found.items())}."
    yield from _options(groups)
    yield from _not_compared(groups)


def _missing_shares(sources: Sequence[StoredRun]) -> Iterator[str]:
    # A share's own page, whose source has no name, is not meant to hold the others.
    plans = {each.settings.plan: each for each in sources if each.name}
    present = {(each.settings.plan, each.settings.backend) for each in sources}
    for plan, source in plans.items():
        for backend in source.settings.backends:
            if (plan, backend) not in present:
                yield (
                    f"Missing: the plan of {source.name} also has {source.settings.trials} trials "
                    f"on {backend}. Until they have run, keep this report from the operator."
                )


def _is_unblinded(result: Result) -> bool:
    changed = result.overridden or (result.void and not result.voided_by_error)
    return bool(changed and result.override and result.override.blind is False)


def _by_policy(groups: Sequence[TrialGroup], count: Callable[[Result], int]) -> Counter[str]:
    found = Counter[str]()
    for group in groups:
        found[group.policy] += sum(count(trial.result) for trial in group.trials)
    return +found


def _not_compared(groups: Sequence[TrialGroup]) -> Iterator[str]:
    def question(group: TrialGroup) -> object:
        setting = group.setting
        return group.task, setting.backend, setting.robot, setting.split, setting.language

    for rivals in collect(groups, question).values():
        if len({group.policy for group in rivals}) > 1 and len({g.setting for g in rivals}) > 1:
            yield "Policies that played a task in different settings are not compared."
            return


def _options(groups: Sequence[TrialGroup]) -> Iterator[str]:
    """They belong to a policy and not to the setting, since a plan may compare them."""
    said: dict[tuple[str, str], dict[str, None]] = {}
    for group in groups:
        result, source = group.trials[0]
        if words := source.options_in_words(result.policy):
            said.setdefault((group.setting.backend, words), {})[group.policy] = None
    for (backend, words), policies in said.items():
        yield f"On {backend}, {', '.join(policies)} ran with {words}."
