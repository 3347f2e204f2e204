"""Detects when something that matters to a verdict may have happened while tracking was lost."""

from collections.abc import Collection

import numpy as np

from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Spec

MAX_UNTRACKED_TIME = 0.5  # Seconds for which an object may go untracked.

_WITHIN_REACH = 0.03  # Beyond an object's own radius.


class OcclusionTracker:
    """Follows which objects go untracked, and when. `needed` are the ids of the goal's objects."""

    def __init__(self, spec: Spec, needed: Collection[str]) -> None:
        self._needed = needed
        self._seen_at = {item.id: 0.0 for item in spec.objects}
        self._places = {item.id: np.array(item.position) for item in spec.objects}
        self._radii = {item.id: max(item.size) / 2 for item in spec.objects}
        self._unseen = set(needed)
        self._lost_from: float | None = None
        self.lost: set[str] = set()  # Objects that have been untracked for too long now.
        self._were_lost: set[str] = set()
        self.touched_unseen: set[str] = set()  # Objects that a hand was at while they were lost.
        self.warnings: dict[str, None] = {}

    @property
    def lost_from(self) -> float | None:
        """The time up to which all of the goal's objects were followed, if they were then lost."""
        return 0.0 if self._unseen else self._lost_from

    @property
    def missed_goal(self) -> bool:
        return self.lost_from is not None

    @property
    def missed(self) -> set[str]:
        """The objects that were lost at some time, with those of the goal that were never seen."""
        return self._were_lost | self._unseen

    @property
    def missed_other(self) -> bool:
        return not self.touched_unseen <= set(self._needed)

    def mark_lost(self) -> None:
        """Count the goal's objects as lost, from when they were last all seen."""
        if self._lost_from is None:
            self._lost_from = min(self._seen_at[name] for name in self._needed)

    def update(self, world: WorldState) -> None:
        self.warnings |= dict.fromkeys(world.warnings)
        self._unseen -= world.objects.keys()
        for name, seen_at in self._seen_at.items():
            if world.time - seen_at > MAX_UNTRACKED_TIME:
                self.lost.add(name)
                if name in self._needed:
                    self.mark_lost()
                if self._hand_at(name, world):
                    self.touched_unseen.add(name)
        self._were_lost |= self.lost
        self.lost -= world.objects.keys()
        for name in self._seen_at.keys() & world.objects.keys():
            self._seen_at[name], self._places[name] = world.time, world.objects[name][:3, 3]

    def _hand_at(self, name: str, world: WorldState) -> bool:
        distances = (np.linalg.norm(h.frame[:3, 3] - self._places[name]) for h in world.hands)
        return bool(min(distances) < self._radii[name] + _WITHIN_REACH)
