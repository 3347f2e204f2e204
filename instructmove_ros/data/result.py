"""The result of a trial, which is one line of `results.jsonl`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from instructmove_ros.backends import Backend
from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec, TaskCode, TaskName, episode_name
from instructmove_ros.tasks.wording.english import template_of
from instructmove_ros.utils.schema import StrictModel
from instructmove_ros.utils.versions import versions

StopReason = Literal[
    "decided",
    "time_limit",
    "policy_finished",
    "bad_action",
    "stopped",
    "fault",
    "error",
    "kept",
    "discarded",
    "incomplete",
]

CUT_SHORT: tuple[StopReason, ...] = ("stopped", "fault", "error", "incomplete")
"""The stop reasons after which a stage that was not yet decided is unknown."""

GOAL_LANGUAGES = ("given", "swapped")
"""The languages that name the goal. Under the others, success is luck and is not tested."""
OutcomeName = Literal["success", "failure", "unknown"]
STARTED_ANYWAY = "started anyway: "
"""The prefix of a warning that is the operator's doing, and not the tracker's."""

_FROM_SPEC = {
    *("task", "task_code", "seed", "take", "label", "split", "robot"),
    *("language", "wording", "instruction"),
}


def episode_path(name: str) -> str:
    return f"episodes/{name}.mcap"


def time_of_day() -> str:
    """Now, in ISO 8601."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


class _TrialInfo(StrictModel):
    format: Literal[1] = 1
    task: TaskName
    task_code: TaskCode = ""
    seed: int
    take: int = 1
    label: str | None = None
    split: str
    robot: str
    policy: str
    fingerprint: Fingerprint | None = Field(default=None, exclude_if=lambda f: f is None)
    """That of the policy that played. A built-in policy has none."""
    backend: Backend
    language: str = "given"
    wording: str = "seen"
    instruction: str
    template: str | None = Field(default=None, exclude_if=lambda template: template is None)
    """The one that wrote the instruction, if it names an object and is not RoboFollow's."""
    candidates: int
    targets: int = 0
    """How many different objects the candidates pick."""
    scene: str = ""
    """A digest of the layout. Trials are paired only if theirs are the same."""
    trial: int | None = None  # Its number in a trial plan.
    tracking: Literal["truth", "rgbd"] = "truth"
    """Where the judge's object poses came from."""
    masks: Literal["sam2"] | None = Field(default=None, exclude_if=lambda masks: masks is None)
    """What helped the tracker to tell objects apart."""


class Override(StrictModel):
    """An operator's verdict on a trial. The automatic verdict stays beside it."""

    outcome: Literal["success", "failure", "void"]  # A void trial counts nowhere.
    reason: Annotated[str, Field(min_length=1, max_length=500)]
    time: str | None = Field(default=None, exclude_if=lambda time: time is None)
    """When the operator gave it, in ISO 8601."""
    blind: bool | None = Field(default=None, exclude_if=lambda blind: blind is None)
    """Whether a plan still hid the policy's name then."""
    by_watcher: bool = Field(default=False, exclude_if=lambda by_watcher: not by_watcher)
    """Whether it is no operator's, but the void of a trial that was stopped for a hand."""

    def timestamped(self, *, blind: bool) -> Self:
        return self.model_copy(update={"time": time_of_day(), "blind": blind})


class InstructionEdit(StrictModel):
    """The words that a person replaced in an instruction, and when."""

    was: str
    time: str


class Result(Verdict, _TrialInfo):
    """One trial: what was asked, the judge's verdict, and how it was played and recorded."""

    override: Override | None = None
    earlier_overrides: tuple[Override, ...] = ()
    """Those that `override` replaced, the oldest first."""
    corrections: tuple[InstructionEdit, ...] = Field(default=(), exclude_if=lambda made: not made)
    """The earlier wordings of `instruction`. The first is the one that was recorded and judged."""
    earlier_voids: int = Field(default=0, ge=0, exclude_if=lambda count: not count)
    """How many plays of this very trial an error ended, or lost their recording."""
    blind: Verdict | None = None
    """What the blind baseline does with the same spec, in simulation."""
    attempts: int = 1
    """How many the expert needed, for a generated demonstration."""
    timing: ExecutionStats | None = None
    duration: float  # Seconds.
    stop_reason: StopReason
    episode: str | None = None  # The recording's path, relative to the run folder.
    lost: dict[str, int] = Field(default_factory=dict)
    """Messages missing from the recording, by topic."""
    problems: tuple[str, ...] = ()
    """What the recording's check found."""
    damaged: bool = False
    """Whether a stream is missing, or stopped or froze for more than half a second."""
    versions: dict[str, str] = Field(default_factory=dict, exclude_if=lambda found: not found)

    @classmethod
    def of(
        cls,
        spec: Spec,
        verdict: Verdict,
        *,
        policy: str,
        backend: Backend,
        duration_ns: int,
        stop_reason: StopReason,
    ) -> Self:
        return cls(
            **spec.model_dump(include=_FROM_SPEC),
            **verdict.model_dump(),
            template=template_of(spec),
            candidates=len(spec.candidates),
            targets=len({goal.pick for goal in spec.candidates}),
            scene=spec.layout_digest,
            policy=policy,
            backend=backend,
            duration=duration_ns / NANOSECONDS,
            stop_reason=stop_reason,
            versions=versions(),
        )

    @property
    def name(self) -> str:
        return episode_name(self.task, self.seed, self.take)

    @property
    def void(self) -> bool:
        return self.override is not None and self.override.outcome == "void"

    @property
    def voided_by_error(self) -> bool:
        """Whether a crash or a policy's error voided it."""
        return self.void and self.stop_reason in ("error", "incomplete")

    @property
    def voided_automatically(self) -> bool:
        """Whether an error or a hand in view voided it, and not the operator."""
        return self.voided_by_error or bool(self.override and self.override.by_watcher)

    @property
    def overridden(self) -> bool:
        """Whether the operator's override changed the outcome."""
        return not self.void and final_outcome(self) is not self.outcome

    @property
    def duration_ns(self) -> int:
        return round(self.duration * NANOSECONDS)

    def after_bad_action(self) -> Self:
        """A copy that is a failure, whatever the policy had achieved until then."""
        strict = {stage: bool(met) for stage, met in self.strict.items()}
        strict |= dict.fromkeys(list(strict)[-1:], False)
        failed: dict[str, object] = {"strict": strict, "success": False, "failure": "bad_action"}
        if self.strict_complete is not None:
            failed["strict_complete"] = False
        return self.model_copy(update=failed | {"stop_reason": "bad_action"})

    def corrected(self, instruction: str) -> Self:
        corrections = (*self.corrections, InstructionEdit(was=self.instruction, time=time_of_day()))
        return self.model_copy(update={"instruction": instruction, "corrections": corrections})

    def recorded(self) -> Self:
        return self.model_copy(update={"episode": episode_path(self.name)})


def video_path(folder: Path, result: Result) -> Path:
    return folder / "videos" / f"{result.name}.mp4"


def final_outcome(result: Result) -> bool | None:
    """Whether the trial succeeded: by the operator's override if any, or else by the judge."""
    return result.override.outcome == "success" if result.override else result.outcome


def outcome_name(outcome: bool | None) -> OutcomeName:  # noqa: FBT001
    return "unknown" if outcome is None else "success" if outcome else "failure"
