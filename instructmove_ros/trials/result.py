"""One line of `results.jsonl`."""

from typing import Annotated, Literal, Self

from pydantic import Field

from instructmove_ros.judge.verdict import Verdict
from instructmove_ros.policies.fingerprint import Fingerprint
from instructmove_ros.policies.timing import Execution
from instructmove_ros.section import Section
from instructmove_ros.snapshot import NANOSECONDS
from instructmove_ros.tasks.spec import Spec, TaskName, episode_name

StopReason = Literal[
    "decided", "time_limit", "policy_finished", "fault", "error", "kept", "discarded", "incomplete"
]

STARTED_ANYWAY = "started anyway: "
"""Begins a warning that is the operator's doing, and not the tracker's."""

_FROM_SPEC = {
    *("task", "seed", "take", "label", "split", "robot"),
    *("language", "wording", "instruction"),
}


def episode_path(name: str) -> str:
    return f"episodes/{name}.mcap"


class _Heading(Section):
    format: Literal[1] = 1
    task: TaskName
    seed: int
    take: int = 1
    label: str | None = None
    split: str
    robot: str
    policy: str
    fingerprint: Fingerprint | None = Field(default=None, exclude_if=lambda f: f is None)
    """Of the policy that played. A built-in has none."""
    backend: str
    language: str = "given"
    wording: str = "seen"
    instruction: str
    candidates: int
    targets: int = 0
    """How many different objects the candidates pick."""
    scene: str = ""
    """A digest of the layout. Trials are paired only if theirs are the same."""
    trial: int | None = None
    """Its number in a trial plan."""
    tracking: Literal["truth", "rgbd"] = "truth"
    """Where the judge's object poses came from."""
    masks: Literal["sam2"] | None = Field(default=None, exclude_if=lambda masks: masks is None)
    """What helped the tracker to tell objects apart."""


class Override(Section):
    """An operator's word on a trial. The automatic verdict stays beside it."""

    outcome: Literal["success", "failure", "void"]
    """A void trial counts nowhere."""
    reason: Annotated[str, Field(min_length=1, max_length=500)]


class Result(Verdict, _Heading):
    override: Override | None = None
    earlier_overrides: tuple[Override, ...] = ()
    """Those that it replaced, the oldest first."""
    blind: Verdict | None = None
    """What the blind baseline does with the same spec, in simulation."""
    attempts: int = 1
    """That the expert needed, for a generated demonstration."""
    timing: Execution | None = None
    duration: float
    """In seconds."""
    stop_reason: StopReason
    episode: str | None = None
    """The recording, relative to the run folder."""
    lost: dict[str, int] = Field(default_factory=dict)
    """Messages missing from the recording, by topic."""
    problems: tuple[str, ...] = ()
    """What the recording's check found."""
    damaged: bool = False
    """Whether a stream is missing, or stopped or froze for more than half a second."""

    @classmethod
    def of(
        cls,
        spec: Spec,
        verdict: Verdict,
        *,
        policy: str,
        backend: str,
        duration_ns: int,
        stop_reason: StopReason,
    ) -> Self:
        return cls(
            **spec.model_dump(include=_FROM_SPEC),
            **verdict.model_dump(),
            candidates=len(spec.candidates),
            targets=len({goal.pick for goal in spec.candidates}),
            scene=spec.layout_digest,
            policy=policy,
            backend=backend,
            duration=duration_ns / NANOSECONDS,
            stop_reason=stop_reason,
        )

    @property
    def name(self) -> str:
        return episode_name(self.task, self.seed, self.take)

    @property
    def void(self) -> bool:
        return self.override is not None and self.override.outcome == "void"

    @property
    def duration_ns(self) -> int:
        return round(self.duration * NANOSECONDS)

    def recorded(self) -> Self:
        return self.model_copy(update={"episode": episode_path(self.name)})
