"""The scenes that a run or a plan goes through."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.tasks.robofollow.cells import is_robofollow, round_size
from instructmove_ros.tasks.sampling import Conditions, Tasks, names_robofollow
from instructmove_ros.tasks.spec import MAX_SEED, Seed, TimeLimit, episode_name
from instructmove_ros.tasks.user_instructions import OWN_TASK
from instructmove_ros.tasks.workspace import Workspace
from instructmove_ros.tasks.workspace_checks import are_near, misfit
from instructmove_ros.user_options import DEFAULT_EPISODES, ROBOFOLLOW_TIME_LIMIT

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]


class SceneSequence(Conditions):
    """Tasks, each with a range of seeds."""

    tasks: Tasks
    seed: Seed = 0
    episodes: Episodes | None = None
    """For each task."""
    rounds: Annotated[int, Field(ge=1, le=1000)] | None = None
    """In place of `episodes`: how often each of a RoboFollow cell's own tasks is asked."""
    robofollow_time_limit: TimeLimit | None = Field(default=None, exclude_if=lambda s: s is None)
    """Where no limit is given, and other tasks run too, RoboFollow keeps its own."""

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("episodes") is data.get("rounds") is None:
            data = data | {"episodes": DEFAULT_EPISODES}
        if data.get("time_limit") is None and names_robofollow(data.get("tasks")) == {True, False}:
            data = data | {"robofollow_time_limit": ROBOFOLLOW_TIME_LIMIT}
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

    def time_limit_of(self, task: str) -> float:
        return (self.robofollow_time_limit if is_robofollow(task) else None) or self.time_limit

    def refuse_training_scenes(self, policy: str, manifest: Manifest) -> None:
        for span in manifest.seeds:
            # A simulated take of one's own words stood in some task's scene.
            tasks = [task for task in self.tasks if span.task in (task, OWN_TASK)]
            seeds = max(map(self.seeds, tasks), key=len, default=range(0))
            first = max(span.low, seeds.start)
            if first in seeds and span.contains(span.task, self.split, first):
                raise PolicyError(
                    f"policy {policy} was trained on seeds {span.low} to {span.high} of "
                    f"{span.task}; choose another seed, or to score it on those, add "
                    "--training-scenes (in a launch, training_scenes:=true)"
                )

    def refuse_scripts(self, policies: Iterable[str]) -> None:
        """Refuses the built-in policies that use the expert's skills, where it has none."""
        for policy in sorted({"expert", "blind", "faulty"}.intersection(policies)):
            self.require_expert(self.tasks, f"in place of {policy}, name a policy of your own")

    def require_playable(self, workspace: Workspace | None, source: str, remedy: str) -> None:
        """Refuses a rig that is so unlike the one of these scenes that it cannot play them all."""
        if are_near(self.robot, self.workspace, workspace):
            return
        for task, seed in self.scenes():
            if problem := misfit(self.spec_of(task, seed), workspace):
                raise InstructMoveError(
                    f"{source} has scenes for a rig with its bases or cameras elsewhere, and on "
                    f"this one {problem} in {episode_name(task, seed)}; {remedy}"
                )

    def scenes(self) -> list[tuple[str, int]]:
        """Each scene's task and seed."""
        return [(task, seed) for task in self.tasks for seed in self.seeds(task)]
