"""The agent of a varied demonstration, with the noise that disturbs its arms."""

from collections.abc import Callable, Iterator

from instructmove_ros.geometry import Array
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.policies.scripted.disturbances import Disturbances
from instructmove_ros.policies.scripted.expert import Expert
from instructmove_ros.policies.scripted.varied_expert import VariedExpert
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.seeds import random_stream

_MISSES = 0.15  # The share of seeds whose first grasp is made to miss.
_WITH_A_MISS, _DISTURBED = 2, 4  # How many of a seed's attempts have that miss, and any noise.
_LONGEST_HOLD, _SPARE = 2.0, 0.1  # Seconds to hold still for a success, and after it.


class Demonstrator(ScriptedAgent):
    """Plays the expert's script with a `VariedExpert`. Pass each action through `disturb`.

    Each `attempt` at a spec draws everything anew. The first two take the best grasp, and later
    ones take others and are disturbed less.
    """

    def __init__(
        self, robot: Robot, limits: Limits, attempt: int, has_succeeded: Callable[[], bool]
    ) -> None:
        """After the script, the arms hold only until `has_succeeded`."""
        super().__init__(SCRIPTS["expert"], limits, attempt, robot=robot)
        self._has_succeeded = has_succeeded

    def disturb(self, action: Array) -> Array:
        """The targets that the arms get in place of the action that `act` has just given."""
        return self._disturbances.apply(action)

    def _start(self, now: Snapshot) -> tuple[Expert, Iterator[Array]]:
        spec, attempt, expert = self._spec, self._attempt, self._new_expert(VariedExpert, now)
        # Steps and stages need exact grasps, and RoboFollow's own rule scores the first closing.
        in_clutter = bool(spec.goal and (spec.goal.steps or spec.goal.stages))
        is_due = random_stream("misses", spec.task, spec.seed).random() < _MISSES
        misses = int(is_due and attempt < _WITH_A_MISS and not in_clutter)
        rng = random_stream("disturbances", spec.task, spec.seed, attempt)
        self._disturbances = Disturbances(expert.robot, self._limits, rng, misses=misses)
        expert.skip = max(attempt - 1, 0)
        expert.begin(self._disturbances if attempt < _DISTURBED else None, in_clutter=in_clutter)
        return expert, expert.smoothed(self._run(expert))

    def _run(self, expert: VariedExpert) -> Iterator[Array]:
        yield from self._run_script(expert)
        yield from expert.finish()
        if self._has_succeeded():
            return
        for action in expert.wait(_LONGEST_HOLD):
            yield action
            if self._has_succeeded():
                break
        yield from expert.wait(_SPARE)
