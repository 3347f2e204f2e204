"""What a trial needs from whatever moves the arms."""

from typing import Protocol

from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.spec import Spec


class Agent(Protocol):
    """Chooses an action for each control period: a scripted policy, or an `Executor`."""

    cameras: tuple[str, ...]
    """The cameras whose images `act` needs. No others are drawn for it."""

    @property
    def wants_images(self) -> bool:
        """Whether the next `act` will look at them."""

    @property
    def fingerprint(self) -> Fingerprint | None:
        """What identifies the policy. None for a built-in one, which its name identifies."""

    def begin(self, spec: Spec) -> None: ...

    def act(self, snapshot: Snapshot) -> Array | None:
        """The next action, or None when there is nothing more to do."""

    def report(self) -> ExecutionStats | None:
        """How its chunks were played in this episode, if it answers in chunks."""

    def close(self) -> None: ...
