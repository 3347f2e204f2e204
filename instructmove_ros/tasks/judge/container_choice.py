"""Detects which container the chosen object is brought to. It does not depend on the goal."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.tasks.judge.object_choice import StillTimer
from instructmove_ros.tasks.judge.world_state import WorldState
from instructmove_ros.tasks.spec import Spec

REST, REST_TIME = 0.004, 0.5  # Metres and seconds.
LEFT, LEFT_TIME = 0.012, 0.2
"""Looser than a rest, so that a wrong container is noticed before the right one can score."""
_ABOVE_RIM = 0.15
UPRIGHT = np.cos(np.radians(25))


class ContainerChoiceDetector:
    """Follows one object. Update it with every state that tracks it, from when it was taken."""

    def __init__(self, spec: Spec, name: str) -> None:
        item = spec.by_id()[name]
        self._name, self._size = name, np.array(item.size)
        self._frames = {other.id: other.pose.matrix for other in spec.objects}
        self._cavities = {o.id: o.cavity for o in spec.objects if o.cavity and o is not item}
        if start := self._over(item.pose.matrix):
            del self._cavities[start[0]]  # Putting it back on its tray chooses nothing.
        self._left, self._rest = StillTimer(LEFT), StillTimer(REST)
        self._seconds_over: dict[str, float] = defaultdict(float)
        self._time: float | None = None
        self.left_in: str | None = None  # The first container that it was let go in.
        self.rests_in: str | None = None  # The container that it is at rest in now.

    @property
    def choice(self) -> str | None:
        """The first container that it was let go in, or else the one that it was over longest."""
        longest = max(self._seconds_over, key=self._seconds_over.__getitem__, default=None)
        return self.left_in or longest

    def update(self, world: WorldState, *, released: bool) -> None:
        self._frames |= world.objects
        frame = self._frames[self._name]
        container, above_rim = self._over(frame) or (None, np.inf)
        if container:
            self._seconds_over[container] += world.time - (self._time or world.time)
        self._time = world.time
        let_go = frame[:3, 3] if container and released else None
        if self._left.update(world.time, let_go) >= LEFT_TIME:
            self.left_in = self.left_in or container
        # A container that is out of sight may have moved.
        if container is None or container in world.objects:
            rested = self._rest.update(world.time, let_go if above_rim < REST else None)
            self.rests_in = container if rested >= REST_TIME else None

    def _over(self, frame: Array) -> tuple[str, float] | None:
        return container_under(frame, self._size, self._cavities, self._frames)


def container_under(
    frame: Array, size: Array, cavities: Mapping[str, Cavity], frames: Mapping[str, Array]
) -> tuple[str, float] | None:
    """The topmost upright container under a box, and how far the box is above its rim."""
    found = []
    for name, cavity in cavities.items():
        container = frames[name]
        center = to_local(container, frame[None, :3, 3])[0]
        half_height = np.abs(container[:3, 2] @ frame[:3, :3]) @ size / 2
        above_rim = float(center[2] - half_height - cavity.rim_z)
        if (
            container[2, 2] > UPRIGHT
            and cavity.relative_radius(center, cavity.rim_size) <= 1
            and center[2] > cavity.floor_z
            and above_rim < _ABOVE_RIM
        ):
            found.append((center[2] - cavity.floor_z, name, above_rim))
    return min(found)[1:] if found else None
