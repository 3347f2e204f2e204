"""Tells which arm a bus moves and which camera it carries, from one small turn of its base."""

from dataclasses import dataclass

import cv2
import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.rig.calibration.picture_motion import TurnMeter, small_gray, small_view
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.snapshot import Snapshot

SMALL_TURN = 0.12
"""Radians. It moves a folded arm by 4 cm at most, which is safe whichever arm that is."""

_AROUND = 0.05  # Metres beyond an arm's outline, since every pose is still rough.
_CHANGE = 6  # Grey levels of `small_gray`.
_LEAST_CHANGED = 20  # Pixels.
_MAJORITY = 4  # Times as many as around the other arm.


@dataclass(frozen=True)
class Identity:
    """What the cameras saw of one bus's turn. None means that they cannot tell."""

    side: str | None
    """The arm that moved in the fixed camera's picture."""
    camera: str | None
    """The camera whose whole picture turned."""


def small_turn(arm: Arm, configuration: Array, joint: int = 0) -> Array:
    """The configuration with one joint turned by `SMALL_TURN`, towards the middle of its range."""
    turned = np.clip(configuration, arm.lower, arm.upper)
    middle = (arm.lower[joint] + arm.upper[joint]) / 2
    turned[joint] += SMALL_TURN if turned[joint] < middle + SMALL_TURN else -SMALL_TURN
    return turned


def identify(robot: Robot, arm: Arm, before: Snapshot, after: Snapshot) -> Identity:
    """Compares the pictures from before and after the first joint on `arm`'s bus was turned."""
    carried = []
    for name in before.images:
        meter = TurnMeter(
            arm, wrist_camera(robot, arm), before.state[arm.span][:-1], before.images[name]
        )
        seen = meter.turn(0, small_gray(after.images[name].color), 2 * SMALL_TURN)
        if seen is not None and abs(seen) > SMALL_TURN / 2:
            carried.append(name)
    fixed = next(camera for camera in robot.cameras.values() if camera.arm is None)
    side = None if fixed.name in carried else _side_that_moved(robot, fixed, before, after)
    return Identity(side, carried[0] if len(carried) == 1 else None)


def wrist_camera(robot: Robot, arm: Arm) -> Camera:
    return next(camera for camera in robot.cameras.values() if camera.arm == arm.name)


def _side_that_moved(robot: Robot, camera: Camera, before: Snapshot, after: Snapshot) -> str | None:
    first, second = (small_gray(each.images[camera.name].color) for each in (before, after))
    changed = np.abs(second - first) > _CHANGE
    intrinsics, _ = small_view(before.images[camera.name], camera)
    counts = {}
    for name, arm in robot.arms.items():
        # This arm may stand as either bus says.
        poses = np.array([before.state[each.span] for each in robot.arms.values()])
        centers = to_local(camera.mount.matrix, arm.spheres(poses).reshape(-1, 3))
        centers = centers[centers[:, 2] > 2 * _AROUND]
        around = np.zeros(changed.shape, np.uint8)
        for (x, y), depth in zip(intrinsics.project(centers), centers[:, 2], strict=True):
            cv2.circle(around, (round(x), round(y)), round(intrinsics.fx * _AROUND / depth), 1, -1)
        counts[name] = int((changed * around).sum())
    least, most = sorted(counts, key=counts.__getitem__)
    return most if counts[most] > max(_LEAST_CHANGED, _MAJORITY * counts[least]) else None
