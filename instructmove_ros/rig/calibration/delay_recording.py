"""Keeps small pictures of moving arms, from which each camera's delay is found."""

from collections import deque
from collections.abc import Iterator, Mapping

import numpy as np

from instructmove_ros.config.poses import Delays
from instructmove_ros.geometry import Array
from instructmove_ros.rig.calibration.joint_history import JointHistory
from instructmove_ros.rig.tracking.delay_fit import DelaySample, reduced
from instructmove_ros.rig.tracking.delays import CANDIDATES, DelayMeter, too_late
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, CameraImage

_MOST_PICTURES = 600  # For each camera: 40 s of motion or more.
_LEAST_PERIOD = NANOSECONDS // 20
_AHEAD = round(-CANDIDATES[0] * NANOSECONDS)  # Of the readings that a picture needs.
_TOO_OLD = 2 * NANOSECONDS
_ERROR = 0.008  # Seconds by which a delay of zero may be mismeasured.


class DelayRecording:
    """Pictures and their joint states. They are kept until the cameras' poses are known."""

    def __init__(self) -> None:
        self._pictures: dict[str, list[tuple[CameraImage, int, Array]]] = {}
        self._waiting: dict[str, deque[tuple[CameraImage, int]]] = {}

    def wants(self, camera: Camera, stamp: int) -> bool:
        waiting, kept = self._waiting.get(camera.name), self._pictures.get(camera.name, ())
        is_due = not waiting or stamp - waiting[-1][1] >= _LEAST_PERIOD
        return is_due and len(kept) < _MOST_PICTURES

    def add(
        self, camera: Camera, image: CameraImage, stamp: int, arms: Mapping[str, JointHistory]
    ) -> None:
        """Adds a picture. It waits for later readings too, since its delay may be negative."""
        waiting = self._waiting.setdefault(camera.name, deque())
        now = min(history.stamp for history in arms.values())
        while waiting and waiting[0][1] + _AHEAD <= now:
            earlier, at = waiting.popleft()
            if now - at < _TOO_OLD:
                states = np.hstack([history.before(at, CANDIDATES) for history in arms.values()])
                self._pictures.setdefault(camera.name, []).append((earlier, at, states))
        waiting.append((reduced(camera, image), stamp))

    def meter(self, robot: Robot, camera: str) -> DelayMeter:
        """A meter that has weighed all of a camera's pictures, placed by this robot's poses."""
        meter = DelayMeter()
        for picture in self._pictures.get(camera, ()):
            meter.add(DelaySample(robot, robot.cameras[camera], *picture))
        return meter


def stored_delays(configured: Delays, meters: Mapping[str, DelayMeter]) -> Delays:
    """The delays to store: the measured ones that can be allowed for, or else the configured."""
    settled = {name: round(m.estimate, 3) for name, m in meters.items() if m.is_settled}
    # The emulator takes this file too, but no negative delay.
    settled |= {name: 0 for name, delay in settled.items() if -_ERROR < delay <= 0}
    return Delays.checked(configured.entries | settled, "delays")


def delay_summary(meters: Mapping[str, DelayMeter]) -> Iterator[str]:
    for name, meter in meters.items():
        if meter.excessive:
            yield f"Warning: {too_late(name, meter.excessive)}"
        elif meter.is_settled:
            yield f"Delay of {name}: {round(meter.estimate * 1000)} ms"
        else:
            yield f"Delay of {name}: not measured, since its pictures showed too little motion"
