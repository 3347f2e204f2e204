"""Notes when something that matters to a verdict may have happened unseen."""

from collections.abc import Collection

import numpy as np

from instructmove_ros.judge.moment import Moment
from instructmove_ros.tasks.spec import Spec

MAX_BLIND_TIME = 0.5
"""Seconds for which an object may be out of sight."""

_WITHIN_REACH = 0.03  # Beyond an object's own radius.


class Sight:
    def __init__(self, spec: Spec, needed: Collection[str]) -> None:
        """`needed` are the goal's objects."""
        self._needed = needed
        self._seen_at = {item.id: 0.0 for item in spec.objects}
        self._places = {item.id: np.array(item.position) for item in spec.objects}
        self._radii = {item.id: max(item.size) / 2 for item in spec.objects}
        self._unseen = set(needed)
        self._lost = False
        self.touched_unseen: set[str] = set()
        """The objects that a hand has been at while they were lost."""
        self.warnings: dict[str, None] = {}

    @property
    def missed_goal(self) -> bool:
        return self._lost or bool(self._unseen)

    @property
    def missed_other(self) -> bool:
        return not self.touched_unseen <= set(self._needed)

    def lose(self) -> None:
        self._lost = True

    def update(self, moment: Moment) -> None:
        self.warnings |= dict.fromkeys(moment.warnings)
        self._unseen -= moment.objects.keys()
        for name, seen_at in self._seen_at.items():
            if moment.time - seen_at > MAX_BLIND_TIME:
                self._lost |= name in self._needed
                if self._hand_at(name, moment):
                    self.touched_unseen.add(name)
            if name in moment.objects:
                self._seen_at[name], self._places[name] = moment.time, moment.objects[name][:3, 3]

    def _hand_at(self, name: str, moment: Moment) -> bool:
        distances = (np.linalg.norm(h.frame[:3, 3] - self._places[name]) for h in moment.hands)
        return bool(min(distances) < self._radii[name] + _WITHIN_REACH)
