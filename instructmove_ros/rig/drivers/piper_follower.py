"""A PiperX's bus as a follower uses it: enabling the arm, its targets, and its faults."""

import math
from collections.abc import Callable, Generator, Iterator
from functools import partial

from instructmove_ros.config.arms import ArmsConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.drivers import piper_status
from instructmove_ros.rig.drivers.arm_driver import Clock, Reading
from instructmove_ros.rig.drivers.piper import CAN_CONTROL, ENABLED, FEEDBACK, MOTORS, PiperBus
from instructmove_ros.rig.drivers.piper_checks import check_follower, wait_until
from instructmove_ros.robot.embodiment import Arm

POSITION_MODE_ACCELERATION = 4.0
"""rad/s^2, under the firmware's 5, so that it keeps to the path."""

_ENABLE_TIMEOUT = 5.0
_MODE_SETTLING = 0.4  # Seconds after a change of mode during which targets may be lost.
_STATUS_DELAY = 0.2  # Seconds for which an arm may sag before it says that it is enabled.
_MOTORS_PERIOD = 0.03  # Seconds between two of the motors' reports, with some room.
_FAILED_SENDS = 5  # In a row. One alone can be a full transmit queue.
_REOPEN_EVERY = 1.0


class PiperFollowerBus(PiperBus):
    """The `FollowerBus` of a PiperX. Making one claims the bus."""

    def __init__(self, arm: Arm, settings: ArmsConfig, clock: Clock) -> None:
        super().__init__(settings.interface, settings.buses[arm.name])
        self._arm, self._settings, self._clock = arm, settings, clock
        self._follows = settings.control == "follow"
        self.max_acceleration = math.inf if self._follows else POSITION_MODE_ACCELERATION
        self._failed_sends, self._reopened_at = 0, -math.inf
        self.claim()

    @property
    def enabled(self) -> bool:
        return self.status.enabled

    @property
    def gripper_fault(self) -> str | None:
        return piper_status.gripper_fault(self.status)

    def take_readings(self) -> list[Reading]:
        return self.feedback.take()

    def connect(self, timeout: float, *, again: bool) -> Generator[None, None, str]:
        return check_follower(self, self._settings, timeout, self._clock, again=again)

    def take_control(self, measure: Callable[[], Array]) -> Iterator[None]:
        """Enables the arm where it is, and clears the gripper's errors."""
        clock, start, measured_at = self._clock, measure(), self._clock()

        def enable() -> None:
            """An arm that is slow to enable may be moved meanwhile, and must not leap back."""
            nonlocal start, measured_at
            if self._is_limp(clock()) and clock() > measured_at + _STATUS_DELAY:
                start, measured_at = measure(), clock()
            self.enable(start[:-1])

        wait = partial(wait_until, timeout=_ENABLE_TIMEOUT, clock=clock)
        enabled = yield from wait(lambda: self.enabled, each=enable, every=0.01)
        hold = partial(self.send, start, clear=True)
        if not (enabled and (yield from wait(lambda: self.status.mode == CAN_CONTROL, each=hold))):
            raise InstructMoveError(
                f"{self.name}: the arm does not take control; fold it and power-cycle it"
            )
        yield from wait_until(lambda: False, _MODE_SETTLING, clock, hold)
        self._failed_sends = 0

    def send(self, configuration: Array, *, clear: bool = False) -> bool:
        effort = self._settings.gripper_effort
        sent = self.move(configuration, follow=self._follows, effort=effort, clear=clear)
        self._failed_sends = 0 if sent else self._failed_sends + 1
        return sent

    def fault(self, now: float) -> str | None:
        if problem := piper_status.feedback_fault(self, now, self._settings.feedback_timeout):
            return problem
        if self._failed_sends >= _FAILED_SENDS:
            return f"sending on {self.name} fails; check the cable and the adapter"
        return piper_status.control_fault(self.status)

    def reconnect(self, now: float) -> None:
        """Reopens a silent bus, which the SDK never does by itself."""
        if min(self.age(FEEDBACK, now), now - self._reopened_at) > _REOPEN_EVERY:
            self._reopened_at = now
            self.open()

    def require_resettable(self, now: float) -> None:
        timeout = self._settings.feedback_timeout
        if self.age(FEEDBACK, now) > timeout:
            raise InstructMoveError("a reset is only for an arm that can be heard")
        if piper_status.feedback_fault(self, now, timeout):
            raise InstructMoveError("the arm's pose is unknown; hold it up, and power-cycle it")
        if not piper_status.rests_without_power(self._arm, self):
            raise InstructMoveError(
                "a reset would drop the arm from where it is; hold it up by hand, and switch off "
                "its power instead"
            )

    def _is_limp(self, now: float) -> bool:
        """Whether the motors were off at the latest reading. An older report cannot tell."""
        is_current = self.age(MOTORS, now) < self.age(FEEDBACK, now) + _MOTORS_PERIOD
        return is_current and not any(bits & ENABLED for bits in self.status.motors)
