"""A run of trials as it was asked for, and each of its trials."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from instructmove_ros.backends import Backend
from instructmove_ros.config import Config, OperatorConfig, load_config
from instructmove_ros.config.poses import Poses
from instructmove_ros.data.images import DEFAULT_RESOLUTION
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import MAY_CHANGE, Plan
from instructmove_ros.evaluation.scene_sequence import SceneSequence
from instructmove_ros.policies.loading import DisplayName, check_arguments, policy_name
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec, episode_name
from instructmove_ros.tasks.workspace import Workspace, workspace_of
from instructmove_ros.utils.schema import AnyCase


class Run(SceneSequence):
    """The settings of a run, which its folder stores as `run.json`.

    Two runs are the same if they differ at most in `episodes` or `rounds`, and in the options
    of `MAY_CHANGE`.
    """

    format: Literal[1] = 1
    mode: Literal["batch", "demonstrations", "lockstep", "real_time"] = "batch"
    motion: Annotated[Literal["varied", "plain"], AnyCase] | None = Field(
        default=None, exclude_if=lambda motion: motion is None
    )
    """How demonstrations move. None means as the folder began, or in a new one `varied`."""
    backend: Backend = Backend.SIM
    tracking: Literal["truth", "rgbd"] = "truth"
    """Where the judge's object poses come from."""
    policy: Annotated[str, AfterValidator(policy_name)] = "expert"
    name: DisplayName = Field(default="", exclude_if=lambda name: not name)
    options: PolicyOptions = PolicyOptions()
    baseline: bool = False
    """Whether the blind policy also plays each spec."""
    record: bool = False
    resolution: tuple[int, int] = DEFAULT_RESOLUTION
    image_size: tuple[int, int] | None = Field(default=None, exclude_if=lambda size: not size)
    """What a policy's cameras are scaled down to, unless its manifest asks for more."""
    config: Config = Field(default=load_config(None, "sim"), validate_default=True)
    plan: Plan | None = Field(default=None, exclude=True)
    """With a plan, each assignment has its own `policy`, `options` and `language`. See `under`."""

    @field_validator("config")
    @classmethod
    def _is_for_its_robot(cls, config: Config, info: ValidationInfo) -> Config:
        return config.for_robot(info.data.get("robot", config.robot))

    @model_validator(mode="after")
    def _takes_its_arguments(self) -> Self:
        check_arguments(self.policy, self.options)
        return self

    @property
    def label(self) -> str:
        """What results call its policy."""
        return self.name or self.policy

    def under(self, plan: Plan) -> Self:
        """This backend's share of a plan, which decides the scenes and the policies."""
        if self.backend not in plan.backends:
            raise InstructMoveError(
                f"the plan has no trials on {self.backend}, only on {', '.join(plan.backends)}"
            )
        scenes = {key: getattr(plan, key) for key in SceneSequence.model_fields}
        config = self.config.for_robot(plan.robot)
        own = self.workspace if plan.robot == self.robot else workspace_of(config, self.resolution)
        plan.require_playable(own, "the plan", "plan anew, with --config")
        return self.model_copy(update=scenes | {"plan": plan, "config": config})

    def resumed_in(self, workspace: Workspace | None, folder: Path) -> Self:
        """The run with the scenes that its folder began with, whatever was calibrated since."""
        run = self.model_copy(update={"workspace": workspace})
        if self.backend.has_drivers:  # A simulation must have its first configuration anyway.
            remedy = "put it back, or choose another folder"
            run.require_playable(self.workspace, str(folder), remedy)
        return run

    @property
    def trial_count(self) -> int:
        return self.plan.share_size if self.plan else self.scene_count

    def as_stored(self) -> Self:
        """The run as a live run's folder stores it, without what may differ when it is resumed.

        A run on a rig lasts days, in which a camera is bumped and calibrated again, or a bus or a
        pedal is renamed. Each recording has the configuration that held for it.
        """
        config = self.config
        defaults: dict[str, object] = {"operator": OperatorConfig()}
        if self.backend.has_drivers:
            defaults |= {
                "poses": Poses(),
                "arms": config.arms.model_copy(
                    update={"buses": Config(robot=config.robot).arms.buses}
                ),
                "cameras": config.cameras.model_copy(update={"compress_depth": True}),
            }
        return self.model_copy(update={"config": config.model_copy(update=defaults)})

    def folder_in(self, out: Path) -> Path:
        """The shares of a plan lie side by side, each in a folder named for its backend."""
        return out / self.backend if self.plan else out

    def by_policy(self) -> dict[str, Self]:
        """An ordinary run for each policy, under the name that results give it."""
        if self.plan is None:
            return {self.label: self}
        runs = {}
        for entry in self.plan.policies:
            own = entry.model_dump(include=set(PolicyOptions.model_fields), exclude_unset=True)
            options = PolicyOptions(**self.options.model_dump(include=MAY_CHANGE) | own)
            changes = {"policy": entry.policy, "options": options, "plan": None}
            runs[entry.label] = self.model_copy(update=changes)
        return runs

    def assignments(self) -> Iterator["Assignment"]:
        """All of its trials, in order."""
        if self.plan is None:
            yield from (Assignment(self, self.label, *key) for key in self.scenes())
            return
        runs = {
            (name, language): run.model_copy(update={"language": language})
            for name, run in self.by_policy().items()
            for language in self.plan.languages
        }
        for row in self.plan.order:
            if row.backend == self.backend:
                # The take is the place among the scene's trials, which says nothing of the policy.
                take = (row.trial - 1) % self.plan.block_size + 1
                run = runs[row.policy, row.language]
                yield Assignment(run, row.policy, row.task, row.seed, take, row.trial)

    def check_scripts(self) -> None:
        """Refuses a built-in policy for a task that it cannot play."""
        if self.mode == "demonstrations":
            self.require_expert(self.tasks, "collect its demonstrations with the teleop launch")
        self.refuse_scripts(each.policy for each in self.by_policy().values())

    def check_manifest(self, manifest: Manifest) -> None:
        """Refuses a policy whose manifest lists any of these scenes."""
        if not self.options.training_scenes:
            self.refuse_training_scenes(self.policy, manifest)

    def preflight_prompts(self) -> tuple[str, str]:
        """Two instructions that the first scene allows."""
        given, swapped = (
            self.model_copy(update={"language": name}).spec_of(self.tasks[0], self.seed).instruction
            for name in ("given", "swapped")
        )
        return given, swapped


