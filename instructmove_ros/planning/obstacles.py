"""The obstacles around one arm while the others stand still, and its distances to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, box_distance, invert, to_local, to_parent
from instructmove_ros.objects.asset import Asset
from instructmove_ros.robot.collision_model import cover_box
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.swept_volume import SweptVolume, separation

FIRST_OBSTACLE = 3
"""The column of `Obstacles.gaps` from which the other arms and the bodies are listed."""

_FAR = 0.06  # Gaps beyond this are reported as this.
_BETWEEN_FINGERS = 0.018  # Radius kept clear there, so that passing by never looks like reaching.
_ARM_MARGIN = 0.04  # Beyond the limiter's, which also counts the distance needed to brake.
_GRIPPED = 0.008  # Metres of tracking error, in telling whether a box is held.
_THINNEST_PART = 0.1  # Of its box's width. Fingers that are closer than that hold nothing.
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
        x, y = self.size[:2] / 2 + _BESIDE
        over = (np.abs(local[..., 0]) < x) & (np.abs(local[..., 1]) < y)
        ground = cavity.ground_z(local * _WALL_ROOM) if cavity else self.size[2] / 2
        return np.where(over, local[..., 2] - ground, np.inf)


@dataclass(frozen=True, eq=False)
class Box:
    """An object that is known only by its tracked bounding box."""

    frame: Array
    size: Array


def box_distances(points: Array, boxes: Sequence[Box]) -> Array:
    """Distances (boxes, ...) of points (..., 3) from each box; negative inside it."""
    distances = [box_distance(to_local(box.frame, points), box.size) for box in boxes]
    return np.array(distances).reshape(len(boxes), *points.shape[:-1])


class Obstacles:
    """Collision checks of one arm, and what it holds, against the table, other arms and objects."""

    def __init__(
        self,
        robot: Robot,
        arm: Arm,
        state: Array,
        bodies: Iterable[Body | Box],
        held: Body | Box | None = None,
    ) -> None:
        self.arm = arm
        bodies = list(bodies)
        self.frames = np.array([body.frame for body in bodies]).reshape(-1, 4, 4)
        self.sizes = np.array([body.size for body in bodies]).reshape(-1, 3)
        reach = self.sizes[:, None] @ np.abs(self.frames[:, :3, :3]).swapaxes(1, 2) / 2
        middles = self.frames[:, None, :3, 3]
        self._bounds = middles - reach, middles + reach
        self.others = [
            SweptVolume(other.spheres(state[None, other.span]), other.collision.radii + _ARM_MARGIN)
            for other in robot.arms.values()
            if other is not arm
        ]
        """The other arms, with their margin."""
        self.first_body = FIRST_OBSTACLE + len(self.others)
        """The column of `gaps` from which the bodies are listed."""

        carried, radii = np.zeros((1, 3)), [_BETWEEN_FINGERS]  # The arm's spheres, then `carried`.
        corners = carried
        if held:
            centers, radius = cover_box(held.size, 0.03)
            carried = np.vstack([carried, to_parent(held.frame, centers)])
            radii += [radius] * len(centers)
            corners = to_parent(held.frame, BOX_CORNERS * held.size)
        pads = np.array([0, 0, arm.pad_offset])
        self.carried, self.held_corners = carried + pads, corners + pads
        """In the flange's frame: centres of spheres in the grasp, and the held box's corners."""
        self.radii = np.append(arm.collision.radii, radii)
        """Of the arm's own spheres, and then of those."""

    @classmethod
    def from_tracked(cls, robot: Robot, arm: Arm, state: Array, boxes: Iterable[Box]) -> Self:
        """The obstacles of tracked boxes. One that the fingers grip in `state` counts as held."""
        boxes, configuration = list(boxes), state[arm.span]
        to_hand = invert(arm.grasp_frame(configuration))
        for box in boxes:
            held = Box(to_hand @ box.frame, box.size)
            width = np.abs(held.frame[0, :3]) @ box.size
            gap = box_distance(to_local(held.frame, np.zeros((1, 3))), box.size).item()
            if gap < _GRIPPED and width * _THINNEST_PART < configuration[-1] < width + _GRIPPED:
                return cls(robot, arm, state, (other for other in boxes if other is not box), held)
        return cls(robot, arm, state, boxes)

    def gaps(self, path: Array, limit: float = _FAR) -> Array:
        """For configurations (N, joints + 1), the distance (N, M) to each obstacle, up to `limit`.

        The columns are the table, the table under the held object, the arm's own base, the other
        arms and then the bodies.
        """
        collision, opening = self.arm.collision, path[:, -1]
        frames = self.arm.chain.frames(path[:, :-1])
        # With the spheres along the last axis in memory, NumPy's loops are long ones.
        own, flange = collision.centers(frames, opening).swapaxes(1, 2), frames[:, -1, :3]
        carried = flange[..., :3] @ self.carried.T + flange[..., 3:]
        centers = np.concatenate([own, carried], axis=2)
        sweep = SweptVolume(centers.swapaxes(1, 2), self.radii)
        gaps = np.full((len(path), self.first_body + len(self.frames)), limit, float)
        gaps[:, 0] = collision.corner_heights(frames, opening).min(axis=1)
        gaps[:, 1] = (flange[:, 2, :3] @ self.held_corners.T).min(axis=1) + flange[:, 2, 3]
        gaps[:, 2] = collision.self_gap(sweep, limit)
        for column, other in enumerate(self.others, FIRST_OBSTACLE):
            gaps[:, column] = sweep.gaps(other, limit)
        near = separation(sweep.sphere_bounds, self._bounds) < limit
        near[:, collision.trunk] = False
        for body in np.flatnonzero(near.any(axis=1)):
            local = to_local(self.frames[body], sweep.centers[:, near[body]])
            distances = box_distance(local, self.sizes[body]) - self.radii[near[body]]
            gaps[:, self.first_body + body] = distances.min(axis=1)
        return np.minimum(gaps, limit)

    def free(self, path: Array, margin: float) -> Array:
        """For each configuration, whether arms and bodies are `margin` away and nothing is hit."""
        gaps = self.gaps(path, max(margin, 0.0))
        gaps[:, FIRST_OBSTACLE:] -= margin
        return gaps.min(axis=1) >= 0

    def clear(self, path: Array, margin: float) -> bool:
        return bool(self.free(path, margin).all())
