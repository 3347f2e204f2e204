"""Looks at each depth image of a fixed camera for a hand, and for what stands on the table."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import may_hold_object
from instructmove_ros.rig.tracking.box_fitting import frames_differ
from instructmove_ros.rig.tracking.delays import CameraDelays
from instructmove_ros.rig.tracking.views import CameraView
from instructmove_ros.rig.watching.foreground import Foreground
from instructmove_ros.rig.watching.hand_detector import HandDetector
from instructmove_ros.rig.watching.obstacle_map import ObstacleMap
from instructmove_ros.rig.watching.reports import BLIND, HAND
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

_MIN_VALID = 0.2  # The share of the pixels that must have a depth.
_LEVELLING_PERIOD = 0.25  # Seconds between two searches for the table.
_TABLE_MEMORY = 1.0  # Seconds for which the arms may hide the table.
_FALL_TIME = 0.4  # Seconds after which an object that was let go has landed.
_NOISE = 0.006, np.radians(0.6)  # A smaller change of the table's plane is ignored.
_DELAY_MARGIN = 0.05  # Seconds by which an image's delay may differ from the measured one.
_NO_BOXES = np.zeros((0, 4, 4)), np.zeros((0, 3))


class TableWatch:
    """The check for hands and obstacles. It needs no spec, and only rough poses."""

    def __init__(self, robot: Robot, *, calibrated: bool, trusts_joints: bool = True) -> None:
        """Late pictures are a hazard only if it `trusts_joints`. Swapped buses or a wrong sign
        look the same, and commissioning and calibration must move the arms to find those."""
        self._robot, self._calibrated, self._trusts_joints = robot, calibrated, trusts_joints
        self.blindness = None if robot.table_camera else BLIND
        """Why no image will ever be checked, on a rig for which that is so."""
        self.delays = CameraDelays(robot)
        self._hands = HandDetector(calibrated=calibrated)
        bases = [arm.chain.frames(arm.home[:-1])[0, :3, 3] for arm in robot.arms.values()]
        self.obstacles = ObstacleMap(np.array(bases))
        self._correction = np.eye(4)
        self._levelled_at = -np.inf
        self._held: dict[str, tuple[float, Array]] = {}

    def check(self, snapshot: Snapshot) -> str | None:
        """Why nothing may move by itself: a hand is in view, or one would not be seen."""
        camera, time = self._robot.table_camera, snapshot.stamp / NANOSECONDS
        self.delays.update(self._robot, snapshot)
        if camera is None:
            return self.blindness
        if camera.name not in snapshot.images:
            return f"the {camera.name} camera sends no depth, so a hand would not be seen"
        view = CameraView.of(camera, snapshot.images[camera.name], camera.mount.matrix)
        if np.count_nonzero(view.depth) < _MIN_VALID * view.depth.size:
            return f"the {camera.name} camera is covered, so a hand would not be seen"
        if self._trusts_joints and self.delays.meters[camera.name].excessive:
            cause = "too late" if self._calibrated else "too late, or it needs calibrating"
            return f"the {camera.name} camera's pictures are {cause}, so a hand would not be seen"
        if not self._level(view, time):
            return (
                f"the {camera.name} camera does not find the table, so a hand would not be seen "
                f"(uncover it, or give its rough pose as poses.{camera.name})"
            )
        delay = self.delays.meters[camera.name].delay
        around = max(delay, _DELAY_MARGIN) + _DELAY_MARGIN * np.array([-1, 0, 1])
        states = self.delays.states(camera.name, snapshot, np.append(delay, around))
        foreground = Foreground.of(view.corrected(self._correction), self._robot, states[1:])
        grips = self._grips(states[0], time)
        self.obstacles.update(foreground, grips)
        return HAND if self._hands.update(foreground, grips, time) else None

    def _level(self, view: CameraView, time: float) -> bool:
        """Keeps the correction that puts the table at z = 0. Returns whether it is recent."""
        is_due = time >= self._levelled_at + _LEVELLING_PERIOD
        if is_due and (correction := view.find_table(view.table_sample(*_NO_BOXES))) is not None:
            self._levelled_at = time
            if frames_differ(self._correction, correction, *_NOISE):
                self._correction = correction
        return time < self._levelled_at + _TABLE_MEMORY

    def _grips(self, state: Array, time: float) -> Array:
        """Where (N, 3) a gripper may hold an object, or may just have dropped one."""
        for name, arm in self._robot.arms.items():
            if may_hold_object(arm, state[arm.span]):
                self._held[name] = time, arm.grasp_frame(state[arm.span])[:3, 3]
        recent = [pads for at, pads in self._held.values() if time - at < _FALL_TIME]
        return np.array(recent).reshape(-1, 3)
