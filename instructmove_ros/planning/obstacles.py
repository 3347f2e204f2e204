"""What one arm must keep clear of while the other stands still."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, box_distance, to_local, to_parent
from instructmove_ros.objects.asset import Asset
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.envelope import cover_box, sphere_gaps

_FAR = 0.06  # Gaps beyond this are reported as this.
_BETWEEN_FINGERS = 0.018  # Radius kept clear there, so that passing by never looks like reaching.
_ARM_MARGIN = 0.04  # Beyond the limiter's, which also counts the distance needed to brake.
_BESIDE = 0.005  # Kept from a container's outside.
_WALL_ROOM = 1.05  # Keeps a twentieth of the way to the middle from a container's inside.


@dataclass(frozen=True, eq=False)
class Body:
    """An asset and its frame: in the world, or in the grasp frame when it is held."""

    asset: Asset
    frame: Array

    @property
    def size(self) -> Array:
        return self.asset.size

    @property
    def round(self) -> bool:
        return self.asset.shape in ("sphere", "cylinder")

    def headroom(self, points: Array) -> Array:
        """How far points are above a container's floor, wall or rim; infinite beside it."""
        local, cavity = to_local(self.frame, points), self.asset.cavity
        over = (np.abs(local[..., :2]) < self.size[:2] / 2 + _BESIDE).all(axis=-1)
        ground = (
            cavity.ground_z(local * (_WALL_ROOM, _WALL_ROOM, 1)) if cavity else self.size[2] / 2
        )
        return np.where(over, local[..., 2] - ground, np.inf)


@dataclass(frozen=True, eq=False)
class Box:
    """An object that is known only by its tracked bounding box."""

    frame: Array
    size: Array


class Obstacles:
    def __init__(
        self,
        robot: Robot,
        arm: Arm,
        state: Array,
        bodies: Iterable[Body | Box],
        held: Body | None = None,
    ) -> None:
        self.arm = arm
        bodies = list(bodies)
        self._frames = np.array([body.frame for body in bodies]).reshape(-1, 4, 4)
        self._sizes = np.array([body.size for body in bodies]).reshape(-1, 1, 3)
        self._top = to_parent(self._frames, BOX_CORNERS * self._sizes)[..., 2].max(initial=0)
        others = [other for other in robot.arms.values() if other is not arm]
        self._others = [
            (other.spheres(state[other.span]), other.envelope.radii) for other in others
        ]

        carried, radii = np.zeros((1, 3)), [_BETWEEN_FINGERS]
        self._held_corners = np.zeros((1, 3))
        if held:
            centers, radius = cover_box(held.asset.size, 0.03)
            carried = np.vstack([carried, to_parent(held.frame, centers)])
            radii += [radius] * len(centers)
            self._held_corners = to_parent(held.frame, BOX_CORNERS * held.asset.size)
        self._carried = carried + np.array([0, 0, arm.pad_offset])
        self._held_corners[:, 2] += arm.pad_offset
        self._radii = np.append(arm.envelope.radii, radii)

    def gaps(self, path: Array) -> Array:
        """For configurations (N, joints + 1), the distance (N, M) to each obstacle.

        The columns are the table, the table under the held object, the arm's own base, the other
        arms and then the bodies.
        """
        envelope = self.arm.envelope
        frames = self.arm.chain.frames(path[:, :-1])
        own = envelope.centers(frames, path[:, -1])
        centers = np.concatenate([own, to_parent(frames[:, -1], self._carried)], axis=1)
        columns = [
            envelope.corner_heights(frames, path[:, -1]).min(axis=1),
            to_parent(frames[:, -1], self._held_corners)[..., 2].min(axis=1),
            envelope.self_gap(own),
            *(self._arm_gap(centers, *other) for other in self._others),
        ]
        return np.minimum(np.column_stack([*columns, self._body_gaps(centers)]), _FAR)

    def free(self, path: Array, margin: float) -> Array:
        """Where the other arms and the bodies are this far away, and nothing else is touched."""
        gaps = self.gaps(path)
        gaps[:, 3:] -= margin
        return gaps.min(axis=1) >= 0

    def clear(self, path: Array, margin: float) -> bool:
        return bool(self.free(path, margin).all())

    def _arm_gap(self, centers: Array, others: Array, radii: Array) -> Array:
        reach = (radii + self._radii.max() + _ARM_MARGIN + _FAR)[:, None]
        low, high = centers.min(axis=(0, 1)), centers.max(axis=(0, 1))
        near = ((others > low - reach) & (others < high + reach)).all(axis=1)
        gaps = sphere_gaps(centers, self._radii, others[near], radii[near])
        return gaps.min(axis=(1, 2), initial=np.inf) - _ARM_MARGIN

    def _body_gaps(self, centers: Array) -> Array:
        low = centers[..., 2] - self._radii < self._top + _FAR
        low[:, : len(self.arm.envelope.links)] &= self.arm.envelope.links > 1
        poses, spheres = low.nonzero()
        distances = box_distance(to_local(self._frames, centers[low]), self._sizes)
        gaps = np.full((len(centers), len(self._frames)), _FAR)
        rows, starts = np.unique(poses, return_index=True)
        if len(rows):
            gaps[rows] = np.minimum.reduceat((distances - self._radii[spheres]).T, starts)
        return gaps
