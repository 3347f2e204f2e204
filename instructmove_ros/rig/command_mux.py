"""The one place that commands leave from, so that only one source moves the arms at a time."""

from typing import Protocol

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.console.status import Control
from instructmove_ros.robot.embodiment import Robot

_MAX_LEAD = 0.2  # Radians; about what an arm needs to brake from its top speed.


class CommandSink(Protocol):
    def command(self, stamp: int, action: Array) -> None: ...

    def hand_over(self, stamp: int, control: Control) -> None: ...


class CommandMux:
    def __init__(self, robot: Robot, outlet: CommandSink, *, dry_run: bool) -> None:
        self._robot, self._outlet, self._dry_run = robot, outlet, dry_run
        self._grippers = [arm.span.stop - 1 for arm in robot.arms.values()]
        self._sent: Array | None = None
        self._interrupted = False
        self.control: Control = "none"

    def give(self, control: Control, stamp: int) -> None:
        if control != self.control:
            self.control = control
            self._outlet.hand_over(stamp, control)

    def send(self, source: Control, stamp: int, action: Array) -> None:
        if source == self.control != "none":
            self._sent, self._interrupted = action.copy(), False
            self._outlet.command(stamp, action)

    def pose(self, measured: Array) -> Array:
        """The command that keeps the arms where they are, and keeps any grip.

        The measured pose would not: an arm sags below its command, and a gripper holds by being
        commanded narrower than what is in it.
        """
        if self._sent is None or self._dry_run:
            return measured.copy()
        lead = 0 if self._interrupted else np.clip(self._sent - measured, -_MAX_LEAD, _MAX_LEAD)
        pose, grippers = measured + lead, self._grippers
        pose[grippers] = np.minimum(self._sent[grippers], measured[grippers])
        return pose

    def release(self, stamp: int, measured: Array | None) -> None:
        """Leaves nobody in control. The limiter would go on to a distant last target."""
        if measured is not None and not self._dry_run:
            self.send(self.control, stamp, self.pose(measured))
        self.give("none", stamp)

    def interrupt(self, stamp: int) -> None:
        """The arms are refusing commands, and may be moved without them."""
        self._interrupted = True
        self.give("none", stamp)

    def forget(self) -> None:
        """The arms have been put somewhere else, and hold nothing."""
        self._sent = None

    def describe(self) -> tuple[str, ...]:
        """The last command, one line for each arm."""
        if (sent := self._sent) is None:
            return ()
        return tuple(
            f"{name:5} {' '.join(f'{angle:+.3f}' for angle in sent[arm.span][:-1])} rad, "
            f"gripper {sent[arm.span][-1] * 1000:.0f} mm"
            for name, arm in self._robot.arms.items()
        )
