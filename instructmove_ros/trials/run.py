"""A run of trials: what was asked for, and what of it is still to do."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from instructmove_ros.config import Config, load_config
from instructmove_ros.objects.library import open_library
from instructmove_ros.policies.names import policy_name
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.tasks.scenes import Conditions, Tasks
from instructmove_ros.tasks.spec import MAX_SEED, Seed, Spec, episode_name
from instructmove_ros.trials.folder import ResultsFolder

MAX_EPISODES = 1_000_000

_MAY_CHANGE = {"options": {"timeout", "preflight"}}
"""These are how an error is answered, and they change no score."""

Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Key = tuple[str, int]
"""A task and a seed."""


class Run(Conditions):
    """Stored as `run.json`. Two runs are the same if they differ at most in `episodes`."""

    format: Literal[1] = 1
    mode: Literal["batch", "demonstrations", "lockstep", "real_time"] = "batch"
    backend: str = "sim"
    tasks: Tasks
    seed: Seed = 0
    episodes: Episodes
    """For each task."""
    policy: Annotated[str, AfterValidator(policy_name)] = "expert"
    options: PolicyOptions = PolicyOptions()
    baseline: bool = False
    """Whether the blind policy also plays each spec."""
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
        return self.spec_of(*key)

    def preflight_prompts(self) -> tuple[str, str]:
        """Two instructions that the first scene allows."""
        given, swapped = (
            self.model_copy(update={"language": name}).spec((self.tasks[0], self.seed)).instruction
            for name in ("given", "swapped")
        )
        return given, swapped


class RunFolder(ResultsFolder):
    def __init__(self, path: Path, run: Run) -> None:
        settings = run.model_dump(mode="json", exclude=_MAY_CHANGE)
        super().__init__(path, settings | {"library": open_library(run.objects).digest})
        self.run = run

    def remaining(self) -> list[Key]:
        return [key for key in self.run.trials() if episode_name(*key) not in self.results]
