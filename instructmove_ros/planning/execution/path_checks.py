"""Checks of motion that no planner has made, against what the camera sees on the table."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Box, box_distances
from instructmove_ros.planning.rrt import interpolate
from instructmove_ros.robot.embodiment import Arm

_SAMPLES = 150  # Few, since the check runs inside an arm's control period.
_NEAR = 0.01  # Metres.


def find_collision(arm: Arm, path: Array, boxes: Sequence[Box]) -> Box | None:
    """A box that the arm would go well into along a path (N, joints + 1), and is not in at first.

    The fingers are left out, since touching objects is what they are for.
    """
    if not boxes:
        return None
    travelled = np.append(0, (np.abs(np.diff(path, axis=0)) @ arm.levers).cumsum())
    samples = interpolate(path, travelled, np.linspace(0, travelled[-1], _SAMPLES))
    centers = arm.spheres(samples)[:, ~arm.collision.on_finger]
    start, swept = centers[0], centers.reshape(-1, 3)
    for box in boxes:
        reach = np.abs(box.frame[:3, :3]) @ box.size / 2
        near = swept[swept[:, 2] < box.frame[2, 3] + reach[2]]
        if (box_distances(near, [box]) < 0).any() and (box_distances(start, [box]) >= 0).all():
            return box
    return None


def closes_in(arm: Arm, start: Array, end: Array, boxes: Sequence[Box]) -> bool:
    """Whether a small step takes any part of the arm up to a box that it does not yet touch."""
    if not boxes:
        return False
    gaps = box_distances(arm.spheres(np.stack([start, end])), boxes) - arm.collision.radii
    before, after = gaps.min(axis=2).T
    return bool(((before > 0) & (after < np.minimum(before, _NEAR))).any())


def where(box: Box) -> str:
    """A box's place, in words."""
    ahead, left, _ = 100 * box.frame[:3, 3]
    return f"{ahead:.0f} cm ahead and {abs(left):.0f} cm {'left' if left > 0 else 'right'}"
