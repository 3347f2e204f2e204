"""What a make of arm must provide, and the driver that each `Robot.driver` names.

Limits, trajectories, homing and the checks on motion are the same for every make. A configuration
is the joint angles in radians, then the opening in metres. Times are seconds on a `Clock`.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from instructmove_ros.config.arms import ArmsConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.health import Health
from instructmove_ros.robot.embodiment import Arm, Robot

Clock = Callable[[], float]

SHARED_BUS_WARNING = (
    "each arm shares a bus with its leader, so the host can neither limit nor stop it"
)


class FirmwareFaultError(InstructMoveError):
    """The arm itself reports a fault."""


@dataclass(frozen=True, eq=False)
class Reading:
    """An arm's measured configuration, and its speeds."""

    stamp: int
    """When it was received, in nanoseconds on `clock`."""
    position: Array
    velocity: Array


class FollowerBus(Protocol):
    """The connection to an arm that the host commands. No call blocks. A generator is advanced
    once after each `poll`, and raises the cause and remedy if it cannot finish."""

    max_acceleration: float
    """rad/s^2, beyond which the arm would not keep to the path that it is sent."""

    def poll(self, now: float) -> None:
        """Reads what has arrived."""

    def take_readings(self) -> list[Reading]:
        """Those since the last call."""

    def connect(self, timeout: float, *, again: bool) -> Generator[None, None, str]:
        """Refuses an arm that is not safe to enable, or describes it. Nothing moves."""

    def take_control(self, measure: Callable[[], Array]) -> Iterator[None]:
        """Enables the arm at `measure()`, which it calls again if the arm may have moved."""

    def send(self, configuration: Array) -> bool:
        """Sends a target, which the arm holds until the next. Returns whether it went out."""

    def fault(self, now: float) -> str | None:
        """Why an enabled arm can no longer be commanded, if it cannot."""

    def reconnect(self, now: float) -> None:
        """Called in each period of a fault, to regain an arm that has gone silent."""

    def require_resettable(self, now: float) -> None:
        """Raises unless the motors' power can be cut without dropping the arm."""

    def cut_power_and_clear_errors(self) -> None: ...

    def close(self) -> None:
        """Leaves the arm holding."""

    @property
    def measured(self) -> Reading: ...

    @property
    def joint_ranges(self) -> Array:
        """The lower and upper limits (2, joints) that the arm itself enforces."""

    @property
    def enabled(self) -> bool: ...

    @property
    def gripper_effort(self) -> float:
        """In N m."""

    @property
    def gripper_fault(self) -> str | None: ...


class Listener(Protocol):
    """The connection to an arm that the host only reads."""

    def step(self, wait: float = 0) -> tuple[list[Reading], list[Reading]]:
        """Returns new readings of the leader, and of the follower if it shares the bus."""

    def health(self) -> Health: ...

    def close(self) -> None: ...


class ArmChecker(Protocol):
    """For `doctor`: describes the arm on a bus, or raises what is wrong with it."""

    def __call__(self, arms: ArmsConfig, name: str, *, leader: bool) -> str: ...


class ArmDriver(NamedTuple):
    """The code for one make of arm. A listener takes a bus's name, and seconds to wait for it."""

    follower: Callable[[Arm, ArmsConfig, Clock], FollowerBus]
    listener: Callable[[ArmsConfig, str, Clock, float], Listener]
    check: ArmChecker


def driver_of(robot: Robot) -> ArmDriver:
    if robot.driver is None:
        raise InstructMoveError(f"{robot.name} has no driver, and needs backend:=sim")
    return DRIVERS[robot.driver]()


def _piper() -> ArmDriver:
    from instructmove_ros.rig.drivers.piper_checks import check_arm
    from instructmove_ros.rig.drivers.piper_follower import PiperFollowerBus
    from instructmove_ros.rig.drivers.piper_listener import PiperListener

    return ArmDriver(PiperFollowerBus, PiperListener, check_arm)


DRIVERS = {"piper": _piper}
"""Each imports its SDK only when it is called, so that `doctor` can report one that is broken."""
