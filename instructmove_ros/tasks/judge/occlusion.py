"""Notes when something that matters to a verdict may have happened unseen."""

from collections.abc import Collection

import numpy as np

from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Spec

MAX_BLIND_TIME = 0.5
"""Seconds for which an object may be out of sight."""

_WITHIN_REACH = 0.03  # Beyond an object's own radius.


class OcclusionTracker:
    def __init__(self, spec: Spec, needed: Collection[str]) -> None:
        """`needed` are the goal's objects."""
        self._needed = needed
        self._seen_at = {item.id: 0.0 for item in spec.objects}
        self._places = {item.id: np.array(item.position) for item in spec.objects}
        self._radii = {item.id: max(item.size) / 2 for item in spec.objects}
        self._unseen = set(needed)
        self._lost_from: float | None = None
        self.touched_unseen: set[str] = set()
        """The objects that a hand has been at while they were lost."""
        self.warnings: dict[str, None] = {}

    @property
    def blind_from(self) -> float | None:
        """The time up to which all of the goal's objects were followed, if they were then lost."""
        return 0.0 if self._unseen else self._lost_from

    @property
    def missed_goal(self) -> bool:
        return self.blind_from is not None

    @property
    def missed_other(self) -> bool:
        return not self.touched_unseen <= set(self._needed)

    def lose(self) -> None:
        if self._lost_from is None:
            self._lost_from = min(self._seen_at[name] for name in self._needed)

    def update(self, moment: WorldState) -> None:
        self.warnings |= dict.fromkeys(moment.warnings)
        self._unseen -= moment.objects.keys()
        for name, seen_at in self._seen_at.items():
            if moment.time - seen_at > MAX_BLIND_TIME:
                if name in self._needed:
                    self.lose()
                if self._hand_at(name, moment):
                    self.touched_unseen.add(name)
        for name in self._seen_at.keys() & moment.objects.keys():
            self._seen_at[name], self._places[name] = moment.time, moment.objects[name][:3, 3]

    def _hand_at(self, name: str, moment: WorldState) -> bool:
        distances = (np.linalg.norm(h.frame[:3, 3] - self._places[name]) for h in moment.hands)
        return bool(min(distances) < self._radii[name] + _WITHIN_REACH)
