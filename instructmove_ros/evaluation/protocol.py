"""A benchmark's protocol: which demonstrations are made, and which trials are held out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from instructmove_ros.evaluation.scene_sequence import Episodes
from instructmove_ros.tasks.sampling import Conditions, Listed, Split, Tasks
from instructmove_ros.tasks.spec import Seed
from instructmove_ros.tasks.wording.file import wording_beside
from instructmove_ros.utils.schema import StrictModel
from instructmove_ros.utils.yaml_file import read_yaml


class ProtocolPart(StrictModel):
    """The scenes of either training or evaluation."""

    splits: Annotated[tuple[Split, ...], Listed, Field(min_length=1)]
    seed: Seed
    episodes: Episodes
    """For each task and split."""
    wording: str = "seen"
    randomize: Annotated[tuple[str, ...], Listed] = ()
    time_limit: float | None = None

    def runs(self) -> Iterator[dict[str, Any]]:
        for split in dict.fromkeys(self.splits):
            yield {"split": split, **self.model_dump(exclude={"splits"})}


class BenchmarkProtocol(StrictModel):
    """A protocol file: each robot's tasks, and the scenes for training and for evaluation."""

    format: Literal[1] = 1
    robots: Annotated[dict[str, Tasks], Field(min_length=1)]
    training: ProtocolPart
    evaluation: ProtocolPart

    @model_validator(mode="after")
    def _validate(self) -> Self:
        training, evaluation = self.training, self.evaluation
        for robot in self.robots:
            for part in (training, evaluation):
                fields = part.model_dump(include=set(Conditions.model_fields))
                Conditions.checked(fields | {"robot": robot}, "")
        if set(training.splits) & set(evaluation.splits) and (
            -evaluation.episodes < evaluation.seed - training.seed < training.episodes
        ):
            raise ValueError("training and evaluation share scenes; move their seeds apart")
        return self

    def tasks_of(self, robot: str) -> tuple[str, ...]:
        """A robot's share. One that the file does not name gets all of the tasks."""
        every = (task for tasks in self.robots.values() for task in tasks)
        return self.robots.get(robot) or tuple(dict.fromkeys(every))

    @classmethod
    def read(cls, path: Path) -> Self:
        fields = read_yaml(path)
        for part in map(fields.get, ("training", "evaluation")):
            if isinstance(part, dict) and "wording" in part:
                part["wording"] = wording_beside(path, part["wording"])
        return cls.checked(fields, str(path))
