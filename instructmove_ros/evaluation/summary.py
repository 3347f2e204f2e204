"""Success rates and confidence intervals for each task, as stored in `summary.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Self

from instructmove_ros.backends import Backend
from instructmove_ros.data.result import GOAL_LANGUAGES, Result, final_outcome
from instructmove_ros.tasks.judge.failure_modes import FAILURES
from instructmove_ros.tasks.judge.verdict import Scores, Stages, Verdict
from instructmove_ros.tasks.judge.world_state import PICK_STAGES, PLACE_STAGES
from instructmove_ros.tasks.robofollow.cells import round_size, tasks_of
from instructmove_ros.tasks.robofollow.task import motion_of
from instructmove_ros.utils.schema import StrictModel

OVERRULED = "overruled"
"""The kind of a failure that only the operator saw."""


@lru_cache(maxsize=4096)
def wilson(count: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% confidence interval for a rate."""
    from scipy.stats import binomtest  # At the top, it would slow the start of every node.

    low, high = binomtest(count, trials).proportion_ci(method="wilson") if trials else (0, 1)
    return float(low), float(high)


def percent(share: float) -> str:
    """Formats a share from 0 to 1. A half is rounded up, but only all is 100% and only none 0%."""
    whole = int(100 * share + 0.5 + 1e-9)
    return ">99%" if share < 1 and whole == 100 else "<1%" if share and not whole else f"{whole}%"


class Rate(StrictModel):
    """How many trials met a criterion, with Wilson's 95% interval."""

    count: int
    trials: int
    unknown: int
    """Counted as not met. Leaving them out would flatter: only failures turn unknown."""
    interval: tuple[float, float]

    @classmethod
    def of(cls, outcomes: Sequence[bool | None]) -> Self:
        count, unknown = outcomes.count(True), outcomes.count(None)
        trials = len(outcomes)
        return cls(count=count, trials=trials, unknown=unknown, interval=wilson(count, trials))

    @classmethod
    def sum(cls, rates: Sequence[Self]) -> Self:
        count, trials = sum(rate.count for rate in rates), sum(rate.trials for rate in rates)
        unknown = sum(rate.unknown for rate in rates)
        return cls(count=count, trials=trials, unknown=unknown, interval=wilson(count, trials))

    @property
    def share(self) -> float:
        return self.count / max(self.trials, 1)

    def __str__(self) -> str:
        unknown = f" ({self.unknown} unknown)" if self.unknown else ""
        return f"{self.count}/{self.trials}{unknown}"

    @property
    def percent(self) -> str:
        low, high = self.interval
        text = f"{percent(self.share)} ({low * 100:.0f}-{high:.0%})"
        return text if self.unknown < self.trials else "unknown"


class Rates(StrictModel):
    """Each stage's rate, under the paper's rule and under the strict one."""

    paper: dict[str, Rate]
    strict: dict[str, Rate]


class RuleRates(Rates):
    """The target's rates, with those for any object and for the one named before a swap."""

    success: Rate
    any_object: Rates | None = None
    original: Rates | None = None


class Setting(StrictModel):
    """The conditions that trials of one task and policy must share to be counted together."""

    backend: Backend
    robot: str
    split: str
    language: str
    wording: str
    tracking: str
    setup: str
    """What is unusual about the run's objects, randomisation, time limit and scenes."""
    rig: str
    """What is unusual about its clock, cameras, limits and drivers."""
    library: str
    """The digest of its objects."""
    simulator: str
    rules: str
    """The version of the strict rules."""

    @classmethod
    def of(cls, result: Result, setup: str, rig: str, library: str) -> Self:
        familiar = "training scenes" if result.timing and result.timing.training_scene else ""
        mujoco = result.versions.get("mujoco") if result.backend.simulates_objects else None
        return cls(
            **result.model_dump(include={"backend", "robot", "split", "language", "wording"}),
            tracking=" and ".join(filter(None, (result.tracking, result.masks))),
            setup=", ".join(filter(None, (setup, familiar))),
            rig=rig,
            library=library,
            simulator=f"MuJoCo {mujoco}" if mujoco else "",
            rules=str(result.rules),
        )

    @property
    def setting(self) -> "Setting":
        """The conditions alone, without the fields that a subclass adds."""
        return Setting(**{key: getattr(self, key) for key in Setting.model_fields})

    @property
    def names_the_goal(self) -> bool:
        return self.language in GOAL_LANGUAGES


