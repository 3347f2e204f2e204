"""Latency and smoothness, as a result line reports them."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import Field

from instructmove_ros.geometry import Array
from instructmove_ros.robot.action_spaces import ActionSpace
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.utils.schema import StrictModel

_UNREACHABLE = "it asked for poses that a hand cannot reach, which were only approached"


class Latency(StrictModel):
    """The time that one stage of inference took, in milliseconds."""

    median: float
    longest: float


class Smoothness(StrictModel):
    """How smoothly the joints were commanded, before the limiter, in radians and seconds."""

    peak_speed: float
    peak_acceleration: float
    mean_acceleration: float
    boundary_jump: float | None = None
    """The mean, over new chunks, of the furthest that one is from the plan that it replaces."""
    boundary_cosine: float | None = None
    """The mean cosine between the velocities before and after a new chunk; 1 is smooth."""


class ExecutionStats(StrictModel):
    """How a policy's chunks of actions were requested and played in one episode."""

    mode: str
    chunks: int
    discarded: int
    waiting: float
    """Seconds for which the arms had nothing to play."""
    latency: dict[str, Latency]  # By stage.
    smoothness: Smoothness | None = None
    warnings: tuple[str, ...] = ()
    """From preflight, and from the episode."""
    training_scene: bool = Field(default=False, exclude_if=lambda known: not known)
    """Whether the policy's manifest lists this scene."""
    action_space: ActionSpace = Field(default="joints", exclude_if=lambda space: space == "joints")
    unreachable: int = Field(default=0, exclude_if=lambda periods: not periods)
    """Control periods in which a hand was sent to a pose that it cannot reach."""

    def with_unreachable_of(self, earlier: "ExecutionStats") -> "ExecutionStats":
        """The same, with the unreachable poses of an earlier part of the episode added."""
        total = self.unreachable + earlier.unreachable
        warnings = dict.fromkeys((*self.warnings, _UNREACHABLE) if total else self.warnings)
        return self.model_copy(update={"unreachable": total, "warnings": tuple(warnings)})


class ExecutionLog:
    """Collects one episode's actions and timings, and sums them up as `ExecutionStats`."""

    def __init__(self, robot: Robot) -> None:
        self._grippers = [arm.span.stop - 1 for arm in robot.arms.values()]
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.actions: list[Array] = []
        self.discarded = self.idle_periods = self.unreachable = 0
        self._starts: list[int] = []
        self._warnings: dict[str, None] = {}
        self._jumps: list[float] = []

    def warn(self, text: str) -> None:
        self._warnings[text] = None

    def add_chunk(self, jump: Array) -> None:
        self._starts.append(len(self.actions))
        self._jumps.append(np.abs(np.delete(jump, self._grippers)).max())

    def report(self, mode: str, warnings: Sequence[str]) -> ExecutionStats:
        if self.unreachable:
            self.warn(_UNREACHABLE)
        return ExecutionStats(
            mode=mode,
            chunks=len(self._starts),
            discarded=self.discarded,
            waiting=round(self.idle_periods / CONTROL_RATE, 3),
            latency={
                stage: Latency(
                    median=round(1000 * float(np.median(times)), 1),
                    longest=round(1000 * max(times), 1),
                )
                for stage, times in self.seconds.items()
            },
            smoothness=self._smoothness() if len(self.actions) > 2 else None,
            warnings=(*warnings, *self._warnings),
            unreachable=self.unreachable,
        )

    def _smoothness(self) -> Smoothness:
        velocities = np.diff(np.delete(self.actions, self._grippers, axis=1), axis=0) * CONTROL_RATE
        accelerations = np.abs(np.diff(velocities, axis=0)) * CONTROL_RATE
        cosines = [
            a @ b / (np.linalg.norm(a) * np.linalg.norm(b))
            for a, b in (velocities[i - 2 : i] for i in self._starts if 2 <= i <= len(velocities))
            if a.any() and b.any()
        ]
        return Smoothness(
            peak_speed=np.abs(velocities).max().round(4),
            peak_acceleration=accelerations.max().round(4),
            mean_acceleration=accelerations.mean().round(4),
            boundary_jump=round(fmean(self._jumps[1:]), 4) if self._jumps[1:] else None,
            boundary_cosine=round(fmean(cosines), 4) if cosines else None,
        )
