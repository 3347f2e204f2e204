"""The one place that a session's commands leave from, so only one source moves the arms at once."""

from collections.abc import Callable

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import MAX_SAG, is_open
from instructmove_ros.rig.console.status import Control
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.robot.snapshot import NANOSECONDS

_BRAKING_DISTANCE = 0.2  # Radians; about what an arm needs to brake from its top speed.
_SETTLING = NANOSECONDS  # After its last command, by which an arm is at rest.
_UNREACHED = MAX_SAG + 0.02  # Radians from that command, which no sag explains.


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
        self._nothing = np.full(len(monitor.robot.home), np.nan)
        self._sent = self._nothing.copy()
        self._interrupted = False
        self.stamp = 0
        """The stamp of the last command."""
        self.control: Control = "none"
        monitor.graph.advertise(*self._arms)
        self._note_trajectories()  # The first call subscribes.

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
        self._remember(action)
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
        if self._dry_run:
            return pose
        self._note_trajectories()
        sent = self._in_force(measured)
        if not self._interrupted:
            lead = np.nan_to_num(sent - measured)
            pose += np.clip(lead, -_BRAKING_DISTANCE, _BRAKING_DISTANCE)
        pose[grippers] = np.fmin(sent[grippers], measured[grippers])
        return pose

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
        self._remember(self._nothing)
        self.stamp = 0

    def describe(self) -> tuple[str, ...]:
        """The last command, one line for each arm."""
        if np.isnan(sent := self._sent).all():
            return ()
        return tuple(
            f"{arm.name:5} {' '.join(f'{angle:+.3f}' for angle in sent[arm.span][:-1])} rad, "
            f"gripper {sent[arm.span][-1] * 1000:.0f} mm"
            for arm in self._arms.values()
        )

    def _remember(self, action: Array) -> None:
        self._note_trajectories()  # So that none is later taken for newer than this.
        self._sent, self._interrupted = action.copy(), False

    def _note_trajectories(self) -> None:
        """Lets a trajectory replace the last command of the arm that it has moved.

        Its joints are left to their measurements, since a cancelled one brakes past its setpoint.
        """
        for arm in self._arms.values():
            topic = interface.trajectory_command(arm.name)
            for data in self._monitor.graph.receive(topic, 1):
                setpoint, _ = messages.read_joints(topic, data, arm.joint_names)
                self._sent[arm.span][:-1], self._sent[arm.span][-1] = np.nan, setpoint[-1]

    def _in_force(self, measured: Array) -> Array:
        """The last command, with NaN for a part that an idle arm has come to rest far from."""
        sent = self._sent.copy()
        if self.control != "none" or self._monitor.status.stamp - self.stamp < _SETTLING:
            return sent
        for arm in self._arms.values():
            own, now = sent[arm.span], measured[arm.span]
            if (np.abs(own - now)[:-1] > _UNREACHED).any():
                own[:-1] = np.nan
            if is_open(arm, now):
                own[-1] = np.nan
        return sent
