"""What a deployment was launched to do."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from instructmove_ros.geometry import Array
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.tasks.spec import Spec, Variation
from instructmove_ros.tasks.user_instructions import OWN_TASK

IDLE = "idle"
LEADERS = ("none", "piper", "keyboard")


class DeployConfig(Conditions):
    backend: str
    policy: str
    name: str = ""
    options: PolicyOptions = PolicyOptions()
    leader: str = "none"
    tasks: tuple[str, ...]
    seed: int = 0
    episodes: Annotated[int, Field(ge=1)] | None = None
    """Runs after which the launch ends."""
    instruction: str = ""
    """For the first run."""
    record: bool = True
    dry_run: bool = False

    @property
    def label(self) -> str:
        """What the page and the results call its policy."""
        return self.name or self.policy

    @property
    def settings(self) -> dict[str, Any]:
        """What must stay the same for a folder to be added to."""
        return {"format": 1, "mode": "deploy", "backend": self.backend, "policy": self.policy}

    def scene(self, seed: int) -> Spec | None:
        """A real one is whatever the operator has put out."""
        if self.backend == "real":
            return None
        return self.spec_of(self.tasks[(seed - self.seed) % len(self.tasks)], seed)

    def run_spec(self, scene: Spec | None, instruction: str, take: int, state: Array) -> Spec:
        """The words are the user's own, so there is no goal to judge."""
        arms = load_robot(self.robot).arms.values()
        start = np.concatenate([np.clip(state[arm.span], arm.lower, arm.upper) for arm in arms])
        return Spec(
            task=OWN_TASK,
            seed=scene.seed if scene else self.seed,
            take=take,
            split=self.split,
            robot=self.robot,
            instruction=instruction,
            start=tuple(start.tolist()),
            time_limit=self.time_limit,
            objects=scene.objects if scene else (),
            variation=scene.variation if scene else Variation(),
        )
