"""All that is sent to move a follower: enabling it, and each target with its sag corrected."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers.arm_driver import FollowerBus
from instructmove_ros.rig.drivers.filters import initial_opening
from instructmove_ros.rig.drivers.sag import SagCorrection
from instructmove_ros.rig.drivers.sag_model import SagModel
from instructmove_ros.robot.embodiment import Arm, Robot

_IN_FLIGHT = 3  # Targets that an adapter may have accepted, and lost with the bus.


class TargetWriter:
    """Sends one arm its targets. A `configuration` is where the arm should truly be."""

    def __init__(self, robot: Robot, arm: Arm, bus: FollowerBus) -> None:
        self._arm, self._bus = arm, bus
        self.sag = SagCorrection(SagModel(robot, arm))
        self.start = arm.home
        """The configuration in which it last took control."""
        self._sent_openings = deque[float](maxlen=_IN_FLIGHT + 1)

    def take_control(self) -> Iterator[None]:
        """Enables the arm where it is. Poll at each yield."""
        yield from self._bus.take_control(self._start_from_measured)
        self._sent_openings.extend([self.start[-1]] * (_IN_FLIGHT + 1))

    def send(self, configuration: Array) -> None:
        if self._bus.send(self._target(configuration)):
            self._sent_openings.append(configuration[-1])

    def _start_from_measured(self) -> Array:
        """The first target. A folded arm rests outside its ranges, so it is the nearest inside."""
        bus = self._bus
        *joints, opening = bus.measured.position
        if self._sent_openings:
            opening = min(opening, max(self._sent_openings))  # Keep any grip.
        else:
            opening = initial_opening(opening, bus.gripper_effort, self._arm.gripper.widest)
        self.start = np.append(np.clip(joints, *bus.joint_ranges), opening)
        self.sag.restart(self.start[:-1])
        return self._target(self.start)

    def _target(self, configuration: Array) -> Array:
        """What is sent: corrected for sag, and clipped, or the firmware may latch a fault."""
        joints = np.clip(configuration[:-1] + self.sag.offset, *self._bus.joint_ranges)
        return np.append(joints, configuration[-1])
