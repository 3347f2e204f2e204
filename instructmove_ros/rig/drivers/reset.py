"""Clears a firmware fault. That cuts the motors' power, so it is guarded."""

import math

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers import piper_status
from instructmove_ros.rig.drivers.piper import FEEDBACK, PiperBus
from instructmove_ros.robot.embodiment import Arm

_CONFIRM_TIMEOUT = 15.0


class Reset:
    """One arm's reset, which must be asked for twice. Times are in seconds."""

    def __init__(self, arm: Arm, bus: PiperBus, feedback_timeout: float) -> None:
        self._arm, self._bus, self._timeout = arm, bus, feedback_timeout
        self._asked_at = -math.inf

    def request(self, now: float, *, faulted: bool) -> str:
        if not faulted or self._bus.age(FEEDBACK, now) > self._timeout:
            raise InstructMoveError("a reset is only for an arm that is faulted and can be heard")
        if piper_status.feedback_fault(self._bus, now, self._timeout):
            raise InstructMoveError("the arm's pose is unknown; hold it up, and power-cycle it")
        if not piper_status.is_parked(self._arm, self._bus):
            raise InstructMoveError(
                "a reset would drop the arm from where it is; hold it up by hand, and switch off "
                "its power instead"
            )
        asked, self._asked_at = self._asked_at, now
        if now - asked > _CONFIRM_TIMEOUT:
            raise InstructMoveError(
                "a reset cuts the motors' power; steady the arm, and call again "
                f"within {_CONFIRM_TIMEOUT:g} s"
            )
        self._asked_at = -math.inf
        self._bus.cut_power_and_clear_errors()
        return "reset; call resume to enable it"
