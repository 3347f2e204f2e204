"""A run of trials: what was asked for, and what of it is still to do."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.config import Config, load_config
from instructmove_ros.errors import choose
from instructmove_ros.objects.library import SPLITS
from instructmove_ros.policies.names import policy_name
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.section import Section
from instructmove_ros.tasks.families import DEFAULT_TIME_LIMIT, TASKS, make_spec
from instructmove_ros.tasks.spec import MAX_SEED, Seed, Spec, TimeLimit, episode_name
from instructmove_ros.trials.folder import ResultsFolder

MAX_EPISODES = 1_000_000

Key = tuple[str, int]
"""A task and a seed."""


def _task_names(tasks: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(choose("task", task, TASKS) for task in tasks))


class Run(Section):
    """Stored as `run.json`. Two runs are the same if they differ at most in `episodes`."""

    format: Literal[1] = 1
    mode: Literal["batch", "demonstrations", "lockstep", "real_time"] = "batch"
    backend: str = "sim"
    robot: Annotated[str, AfterValidator(lambda name: load_robot(name).name)] = "dual_piperx"
    tasks: Annotated[tuple[str, ...], AfterValidator(_task_names)]
    split: Annotated[str, AfterValidator(lambda name: choose("split", name, SPLITS))] = "seen"
    seed: Seed = 0
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)]
    """For each task."""
    policy: Annotated[str, AfterValidator(policy_name)] = "expert"
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT
    record: bool = False
    resolution: tuple[int, int] = (224, 224)
    config: Config = load_config(None, "sim")

    @model_validator(mode="after")
    def _last_seed_is_valid(self) -> Self:
        if self.seed + self.episodes - 1 > MAX_SEED:
            raise ValueError(f"seeds go up to {MAX_SEED}")
        return self

    def trials(self) -> list[Key]:
        return [(task, self.seed + index) for task in self.tasks for index in range(self.episodes)]

    def spec(self, key: Key) -> Spec:
        return make_spec(*key, split=self.split, robot=self.robot, time_limit=self.time_limit)


class RunFolder(ResultsFolder):
    def __init__(self, path: Path, run: Run) -> None:
        super().__init__(path, run.model_dump(mode="json"))
        self.run = run

    def remaining(self) -> list[Key]:
        return [key for key in self.run.trials() if episode_name(*key) not in self.results]