@dataclass(frozen=True)
class Assignment:
    """One trial to run."""

    run: Run
    """Its `policy`, `options` and `language` are this trial's."""
    policy: str
    """The name that results give it. Never show it to a plan's operator."""
    task: str
    seed: int
    take: int = 1
    number: int | None = None
    """Its place in a plan's order."""

    @property
    def name(self) -> str:
        return episode_name(self.task, self.seed, self.take)

    @cached_property
    def spec(self) -> Spec:
        return self.run.spec_of(self.task, self.seed).model_copy(update={"take": self.take})

    @property
    def needs_baseline(self) -> bool:
        """Whether the blind policy has to play the spec besides. It needs the expert's skills."""
        wanted = self.run.baseline and not self._is_baseline
        return wanted and all(goal.has_expert for goal in self.spec.candidates)

    def labelled(self, result: Result, blind: Verdict | None = None) -> Result:
        """A trial's result with its policy's name, its number, its tracking and its baseline."""
        if self.run.baseline and self._is_baseline:
            blind = Verdict(**{key: getattr(result, key) for key in Verdict.model_fields})
        notes = {"policy": self.policy, "trial": self.number, "tracking": self.run.tracking}
        return result.model_copy(update=notes | {"blind": blind})

    @property
    def _is_baseline(self) -> bool:
        run = self.run
        return run.policy == "blind" and run.mode != "real_time" and run.tracking == "truth"
