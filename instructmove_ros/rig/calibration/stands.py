"""The room that is left for each fixed camera and its stand, which no camera sees."""

import numpy as np

from instructmove_ros.geometry import Array, rotation_about_z, transform
from instructmove_ros.planning.obstacles import Box, box_distances
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.layout import SPAWN_AREA

_RADIUS = 0.07  # Metres. A D455, the widest RealSense, is 0.124 across.
_BEHIND = 0.3  # How far behind its camera a stand may be, as seen from the work area.
_AROUND_THE_WORK = 0.15  # No stand is this near to where objects are put.


def stands(robot: Robot) -> list[Box]:
    """A box from the table up to each fixed camera, or else around the camera alone."""
    return [
        Box(transform(eye), np.full(3, 2 * _RADIUS)) if _is_hung(robot, eye) else _column(eye)
        for eye in _fixed_cameras(robot).values()
    ]


def hung_camera_warnings(robot: Robot) -> list[str]:
    """A warning for each camera under which no room is left for a stand."""
    return [
        f"The {name} camera is taken to hang from above, since it is over or near the work area "
        f"or an arm. Only a {200 * _RADIUS:.0f} cm cube around it is left free, so AN ARM MAY HIT "
        "A STAND under or behind it."
        for name, eye in _fixed_cameras(robot).items()
        if _is_hung(robot, eye)
    ]


def _fixed_cameras(robot: Robot) -> dict[str, Array]:
    return {name: each.mount.position for name, each in robot.cameras.items() if each.arm is None}


def _is_hung(robot: Robot, eye: Array) -> bool:
    """A camera that is over the work area or an arm can have no stand under it."""
    low, high = np.array(SPAWN_AREA)
    is_over_work = (np.maximum(low - eye[:2], eye[:2] - high) < _AROUND_THE_WORK).all()
    return bool(is_over_work) or _touches_an_arm_at_home(robot, _column(eye))


def _column(eye: Array) -> Box:
    top, backwards = max(eye[2], 0) + _RADIUS, eye[:2] - np.mean(SPAWN_AREA, axis=0)
    foot = transform(eye * (1, 1, 0)) @ rotation_about_z(np.arctan2(backwards[1], backwards[0]))
    middle = transform(np.array([(_BEHIND - _RADIUS) / 2, 0, top / 2]))
    return Box(foot @ middle, np.array([_BEHIND + _RADIUS, 2 * _RADIUS, top]))


def _touches_an_arm_at_home(robot: Robot, box: Box) -> bool:
    return any(
        (box_distances(arm.spheres(arm.home[None]), [box]) < arm.collision.radii).any()
        for arm in robot.arms.values()
    )
