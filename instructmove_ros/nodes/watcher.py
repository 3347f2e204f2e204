"""The node that looks for hands, obstacles and misplaced arms on every rig with drivers."""

import time

import cv2

from instructmove_ros import clock, interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    RIG_ARGUMENTS,
    WATCHER_ARGUMENTS,
    backend_of,
    parse_bool,
    parse_config,
)
from instructmove_ros.nodes.synchronized_topics import SynchronizedTopics
from instructmove_ros.rig.depth_needs import NO_TABLE_CAMERA
from instructmove_ros.rig.health import OK, WARN, Health
from instructmove_ros.rig.tracking.synchronizer import Synchronizer
from instructmove_ros.rig.watching.joint_check import JointCheck
from instructmove_ros.rig.watching.reports import HAND, OBSTACLES_PERIOD, obstacles_message
from instructmove_ros.rig.watching.table_watch import TableWatch
from instructmove_ros.robot.snapshot import Snapshot

_SILENCE = 2.0
_BLIND_PERIOD = 0.05  # Seconds between two reports, where no image paces them.
_WAITING = "waiting for joint states and images"


class WatcherNode(BaseNode):
    """Hands each synchronized snapshot to the checks, and publishes what they find."""

    default_name = "watcher"

    def __init__(self) -> None:
        super().__init__()
        cv2.setNumThreads(1)
        values = self.arguments((*RIG_ARGUMENTS, *WATCHER_ARGUMENTS))
        config = parse_config(values)
        poses, robot = config.poses, robot_of(config).with_depth_cameras
        # A calibration does not measure the base of an arm that carries no camera.
        measured = robot_of(config).arms_with_cameras if poses.residual is not None else []
        calibrated = len(measured) == len(robot.arms)
        checks_joints = parse_bool(values, "check_joints")
        self._table = TableWatch(robot, calibrated=calibrated, trusts_joints=checks_joints)
        exact = backend_of(values).emulates_devices and poses == config.emulation.poses
        joints = JointCheck(robot, self._table.delays, calibrated=exact or calibrated)
        self._joints = joints if checks_joints else None
        self._is_blind = self._table.blindness is not None
        self._watches_hands = (
            parse_bool(values, "watch_hands") and not config.cameras.allow_unwatched
        )
        self._hazard: str | None = self._table.blindness or _WAITING
        self._checked_at, self._obstacles_due = 0.0, 0
        self._late: tuple[str, ...] = ()

        self.advertise(
            interface.HAZARD, interface.OBSTACLES, *map(interface.misplacement, robot.arms)
        )
        timeout = config.emulation.image_allowance(config.arms)
        self._topics = SynchronizedTopics(self, Synchronizer(robot, prompt=True, timeout=timeout))
        if self._is_blind:
            self.every(_BLIND_PERIOD, lambda: self._report(clock.now()))

    def run(self) -> None:
        self._topics.run(0.015, self._check)

    def health(self) -> Health:
        """What it sees. That is never an error, which would also end teleoperation."""
        if self._is_blind:
            return Health(WARN, f"sees neither hands nor obstacles, since {NO_TABLE_CAMERA}")
        if not self._watches_hands:
            return Health(WARN, "does not stop the robot for a hand, since watch_hands is false")
        hazard = self._hazard if time.monotonic() < self._checked_at + _SILENCE else _WAITING
        level = OK if hazard in (None, HAND) and not self._late else WARN
        return Health(level, "; ".join(filter(None, (hazard, *self._late))) or "sees no hand")

    def _check(self, snapshot: Snapshot, now: float) -> None:
        before, self._hazard, self._checked_at = self._hazard, self._table.check(snapshot), now
        self._late = self._table.delays.warnings
        has_changed = self._hazard != before
        # Whoever hears that all is clear may plan at once, so the obstacles go first.
        if self._hazard in (None, HAND) and (has_changed or snapshot.stamp >= self._obstacles_due):
            self._obstacles_due = snapshot.stamp + OBSTACLES_PERIOD
            boxes = self._table.obstacles.boxes
            self.send(interface.OBSTACLES, obstacles_message(snapshot.stamp, boxes))
        if not self._is_blind:
            self._report(snapshot.stamp)
        if has_changed:
            self.report_health()
        misplaced = self._joints.check(snapshot) if self._joints else {}
        for arm, reason in misplaced.items():
            self.send(interface.misplacement(arm), messages.text(reason))

    def _report(self, stamp: int) -> None:
        hazard = self._hazard if self._watches_hands else None
        self.send(interface.HAZARD, messages.header(stamp, hazard or ""))


def main() -> None:
    run_node(WatcherNode)


if __name__ == "__main__":
    main()
