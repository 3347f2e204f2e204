"""Tells a person's hand from the objects on the table, by depth alone.

A hand is something thicker than a cable that was not there before, and that no arm explains.
Unlike an object, it hangs in the air or is long, and it leads out of the work area.
"""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.tracking.views import in_area
from instructmove_ros.rig.watching.foreground import Cluster, Foreground

WATCHED_AREA = np.array([(0.05, -0.55), (0.8, 0.55)])
"""The corners of the work area, in which a hand counts."""
HELD_REACH = 0.2
"""Metres from the pads within which a gripper's object may be."""
ROUGH_MARGIN = 0.13
"""Metres by which an arm may seem out of place before the cameras are calibrated."""

_MARGIN = 0.05  # The same afterwards, with room for a cable's loop.
_SURROUNDINGS = WATCHED_AREA + np.array([[-0.05], [0.05]])
_NEARER = 0.025  # Metres in front of the background.
_LONG = 0.22  # Metres; more than most objects, and less than a hand with its wrist.
_LONG_IF_CUT = 0.15  # The same for what runs out of the picture, and so is longer than it seems.
_LONGER_THAN_OBJECTS = 0.28  # The same for what a robot's arm may hide the rest of.
_HIGH = 0.15  # Metres. What shows only above this is in the air, even if that air is hidden.
_DIRECTIONS = np.array([np.cos(np.arange(6) * np.pi / 6), np.sin(np.arange(6) * np.pi / 6)])
# Square metres of a cluster's core: what counts in two images running, and what in one.
_MIN_AREA, _CERTAIN_AREA = 0.0006, 0.003
_BOUNCE_TIME = 0.15  # Seconds for which an object that is knocked may be in the air.
_MEMORY = 1.0  # Seconds for which a hand is still reported, since an arm may hide it.
# Seconds until these join the background: what hung there at first, and what has been put down.
_FIXTURE_TIME, _RESTING_TIME = 10.0, 30.0


class HandDetector:
    """Keeps one fixed camera's background. Times are in seconds."""

    def __init__(self, *, calibrated: bool) -> None:
        self._margin = _MARGIN if calibrated else ROUGH_MARGIN
        self._background = self._new_since = np.zeros(0)
        self._began = 0.0
        self._suspected = False
        self._hanging_since: float | None = None
        self._seen_at = -np.inf

    def update(self, foreground: Foreground, grips: Array, time: float) -> bool:
        """Whether a hand is in view. `grips` (N, 3) are the pads that may hold something."""
        depth = foreground.depth
        if depth.shape != self._background.shape:
            self._background, self._began = depth.copy(), time
            self._new_since = np.full(len(depth), time)
        is_new = (depth > 0) & (depth < self._background - _NEARER)
        is_starting = time < self._began + _FIXTURE_TIME
        reaching, hanging, in_air = 0.0, False, np.zeros(len(depth), bool)
        for cluster in foreground.clusters:
            arrived = is_new[cluster.pixels] | (cluster.airborne and is_starting)
            counts = arrived & self._is_unexplained(cluster, grips)
            if (area := cluster.areas[counts].sum()) < _MIN_AREA:
                continue
            in_air[cluster.pixels] = cluster.airborne
            hanging |= cluster.airborne
            if _reaches_in(cluster, arrived):
                reaching = max(reaching, area)
        self._learn(depth, is_new, in_air, time)
        if self._is_confirmed(reaching, time, hanging=hanging):
            self._seen_at = time
        return time < self._seen_at + _MEMORY

    def _is_unexplained(self, cluster: Cluster, grips: Array) -> Array:
        unexplained = cluster.thick & (cluster.clearance > self._margin)
        return unexplained & in_area(cluster.points, WATCHED_AREA) & ~is_held(cluster.points, grips)

    def _is_confirmed(self, reaching: float, time: float, *, hanging: bool) -> bool:
        """Whether it is a hand, by the area that is `reaching` in, or by anything `hanging`."""
        suspected, self._suspected = self._suspected, reaching > 0
        if not hanging:
            self._hanging_since = None
        elif self._hanging_since is None:
            self._hanging_since = time
        has_hung = self._hanging_since is not None and time - self._hanging_since >= _BOUNCE_TIME
        return has_hung or reaching >= (_MIN_AREA if suspected else _CERTAIN_AREA)

    def _learn(self, depth: Array, is_new: Array, in_air: Array, time: float) -> None:
        self._new_since[in_air | ((depth > 0) & ~is_new)] = time
        has_rested = is_new & (time - self._new_since > _RESTING_TIME)
        learned = has_rested | (depth > self._background + _NEARER)
        self._background[learned] = depth[learned]


def is_held(points: Array, grips: Array) -> Array:
    """Whether each point may be of an object in a gripper."""
    return (np.linalg.norm(points[:, None] - grips, axis=2) < HELD_REACH).any(axis=1)


def _reaches_in(cluster: Cluster, arrived: Array) -> bool:
    """Whether it leads out of the work area. On the table, only what has `arrived` counts."""
    outer = cluster.at_border | ~in_area(cluster.points, _SURROUNDINGS)
    if cluster.airborne or cluster.points[:, 2].min() > _HIGH:
        return bool(outer.any())
    length = np.ptp(cluster.points[arrived, :2] @ _DIRECTIONS, axis=0).max()
    needed = _LONG_IF_CUT if cluster.at_border[arrived].any() else _LONG
    is_forearm = cluster.at_arm[arrived].any() and length > _LONGER_THAN_OBJECTS
    return bool(is_forearm or (outer[arrived].any() and length > needed))
