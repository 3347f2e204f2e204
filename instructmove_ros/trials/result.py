"""One line of `results.jsonl`."""

from typing import Literal, Self

from pydantic import Field

from instructmove_ros.judge.verdict import Stages, Verdict
from instructmove_ros.section import Section
from instructmove_ros.snapshot import NANOSECONDS
from instructmove_ros.tasks.spec import Spec, TaskName, episode_name

StopReason = Literal[
    "decided", "time_limit", "policy_finished", "fault", "kept", "discarded", "incomplete"
]


def episode_path(name: str) -> str:
    return f"episodes/{name}.mcap"


class Result(Section):
    format: Literal[1] = 1
    task: TaskName
    seed: int
    take: int = 1
    split: str
    robot: str
    policy: str
    backend: str
    language: str = "given"
    instruction: str
    candidates: int
    paper: Stages
    strict: Stages
    success: bool
    wrong_objects: tuple[str, ...]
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
            **spec.model_dump(include={"task", "seed", "take", "split", "robot", "instruction"}),
            **verdict.model_dump(),
            candidates=len(spec.candidates),
            policy=policy,
            backend=backend,
            duration=duration_ns / NANOSECONDS,
            stop_reason=stop_reason,
        )

    @property
    def name(self) -> str:
        return episode_name(self.task, self.seed, self.take)

    @property
    def duration_ns(self) -> int:
        return round(self.duration * NANOSECONDS)

    @property
    def outcome(self) -> bool | None:
        """`success`, or None if no stage is known to have failed."""
        return self.success or (False if False in self.strict.values() else None)

    def recorded(self) -> Self:
        return self.model_copy(update={"episode": episode_path(self.name)})
