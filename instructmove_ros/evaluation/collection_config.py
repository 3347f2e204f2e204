"""A collection of demonstrations: what is asked of the operator."""

from typing import Annotated, Any

from pydantic import Field

from instructmove_ros.data.results_folder import CODE
from instructmove_ros.evaluation.task_cycle import TaskCycle
from instructmove_ros.geometry import Array
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.user_instructions import OWN_TASK
from instructmove_ros.tasks.workspace import Workspace
from instructmove_ros.tasks.workspace_checks import are_near, misfit

LEADERS = ("piper", "keyboard", "gamepad", "topic", "scripted")
PAGE_LEADERS = ("keyboard", "gamepad")
"""Those that drive from the operator page."""

_STORED = {"robot", "split", "objects", "randomize", "workspace"}


class CollectionConfig(TaskCycle):
    """The settings of the `teleop` launch."""

    tracking: str = "truth"
    leader: str
    guided: bool = False
    """Whether the expert waits for an operator."""
    shared_bus: bool = False
    """Whether each leader drives its follower directly, past this computer."""
    episodes: Annotated[int, Field(ge=1)]
    """How many takes to keep, in all."""
    instructions: tuple[str, ...] = ()
    """The user's own, taken in turn instead of the tasks'."""
    current_workspace: Workspace | None = None
    """The rig's as it now is. `workspace` is the one that the collection began with."""

    @property
    def expert_drives(self) -> bool:
        """Whether the expert commands the arms itself. On true poses it moves the leaders."""
        return self.leader == "scripted" and self.tracking != "truth"

    @property
    def policy(self) -> str:
        """What results call whoever moves the arms."""
        return f"teleop/{'expert' if self.leader == 'scripted' else self.leader}"

    @property
    def settings(self) -> dict[str, Any]:
        """What must stay the same for a folder to be resumed. The rig may be recalibrated."""
        tasks = [OWN_TASK] if self.instructions else list(self.tasks)
        code = self.code_digests(tasks)
        return {
            "format": 1,
            "mode": "teleop",
            "backend": self.backend,
            "tasks": tasks,
            **self.model_dump(mode="json", include=_STORED),
            **self.model_dump(
                mode="json", include={"wording"} if self.wording != "seen" else set()
            ),
            "seed": self.seed,
            **({CODE: code} if code else {}),
        }

    def task_of(self, seed: int) -> str:
        return OWN_TASK if self.instructions else self.task_at(seed)

    def spec_at(self, seed: int) -> Spec:
        """A seed keeps its scene, unless the rig has changed so much that it cannot play it."""
        spec, now = super().spec_at(seed), self.current_workspace
        if are_near(self.robot, self.workspace, now) or not misfit(spec, now):
            return spec
        return self.model_copy(update={"workspace": now}).spec_of(spec.task, seed)

    def spec(self, seed: int, take: int, state: Array) -> Spec:
        """The spec of one take. It starts from where the arms are: they follow their leaders."""
        fields: dict[str, Any] = {"seed": seed, "split": self.split, "robot": self.robot}
        if not self.instructions or self.backend.simulates_objects:
            fields |= dict(self.spec_at(seed))
        if self.instructions:
            fields["instruction"] = self.instructions[(seed - self.seed) % len(self.instructions)]
            fields |= {"task": OWN_TASK, "meaning": None, "goal": None, "candidates": ()}
            fields.pop("task_code", None)
        fields |= {"take": take, "start": self.start_at(state), "time_limit": self.time_limit}
        return Spec.model_validate(fields)
