"""What commands the arms while the operator is in control."""

from typing import Protocol

from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot

_OPENING_SPEED = 0.1  # Metres a second.
_OPEN_WITHIN = 0.003
_EMPTY = 0.001  # Metres between fingers that have nothing between them.
_LONGEST_OPENING = 5 * CONTROL_RATE  # Control periods.


class Leader(Protocol):
    keys_help: str
    hint: str
    """What the operator should know, if anything."""
    done: bool
    """Whether it gives the arms up by itself."""

    def take(self, pose: Array) -> None:
        """Its commands go on from this one."""

    def command(self, measured: Array, now: float) -> Array: ...


class Opener:
    """Opens the grippers. `home` leaves them shut, and demonstrations begin with them open."""

    keys_help, hint, done = "", "opening the grippers", False

    def __init__(self, robot: Robot) -> None:
        self._widths = {arm.span.stop - 1: arm.max_opening for arm in robot.arms.values()}
        self._names = list(robot.arms)

    def are_open(self, measured: Array) -> bool:
        return all(measured[i] > width - _OPEN_WITHIN for i, width in self._widths.items())

    def precaution(self, measured: Array) -> str | None:
        """What to ask of the operator first, if a gripper is neither open nor shut on nothing."""
        full = " and the ".join(
            name
            for name, (index, width) in zip(self._names, self._widths.items(), strict=True)
            if _EMPTY < measured[index] <= width - _OPEN_WITHIN
        )
        return f"take hold of anything in the {full} gripper, then release" if full else None

    def take(self, pose: Array) -> None:
        self._command, self._periods = pose.copy(), 0

    def command(self, measured: Array, now: float) -> Array:
        for index, width in self._widths.items():
            self._command[index] = min(self._command[index] + _OPENING_SPEED / CONTROL_RATE, width)
        self._periods += 1
        self.done = self.are_open(measured) or self._periods > _LONGEST_OPENING
        return self._command
