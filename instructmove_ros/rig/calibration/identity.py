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
_LEAST_SHOWN = 0.15  # Of an arm's spheres, for a fixed camera to be sure of seeing it turn.
_MAJORITY = 4  # Times as many as around the other arm.


@dataclass(frozen=True)
class Identity:
    """What the cameras saw of one bus's turn. None means that they cannot tell."""

    side: str | None
    """The arm that moved in the fixed cameras' pictures."""
    camera: str | None
    """The camera whose whole picture turned. Of several, one that should not have."""


def small_turn(arm: Arm, configuration: Array, joint: int = 0) -> Array:
    """The configuration with one joint turned by `SMALL_TURN`, towards the middle of its range."""
    turned = np.clip(configuration, arm.lower, arm.upper)
    middle = (arm.lower[joint] + arm.upper[joint]) / 2
    turned[joint] += SMALL_TURN if turned[joint] < middle + SMALL_TURN else -SMALL_TURN
    return turned


def identify(robot: Robot, arm: Arm, before: Snapshot, after: Snapshot) -> Identity:
    """Compares the pictures from before and after the first joint on `arm`'s bus was turned."""
    carried, own = [], cameras_on(robot, arm)
    # If the cameras are swapped, this arm carries one that is believed to be on another.
    mounted = own or [camera for camera in robot.cameras.values() if camera.arm]
    for name, image in before.images.items() if mounted else ():
        camera = next((each for each in own if each.name == name), mounted[0])
        meter = TurnMeter(arm, camera, before.state[arm.span][:-1], image)
        seen = meter.turn(0, small_gray(after.images[name].color), 2 * SMALL_TURN)
        if seen is not None and abs(seen) > SMALL_TURN / 2:
            carried.append(name)
    still = [c for c in robot.cameras.values() if c.arm is None and c.name not in carried]
    sides = {_side_that_moved(robot, camera, before, after) for camera in still} - {None}
    strangers = [name for name in carried if robot.cameras[name].arm != arm.name]
    seen_to_turn = (strangers or carried) if len(carried) <= max(len(own), 1) else []
    return Identity(sides.pop() if len(sides) == 1 else None, next(iter(seen_to_turn), None))


def cameras_that_see_turn(robot: Robot, arm: Arm, pictures: Snapshot) -> list[str]:
    """The cameras that should see its base turn: its own, and fixed ones that show part of it."""
    spheres = arm.spheres(pictures.state[None, arm.span])[0]

    def shows_arm(camera: Camera) -> bool:
        lens = pictures.images[camera.name].intrinsics_for(camera)
        return bool(lens.sees(to_local(camera.mount.matrix, spheres)).mean() > _LEAST_SHOWN)

    fixed = [camera for camera in robot.cameras.values() if camera.arm is None]
    return [camera.name for camera in (*cameras_on(robot, arm), *filter(shows_arm, fixed))]


def cameras_on(robot: Robot, arm: Arm) -> list[Camera]:
    return [camera for camera in robot.cameras.values() if camera.arm == arm.name]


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
    *others, most = sorted(counts, key=counts.__getitem__)
    needed = max([_LEAST_CHANGED, *(_MAJORITY * counts[name] for name in others)])
    return most if counts[most] > needed else None
