"""When an arm has arrived, and when it lags too far behind its targets, for all live motion."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm

ARRIVAL_TOLERANCE = 0.04
"""Radians from its target at which a joint has arrived. It allows for what is left of its sag."""
MAX_SAG = 0.15
"""Radians of sag that a driver corrects in full, and that an arm may show until it has."""
MAX_LAG = 0.25
"""Radians by which a joint may trail its target before the targets wait for it."""
OPEN_MARGIN = 0.003
"""Metres beyond its widest grasp from which a gripper is open. Its zero may be a little off."""

_SHUT = 0.001  # Metres between fingers that have nothing between them.
_FOLDED = 0.2  # Radians of the shoulder and the elbow.


def has_arrived(configuration: Array, joints: Array) -> bool:
    """Whether an arm's configuration (joints, then the opening) is at `joints`."""
    return bool(np.abs(configuration[:-1] - joints).max() < ARRIVAL_TOLERANCE)


def is_folded(arm: Arm, configuration: Array) -> bool:
    """Whether an arm lies on itself, as it does when it is parked or has been without power."""
    return bool(np.abs(configuration[1:3] - arm.parked[1:3]).max() < _FOLDED)


def is_open(arm: Arm, configuration: Array) -> bool:
    return bool(configuration[-1] > arm.gripper.widest + OPEN_MARGIN)


def may_hold_object(arm: Arm, configuration: Array) -> bool:
    """Whether a gripper is neither open nor shut on nothing."""
    return bool(configuration[-1] > _SHUT) and not is_open(arm, configuration)


def is_lagging(measured: Array, target: Array) -> bool:
    """Whether the next target must wait. Both are one arm's configuration, or the whole state."""
    return bool(np.abs(measured - target).max() > MAX_LAG)
