"""The recent past, from which images that are older than their stamps are drawn."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from sim_bridge.capsule import Capsule

_LENGTH = 256  # Over a second at the arms' 200 Hz.


class History:
    """One scene's latest snapshots. One thread may add while another reads."""

    def __init__(self) -> None:
        self._snapshots: deque[Snapshot] = deque(maxlen=_LENGTH)
        self._person: deque[tuple[int, Sequence[Capsule]]] = deque(maxlen=_LENGTH)

    def add(self, snapshot: Snapshot, person: Sequence[Capsule] = ()) -> None:
        self._person.append((snapshot.stamp, person))
        self._snapshots.append(snapshot)

    def person_before(self, stamp: int, seconds: float) -> Sequence[Capsule]:
        """The person at the step that is nearest to so long before `stamp`."""
        stamp -= round(seconds * NANOSECONDS)
        return min(self._person.copy(), key=lambda step: abs(step[0] - stamp))[1]

    def before(self, stamp: int, seconds: float) -> Snapshot:
        """The scene so long before `stamp`, interpolated. Before the first, nothing moved."""
        stamp, snapshots = stamp - round(seconds * NANOSECONDS), self._snapshots.copy()
        later = snapshots[-1]
        for earlier in reversed(snapshots):
            if earlier.stamp <= stamp:
                return earlier if earlier is later else _interpolated(earlier, later, stamp)
            later = earlier
        return later


def _interpolated(first: Snapshot, second: Snapshot, stamp: int) -> Snapshot:
    share = (stamp - first.stamp) / (second.stamp - first.stamp)

    def between(start: Array, end: Array) -> Array:
        return start + share * (end - start)

    objects = {}
    for name, start in first.objects.items():
        end = second.objects[name]
        nearer = np.copysign(1, start.quaternion @ end.quaternion) * end.quaternion
        turn = between(start.quaternion, nearer)
        objects[name] = Pose(between(start.position, end.position), turn / np.linalg.norm(turn))
    state, velocity = between(first.state, second.state), between(first.velocity, second.velocity)
    return Snapshot(stamp, state, velocity, objects)
