"""The strict rule: the named object, and no other, is chosen, held up and left in its place."""

from instructmove_ros.tasks.judge.container_choice import ContainerChoiceDetector
from instructmove_ros.tasks.judge.object_choice import ObjectChoiceDetector
from instructmove_ros.tasks.judge.world_state import PICK_STAGES, PLACE_STAGES, WorldState
from instructmove_ros.tasks.spec import Goal, Spec


class StrictRule:
    """Compares the goal with the one object and the one container that were chosen."""

    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._spec, self._goal = spec, goal
        self.detector = ObjectChoiceDetector(spec)
        self._containers: ContainerChoiceDetector | None = None

    def update(self, world: WorldState) -> None:
        detector = self.detector
        detector.update(world)
        name = detector.gripped.name if detector.gripped else ""
        if self._goal.place and name in detector.taken and name in world.objects:
            self._containers = self._containers or ContainerChoiceDetector(self._spec, name)
            self._containers.update(world, released=detector.is_released(name, world))

    @property
    def chosen(self) -> str | None:
        choice = self.detector.choice
        return choice.name if choice else None

    @property
    def chosen_container(self) -> str | None:
        return self._containers.choice if self._containers else None

    @property
    def left_in(self) -> str | None:
        """The first container that the chosen object was let go in."""
        return self._containers.left_in if self._containers else None

    @property
    def lifted(self) -> set[str]:
        """The objects that were lifted, or carried into a container however low or quickly."""
        carried = {self.chosen} if self.chosen and self.left_in else set()
        return self.detector.lifted | carried

    @property
    def wrongly_taken(self) -> list[str]:
        goal = self._goal
        return [name for name in self.detector.taken if name not in (goal.pick, goal.place)]

    @property
    def stages(self) -> dict[str, bool]:
        """Whether each stage is met. Each needs the one before it."""
        goal = self._goal
        met = (
            self.chosen == goal.pick,
            goal.pick in self.lifted and not self.wrongly_taken,
            self.chosen_container == goal.place,
            self._containers is not None and self._containers.rests_in == goal.place,
        )
        names = PLACE_STAGES if goal.place else PICK_STAGES
        return {name: all(met[: index + 1]) for index, name in enumerate(names)}

    @property
    def provisional(self) -> tuple[str, ...]:
        """The stages that rest on a choice which may yet change."""
        if self.detector.gripped is None:
            return PLACE_STAGES
        return () if self.left_in else PLACE_STAGES[2:]

    @property
    def ruled_out(self) -> tuple[str, ...]:
        """The stages that nothing can earn any more."""
        if self.detector.gripped and self.chosen != self._goal.pick:
            return PLACE_STAGES
        if self.wrongly_taken:
            return PLACE_STAGES[1:]
        return () if self.left_in in (None, self._goal.place) else PLACE_STAGES[2:]
