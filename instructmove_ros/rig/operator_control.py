"""What commands the arms while the operator is in control: a leader, or the gripper opener."""

from typing import Protocol

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import is_open, may_hold_object
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot

_OPENING_SPEED = 0.1  # Metres a second.
_LONGEST_OPENING = 5 * CONTROL_RATE  # Control periods.


class Leader(Protocol):
    """A source of the operator's commands."""

    keys_help: str
    hint: str
    """What the operator should know, if anything."""
    done: bool
    """Whether it gives the arms up by itself."""

    def take(self, pose: Array) -> None:
        """Takes the arms over. Its commands go on from `pose`."""

    def command(self, measured: Array, now: float) -> Array: ...

    def problem(self, now: float) -> str:
        """Why it could not move an arm now, if there is a reason."""


class GripperOpener:
    """A leader that only opens the grippers. `home` leaves them shut, and episodes begin open."""

    keys_help, hint, done = "", "wait until each gripper is open", False

    def __init__(self, robot: Robot) -> None:
        self._arms = robot.arms.values()

    def are_open(self, measured: Array) -> bool:
        return all(is_open(arm, measured[arm.span]) for arm in self._arms)

    def precaution(self, measured: Array) -> str | None:
        """What to ask of the operator first, if a gripper is neither open nor shut on nothing."""
        full = " and the ".join(
            arm.name for arm in self._arms if may_hold_object(arm, measured[arm.span])
        )
        return f"take hold of anything in the {full} gripper" if full else None

    def problem(self, now: float) -> str:
        return ""

    def take(self, pose: Array) -> None:
        self._command, self._periods, self.done = pose.copy(), 0, False

    def command(self, measured: Array, now: float) -> Array:
        for arm in self._arms:
            wider = self._command[arm.span][-1] + _OPENING_SPEED / CONTROL_RATE
            self._command[arm.span][-1] = min(wider, arm.max_opening)
        self._periods += 1
        is_sent = all(self._command[arm.span][-1] == arm.max_opening for arm in self._arms)
        self.done = (is_sent and self.are_open(measured)) or self._periods > _LONGEST_OPENING
        return self._command
