"""The one place that a session's commands leave from, so only one source moves the arms at once."""

from collections.abc import Callable

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import ARRIVAL_TOLERANCE, is_open
from instructmove_ros.rig.console.status import Control
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.robot.snapshot import NANOSECONDS

_BRAKING_DISTANCE = 0.2  # Radians; about what an arm needs to brake from its top speed.
_SETTLING = NANOSECONDS  # After its last command, by which an arm is at rest.
_MOVED = 2 * ARRIVAL_TOLERANCE  # Radians from that command, which is more than any sag.


class CommandMux:
    """Sends the joint commands of whichever source is in control, and drops any other's."""

    def __init__(
        self,
        monitor: RigMonitor,
        *,
        dry_run: bool = False,
        on_handover: Callable[[Control], None] = lambda _: None,
    ) -> None:
        self._monitor, self._dry_run, self._on_handover = monitor, dry_run, on_handover
        arms = monitor.robot.arms
        # A dry run has no publisher on the arms' topics, so no mistake can reach them.
        topic_of = interface.dry_run_command if dry_run else interface.joint_command
        self._arms = {topic_of(name): arm for name, arm in arms.items()}
        self._grippers = [arm.span.stop - 1 for arm in arms.values()]
        self._sent: Array | None = None
        self._interrupted = False
        self.stamp = 0
        """The stamp of the last command."""
        self.control: Control = "none"
        monitor.graph.advertise(*self._arms)

    @property
    def is_due(self) -> bool:
        """Whether the backend's clock has moved since the last command. A simulation's may wait."""
        return self._monitor.status.stamp != self.stamp

    def give(self, control: Control) -> None:
        if control != self.control:
            self.control = control
            self._on_handover(control)

    def send(self, source: Control, action: Array, stamp: int | None = None) -> None:
        """Sends a target for every joint and gripper. One that is NaN stays as it is."""
        if source != self.control or source == "none":
            return
        self.stamp = self._monitor.status.stamp if stamp is None else stamp
        self._sent, self._interrupted = action.copy(), False
        frame = interface.OPERATOR_FRAME if source == "operator" else ""
        for topic, arm in self._arms.items():
            targets = action[arm.span]
            given = ~np.isnan(targets)
            # A simulation waits for both arms, and takes an empty command for an answer.
            if given.any() or self._monitor.backend.simulates_time:
                names = [name for name, kept in zip(arm.joint_names, given, strict=True) if kept]
                self._monitor.graph.send(
                    topic, messages.joints(self.stamp, names, targets[given], frame=frame)
                )

    def hold_pose(self) -> Array:
        """The command that keeps the arms where they are, and keeps any grip.

        The measured pose would not: an arm sags below its command, and a gripper holds by being
        commanded narrower than what is in it.
        """
        measured, grippers = self._monitor.state, self._grippers
        pose = measured.copy()
        if self._sent is None or self._dry_run:
            return pose
        sent = self._in_force(self._sent, measured)
        if not self._interrupted:
            lead = np.nan_to_num(sent - measured)
            pose += np.clip(lead, -_BRAKING_DISTANCE, _BRAKING_DISTANCE)
        pose[grippers] = np.fmin(sent[grippers], measured[grippers])
        return pose

    def _in_force(self, sent: Array, measured: Array) -> Array:
        """The last command, with NaN for what another has moved since, as a trajectory can."""
        if self.control != "none" or self._monitor.status.stamp - self.stamp < _SETTLING:
            return sent
        sent = sent.copy()
        for arm in self._arms.values():
            own, now = sent[arm.span], measured[arm.span]
            if (np.abs(own - now)[:-1] > _MOVED).any():
                own[:-1] = np.nan
            if is_open(arm, now):
                own[-1] = np.nan
        return sent

    def release(self) -> None:
        """Holds the arms, and leaves nobody in control. They would go on to a distant target."""
        if self._monitor.status.snapshot and not self._dry_run:
            self.send(self.control, self.hold_pose())
        self.give("none")

    def interrupt(self) -> None:
        """Leaves nobody in control of arms that refuse commands, and may be moved without them."""
        self._interrupted = True
        self.give("none")

    def forget(self) -> None:
        """Forgets the last command, since the arms have been put elsewhere and hold nothing."""
        self._sent, self.stamp = None, 0

    def describe(self) -> tuple[str, ...]:
        """The last command, one line for each arm."""
        if (sent := self._sent) is None:
            return ()
        return tuple(
            f"{arm.name:5} {' '.join(f'{angle:+.3f}' for angle in sent[arm.span][:-1])} rad, "
            f"gripper {sent[arm.span][-1] * 1000:.0f} mm"
            for arm in self._arms.values()
        )
