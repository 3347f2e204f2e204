"""The InstructMove paper's rule, loopholes and all, for comparison with published numbers."""

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.judge.moment import PICK_STAGES, PLACE_STAGES, Moment
from instructmove_ros.tasks.spec import Goal, Spec

REACH = 0.20
LIFT = 0.03
OPEN = 0.8

_WRIST_MASS_OFFSET = 0.0035  # The paper measures from link 6's centre of mass, behind the flange.


class PaperRule:
    """Stages are tested in order, and once met they stay met."""

    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._goal = goal
        self._objects = spec.by_id()
        self._stages = PLACE_STAGES if goal.place else PICK_STAGES
        self._met = 0
        self._start_height: float | None = None

    @property
    def stages(self) -> dict[str, bool]:
        return {stage: index < self._met for index, stage in enumerate(self._stages)}

    def update(self, moment: Moment) -> None:
        if self._goal.pick not in moment.objects:
            return
        position = moment.objects[self._goal.pick][:3, 3]
        if self._start_height is None:
            self._start_height = position[2]
        while self._met < len(self._stages):
            match self._stages[self._met]:
                case "reach_pick":
                    wrists = (h.wrist - _WRIST_MASS_OFFSET * h.frame[:3, 2] for h in moment.hands)
                    met = any(np.linalg.norm(wrist - position) < REACH for wrist in wrists)
                case "lift_pick":
                    met = position[2] - self._start_height > LIFT
                case "reach_place":
                    met = self._over_container(position, moment)
                case _:
                    opened = all(hand.opening >= OPEN * hand.max_opening for hand in moment.hands)
                    met = opened and self._over_container(position, moment)
            if not met:
                return
            self._met += 1

    def _over_container(self, position: Array, moment: Moment) -> bool:
        name = self._goal.place
        if name is None or name not in moment.objects:
            return False
        local = to_local(moment.objects[name], position[None])[0]
        return bool((np.abs(local[:2]) <= np.array(self._objects[name].size[:2]) / 2).all())
