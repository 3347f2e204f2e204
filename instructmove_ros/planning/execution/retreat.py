"""The first move of an arm that has stopped among the objects: straight up.

A box does not tell a container's inside from its wall, nor an object from the room around it. So a
planner that starts in one may leave sideways and drag the object along, or find no way out at all.
Objects stand on the table, and are open above.
"""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.rrt import MARGIN, MAX_OVERLAP, with_opening

_HEIGHTS = np.arange(0.01, 0.25, 0.01)
_JUMP = 0.3  # Radians between two heights, beyond which the arm would change its posture.
_SLACK = 0.002  # Metres.


def lift_clear(obstacles: Obstacles, start: Array) -> Array:
    """Configurations from `start`, until the arm is out of every box or can rise no further."""
    arm, boxes = obstacles.arm, slice(3 + len(obstacles.others), None)
    (at_start,) = obstacles.gaps(start[None])
    inside = at_start[boxes] < 0
    if not inside.any():
        return start[None]
    frames = np.tile(arm.grasp_frame(start), (len(_HEIGHTS), 1, 1))
    frames[:, 2, 3] += _HEIGHTS
    path = np.vstack([start, with_opening(arm.solve(frames, start[:-1]), start[-1])])
    path = path[: 1 + _leading(np.abs(np.diff(path, axis=0)).max(axis=1) < _JUMP)]
    gaps, needed = obstacles.gaps(path), np.minimum(at_start, 0) - _SLACK
    # From a container's floor, the way out leads through the middle of its box.
    needed[boxes] -= MAX_OVERLAP * inside
    allowed = _leading((gaps >= needed).all(axis=1))
    return path[: min(allowed, 1 + _leading(gaps[:, boxes][:, inside].min(axis=1) < MARGIN))]


def _leading(flags: Array) -> int:
    return int(np.cumprod(flags).sum())
