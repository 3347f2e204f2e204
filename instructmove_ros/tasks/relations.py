"""Spatial relations, between centres in plan, as the robot sees them.

Left is +y. What is in front of an anchor lies between it and the robot, at a smaller x.
A target's relation `clearly_holds`, and no rival's even `arguably_holds`. The gap between
the two is the margin.
"""

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tasks.spec import Relation, SceneObject

_MIN_OFFSET, _CONE = 0.08, np.radians(40)
_OTHER_SIDE = 0.03
_NEAR, _NOT_FAR = 0.17, 0.2
_NOT_NEAR, _FAR = 0.3, 0.34

AXES = {"left of": (0, 1), "right of": (0, -1), "in front of": (-1, 0), "behind": (1, 0)}


def clearly_holds(relation: Relation, centers: Array, anchor: SceneObject) -> Array:
    """Whether each of the centres (..., 3), in the world, is clearly in this relation."""
    offsets = (centers - anchor.position)[..., :2]
    distances = np.linalg.norm(offsets, axis=-1)
    if relation in AXES:
        along = offsets @ AXES[relation]
        return (along >= _MIN_OFFSET) & (along >= distances * np.cos(_CONE))
    if relation == "on":
        cavity = anchor.cavity
        local = to_local(anchor.pose.matrix, centers[..., None, :])[..., 0, :]
        return cavity.relative_radius(local, cavity.floor_size) < 1 if cavity else distances < 0
    return distances <= _NEAR if relation == "near" else distances >= _FAR


def arguably_holds(relation: Relation, item: SceneObject, anchor: SceneObject) -> bool:
    """Whether any reasonable listener might say that the object is in this relation."""
    offset = np.subtract(item.position, anchor.position)[:2]
    distance = np.linalg.norm(offset)
    if relation in AXES:
        return bool(offset @ AXES[relation] > -_OTHER_SIDE)
    if relation == "on":
        return bool(distance < np.hypot(*anchor.size[:2]) / 2)
    return bool(distance < _NOT_NEAR if relation == "near" else distance > _NOT_FAR)