class TaskSummary(RuleRates, Setting):
    """One policy's scores on one task. Only `success` and `failures` follow overrides."""

    task: str
    policy: str
    episodes: int
    """Void trials count in `void` and nowhere else."""
    automatic: Rate
    """Success as the judge had it."""
    chance: float
    """The most that a policy can expect if it ignores the instruction."""
    stage_chance: dict[str, float]
    """The same for each strict stage, but for RoboFollow's."""
    blind: RuleRates | None = None
    """The blind baseline on the same specs, if it played them all."""
    wrong_object: int
    failures: dict[str, int]
    shared_cues: dict[str, int]
    """How many of the wrong objects had each cue in common with the target."""
    retried: int
    """Demonstrations that took the expert more than one attempt."""
    warned: int
    overridden: int
    """Trials whose outcome the operator changed."""
    void: int


def failure_kind(result: Result) -> str | None:
    if final_outcome(result) is not False:
        return None
    return result.failure if result.outcome is False else OVERRULED


def summarize(task: str, policy: str, setting: Setting, played: Sequence[Result]) -> TaskSummary:
    results = [result for result in played if not result.void]
    blind = [result.blind for result in results if result.blind]
    of_goal = max(
        _chance_among([r.candidates / r.goals_at_once for r in results or played]),
        _chance_in_layouts(results),
    )
    of_target = _chance_among([result.targets or result.candidates for result in results or played])
    tally = _tally(results)
    failures = Counter(map(failure_kind, results))
    mistaken = (result for result in results if failure_kind(result) == "wrong_object")
    cues = Counter(cue for result in mistaken for cue in result.shared_cues or ["nothing"])
    return TaskSummary(
        **dict(setting),
        **tally.model_dump(exclude={"success"}),
        success=Rate.of([final_outcome(result) for result in results]),
        task=task,
        policy=policy,
        episodes=len(results),
        automatic=tally.success,
        chance=of_goal,
        stage_chance={
            s: of_target if s in PICK_STAGES else of_goal for s in PLACE_STAGES if s in tally.strict
        }
        | _own_chances(results),
        blind=_tally(blind) if blind and len(blind) == len(results) else None,
        wrong_object=sum(bool(result.wrong_objects) for result in results),
        failures={kind: failures[kind] for kind in (*FAILURES, OVERRULED) if failures[kind]},
        shared_cues=dict(sorted(cues.items())),
        retried=sum(result.attempts > 1 for result in results),
        warned=sum(bool(result.warnings) for result in results),
        overridden=sum(result.overridden for result in results),
        void=sum(result.void + result.earlier_voids for result in played),
    )


def _own_chances(results: Sequence[Result]) -> dict[str, float]:
    """The chance of each of a lab's own stages, over the trials that have it."""
    stages = dict.fromkeys(stage for result in results for stage in result.chances)
    return {s: fmean(r.chances[s] for r in results if s in r.chances) for s in stages}


def _chance_among(choices: Sequence[float]) -> float:
    return fmean(1 / max(count, 1) for count in choices)


def _chance_in_layouts(results: Sequence[Result]) -> float:
    """RoboFollow asks for some motions more often than others: the commonest in each layout."""
    if not results or not round_size(results[0].task) or results[0].language == "swapped":
        return 0
    tasks = tasks_of(results[0].task)
    layouts: dict[str, Counter[object]] = defaultdict(Counter)
    for label, count in Counter(result.label for result in results).items():
        if task := tasks.get(label or ""):
            layouts[task.layout.name][motion_of(task.goal)] += count
    return sum(max(motions.values()) for motions in layouts.values()) / len(results)


def _tally(verdicts: Sequence[Verdict]) -> RuleRates:
    return RuleRates(
        paper=_by_stage([verdict.paper for verdict in verdicts]),
        strict=_by_stage([verdict.strict for verdict in verdicts]),
        success=Rate.of([verdict.outcome for verdict in verdicts]),
        any_object=_rates([v.any_object for v in verdicts if v.any_object]),
        original=_rates([v.original for v in verdicts if v.original]),
    )


def _rates(scores: Sequence[Scores]) -> Rates | None:
    paper, strict = [s.paper for s in scores], [s.strict for s in scores]
    return Rates(paper=_by_stage(paper), strict=_by_stage(strict)) if scores else None


def _by_stage(trials: Iterable[Stages]) -> dict[str, Rate]:
    """Each stage among the trials that have it, since RoboFollow's differ within a task."""
    outcomes: dict[str, list[bool | None]] = {}
    for stages in trials:
        for stage, met in stages.items():
            outcomes.setdefault(stage, []).append(met)
    # A tool such as jq may have sorted a result's keys.
    order = PLACE_STAGES if outcomes.keys() <= {*PLACE_STAGES} else outcomes
    return {stage: Rate.of(outcomes[stage]) for stage in order if stage in outcomes}
