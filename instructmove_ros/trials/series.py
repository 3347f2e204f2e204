"""The scenes that a run or a plan goes through."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from instructmove_ros.tasks.scenes import Conditions, Tasks
from instructmove_ros.tasks.spec import MAX_SEED, Seed

MAX_EPISODES = 1_000_000

Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Key = tuple[str, int]
"""A task and a seed."""


class Series(Conditions):
    tasks: Tasks
    seed: Seed = 0
    episodes: Episodes
    """For each task."""

    @model_validator(mode="after")
    def _last_seed_is_valid(self) -> Self:
        if self.seed + self.episodes - 1 > MAX_SEED:
            raise ValueError(f"seeds go up to {MAX_SEED}")
        return self

    def trials(self) -> list[Key]:
        return [(task, self.seed + index) for task in self.tasks for index in range(self.episodes)]
