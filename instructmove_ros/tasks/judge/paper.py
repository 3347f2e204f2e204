"""The InstructMove paper's rule, loopholes and all, for comparison with published numbers."""

import math

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tasks.judge.world_state import PICK_STAGES, PLACE_STAGES, WorldState
from instructmove_ros.tasks.spec import Goal, Spec

_REACH = 0.20
_LIFT = 0.03
_OPEN = 0.8


class PaperRule:
    """The paper's stages. They are tested in order, and once met they stay met."""

    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._goal = goal
        self._objects = spec.by_id()
        self._stages = PLACE_STAGES if goal.place else PICK_STAGES
        self._met = 0
        self._start_heights: dict[str, float] = {}
        self.reached: set[str] = set()
        self.lifted: set[str] = set()
        """The objects that would have met these stages, had they been the target."""

    @property
    def stages(self) -> dict[str, bool]:
        return {stage: index < self._met for index, stage in enumerate(self._stages)}

    def update(self, world: WorldState) -> None:
        self._follow_objects(world)
        target = self._goal.pick
        self._met = max(self._met, sum((target in self.reached, target in self.lifted)))
        if not 2 <= self._met < len(self._stages) or target not in world.objects:
            return
        if self._over_container(world.objects[target][:3, 3], world):
            opened = all(hand.opening >= _OPEN * hand.max_opening for hand in world.hands)
            self._met = 4 if opened else 3

    def _follow_objects(self, world: WorldState) -> None:
        wrists = [hand.wrist.tolist() for hand in world.hands]
        for name, frame in world.objects.items():
            position = frame[:3, 3].tolist()
            rise = position[2] - self._start_heights.setdefault(name, position[2])
            if name not in self.reached and any(math.dist(w, position) < _REACH for w in wrists):
                self.reached.add(name)
            if name in self.reached and rise > _LIFT:
                self.lifted.add(name)

    def _over_container(self, position: Array, world: WorldState) -> bool:
        name = self._goal.place
        if name is None or name not in world.objects:
            return False
        local = to_local(world.objects[name], position[None])[0]
        return bool((np.abs(local[:2]) <= np.array(self._objects[name].size[:2]) / 2).all())
