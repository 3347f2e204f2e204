"""The scenes that a run or a plan goes through."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from instructmove_ros.tasks.robofollow.cells import round_size
from instructmove_ros.tasks.scenes import (
    DEFAULT_TIME_LIMIT,
    ROBOFOLLOW_TIME_LIMIT,
    Conditions,
    Tasks,
)
from instructmove_ros.tasks.spec import MAX_SEED, Seed

_USUAL_EPISODES = 10

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]


def is_robofollow(task: str) -> bool:
    return task.startswith("robofollow/")


class Series(Conditions):
    tasks: Tasks
    seed: Seed = 0
    episodes: Episodes | None = None
    """For each task."""
    rounds: Annotated[int, Field(ge=1, le=1000)] | None = None
    """In place of `episodes`: how often each of a RoboFollow cell's own tasks is asked."""

    @model_validator(mode="before")
    @classmethod
    def _with_a_length(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("episodes") is data.get("rounds") is None:
            return data | {"episodes": _USUAL_EPISODES}
        return data

    @model_validator(mode="after")
    def _seeds_are_valid(self) -> Self:
        if self.episodes and self.rounds:
            raise ValueError("give episodes or rounds, not both")
        for task in self.tasks:
            if not self.seeds(task):
                raise ValueError(f"{task} is drawn freely, so it has no rounds; give episodes")
            if self.seeds(task)[-1] > MAX_SEED:
                raise ValueError(f"seeds go up to {MAX_SEED}")
        return self

    def seeds(self, task: str) -> range:
        count = self.episodes or (self.rounds or 0) * (round_size(task) or 0)
        return range(self.seed, self.seed + count)

    @property
    def scene_count(self) -> int:
        return sum(len(self.seeds(task)) for task in self.tasks)

    def warnings(self) -> list[str]:
        mixed = len(set(map(is_robofollow, self.tasks))) > 1
        if not mixed or self.time_limit != DEFAULT_TIME_LIMIT:
            return []
        return [
            f"Warning: tasks that run together share one time limit, so RoboFollow gets "
            f"{self.time_limit:g} s and not its own {ROBOFOLLOW_TIME_LIMIT:g} s. "
            "Run it by itself to compare with published scores."
        ]

    def trials(self) -> list[tuple[str, int]]:
        """Each scene's task and seed."""
        return [(task, seed) for task in self.tasks for seed in self.seeds(task)]
