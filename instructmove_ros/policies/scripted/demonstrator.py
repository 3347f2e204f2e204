"""The agent of a varied demonstration, with the noise that disturbs its arms."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from instructmove_ros.geometry import Array
from instructmove_ros.policies.scripted.agents import SCRIPTS, make_expert
from instructmove_ros.policies.scripted.disturbances import Disturbances
from instructmove_ros.policies.scripted.expert import NoPlanError
from instructmove_ros.policies.scripted.varied_expert import VariedExpert
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import Spec

_MISSES = 0.15  # The share of seeds whose first grasp is made to miss.
_WITH_A_MISS, _DISTURBED = 2, 4  # How many of a seed's attempts have that miss, and any noise.
_LONGEST_HOLD, _SPARE = 2.0, 0.1  # Seconds to hold still for a success, and after it.


class Demonstrator:
    """Plays the expert's script with a `VariedExpert`. Pass each action through `disturb`.

    Each `attempt` at a spec draws everything anew. The first two take the best grasp, and later
    ones take others and are disturbed less.
    """

    cameras: tuple[str, ...] = ()
    wants_images = False
    fingerprint = None

    def __init__(
        self, robot: Robot, limits: Limits, attempt: int, has_succeeded: Callable[[], bool]
    ) -> None:
        """After the script, the arms hold only until `has_succeeded`."""
        self._robot, self._limits, self._attempt = robot, limits, attempt
        self._has_succeeded = has_succeeded

    def begin(self, spec: Spec) -> None:
        self._spec, attempt = spec, self._attempt
        self._expert: VariedExpert | None = None
        # Steps and stages need exact grasps, and RoboFollow's own rule scores the first closing.
        self._in_clutter = bool(spec.goal and (spec.goal.steps or spec.goal.stages))
        is_due = random_stream("misses", spec.task, spec.seed).random() < _MISSES
        misses = int(is_due and attempt < _WITH_A_MISS and not self._in_clutter)
        rng = random_stream("disturbances", spec.task, spec.seed, attempt)
        self._disturbances = Disturbances(self._robot, self._limits, rng, misses=misses)

    def act(self, snapshot: Snapshot) -> Array | None:
        if self._expert is None:
            self._expert = self._new_expert(snapshot)
            self._actions = self._expert.smoothed(self._run(self._expert))
        self._expert.update(snapshot)
        return next(self._actions, None)

    def disturb(self, action: Array) -> Array:
        """The targets that the arms get in place of the action that `act` has just given."""
        return self._disturbances.apply(action)

    def report(self) -> None:
        return None

    def close(self) -> None:
        pass

    def _new_expert(self, now: Snapshot) -> VariedExpert:
        attempt = self._attempt
        expert = make_expert(VariedExpert, self._spec, now, self._robot, self._limits, attempt)
        expert.skip = max(attempt - 1, 0)
        disturbances = self._disturbances if attempt < _DISTURBED else None
        expert.begin(disturbances, in_clutter=self._in_clutter)
        return expert

    def _run(self, expert: VariedExpert) -> Iterator[Array]:
        with suppress(NoPlanError):
            if self._spec.goal:
                yield from SCRIPTS["expert"](expert, self._spec, self._spec.goal)
        yield from expert.finish()
        if self._has_succeeded():
            return
        for action in expert.wait(_LONGEST_HOLD):
            yield action
            if self._has_succeeded():
                break
        yield from expert.wait(_SPARE)
