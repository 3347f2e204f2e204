"""What the settings of a collection and a deployment share: tasks that take turns, seed by seed."""

from instructmove_ros.backends import Backend
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.tasks.spec import Spec


class TaskCycle(Conditions):
    """Tasks that take the seeds in turn, from `seed` on."""

    backend: Backend
    tasks: tuple[str, ...]
    seed: int = 0

    def task_at(self, seed: int) -> str:
        return self.tasks[(seed - self.seed) % len(self.tasks)]

    def spec_at(self, seed: int) -> Spec:
        return self.spec_of(self.task_at(seed), seed)
