"""Takes the pictures of the scenery: the arms look around, and then the board is taken away."""

import time
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from instructmove_ros.geometry import Array, to_local, to_parent
from instructmove_ros.planning.planners import Planner
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import detect
from instructmove_ros.rig.calibration.routine import CalibrationRig, move_to
from instructmove_ros.rig.calibration.scenery.viewpoints import scenery_viewpoints
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot

_WIDTH = 320  # Pixels, at which pictures are compared.
# Times the pattern's size: the sheet, and a ring that an arm must cross.
_UNDER, _AROUND = 1.4, 2.4
_CHANGE = 0.2  # Of a pixel's brightness.
_MOST_CHANGED = 0.01  # Of the pixels that are compared.
_CLEAR_LOOKS = 3


def look_around(
    rig: CalibrationRig, robot: Robot, limits: Limits, log: Callable[[str], None], planner: Planner
) -> list[Snapshot]:
    """Pictures from every camera, with the arms at home and with each arm at its viewpoints."""
    pictures = [rig.pictures()]
    for arm in robot.arms.values():
        stops = scenery_viewpoints(robot, arm, pictures[0], rig.obstacles())
        for number, stop in enumerate(stops, 1):
            log(f"Looking around with the {arm.name} arm, {number} of {len(stops)}")
            move_to(rig, robot, arm, stop, limits, planner)
            pictures.append(rig.pictures())
        move_to(rig, robot, arm, arm.home, limits, planner)
    return pictures


def pictures_without_board(
    rig: CalibrationRig, robot: Robot, sheet: Array, before: Snapshot, seconds: float
) -> Snapshot | None:
    """Waits until the board and whoever took it are gone. None if they stay. It moves nothing.

    `sheet` is the board's frame, and `before` was taken with the arms where they now are.
    """
    watching = list(_showing_board(robot, before))
    deadline, clear_looks = time.monotonic() + seconds, 0
    while watching and time.monotonic() < deadline:
        now = rig.pictures()
        is_clear = all(_is_clear(robot, name, sheet, before, now) for name in watching)
        clear_looks = clear_looks + 1 if is_clear else 0
        if clear_looks == _CLEAR_LOOKS:
            return now
    return None


def _showing_board(robot: Robot, pictures: Snapshot) -> Iterator[str]:
    for name, image in pictures.images.items():
        if detect(name, pictures.state, image.intrinsics_for(robot.cameras[name]), image.color):
            yield name


def _is_clear(robot: Robot, name: str, sheet: Array, before: Snapshot, now: Snapshot) -> bool:
    """Whether the pattern has gone, and the table around it is as it was."""
    camera, (width, height) = robot.cameras[name], now.images[name].size
    size = _WIDTH, round(_WIDTH * height / width)
    lens = now.images[name].intrinsics_for(camera).at(size)
    frame = robot.camera_frame(name, now.state)

    def area(scale: float) -> Array:
        points = to_local(frame, to_parent(sheet, scale * board.corners() * (7 / 5, 5 / 3, 1)))
        outline = cv2.convexHull(lens.project(points[points[:, 2] > 0.02]).astype(np.int32))
        return cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), outline, 1) > 0

    first, last = (
        np.log(cv2.resize(each.images[name].color, size, interpolation=cv2.INTER_AREA) + 20.0)
        for each in (before, now)
    )
    pattern, ring = area(1), area(_AROUND) & ~area(_UNDER)
    if np.corrcoef(first[pattern].ravel(), last[pattern].ravel())[0, 1] > 0.5:
        return False
    change = (last - first)[ring]
    # The exposure follows the white sheet.
    changed = np.abs(change - np.median(change, axis=0)).max(axis=1) > _CHANGE
    return bool(changed.mean() < _MOST_CHANGED)
