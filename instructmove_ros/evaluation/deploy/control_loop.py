"""A deployment's control loop: each instruction is checked, then followed, until something ends it.

The policy is put in control only by a preflight that has just passed, and a preflight is begun
only by an instruction or a hand-back. Whatever ends an episode also withdraws that request.
"""

from collections.abc import Callable

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.result import StopReason
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.evaluation.deploy.episode_log import EpisodeLog
from instructmove_ros.evaluation.deploy.policy_loader import PolicyLoader
from instructmove_ros.planning.execution.arrival import has_arrived
from instructmove_ros.rig.closing import Closing
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.console.status import Control
from instructmove_ros.rig.monitor import STARTUP_TIMEOUT, RigMonitor
from instructmove_ros.rig.operator_control import GripperOpener, Leader
from instructmove_ros.rig.steps import Steps, unless
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.typed_text import REPEAT_WINDOW

_READY_TIMEOUT = 10.0  # Seconds. Nobody expects the arms to start on an older instruction.
_NOT_HOME = (
    "the launch's instruction starts a real robot only from home; press Home, and type it in"
)


class ControlLoop:
    """Who has the arms in each period of a deployment; start at `run`."""

    def __init__(
        self,
        config: DeployConfig,
        monitor: RigMonitor,
        loader: PolicyLoader,
        folder: ResultsFolder | None,
        warn: Callable[[str], None],
    ) -> None:
        self._config, self._monitor, self._loader, self._warn = config, monitor, loader, warn
        self.leading: Leader = GripperOpener(monitor.robot)
        """What commands the arms while the operator is in control."""
        self.commands = CommandMux(monitor, dry_run=config.dry_run, on_handover=self._announce)
        self.closing = Closing(monitor, guided=True)
        self.log = EpisodeLog(config, folder, monitor)
        self.scene, self.setting_scene = config.scene(config.seed), False
        self.request = config.instruction
        """The instruction that the policy is to get the arms for, once it has passed preflight."""
        self._withdrawn = self.rig_was_ready = False
        self._from_launch = bool(config.instruction)
        self._unattended = bool(config.instruction and config.episodes)
        self._launched = 0.0
        self._timing: ExecutionStats | None = None
        self.error, self.warnings = "", tuple[str, ...]()
        monitor.graph.advertise(interface.CONTROL, interface.HANDOVER)
        monitor.graph.send(interface.CONTROL, messages.text("none"))

    def run(self) -> Steps[None]:
        self._launched = self._monitor.now
        self._loader.connect()
        self._guard()
        try:
            for _ in self._follow_instructions():
                self._follow_operator()
                yield
                self._guard()
        except (InstructMoveError, OSError):
            self.commands.release()  # The launch may stay, for the arms to be parked.
            raise

    def _follow_instructions(self) -> Steps[None]:
        log = self.log
        while log.count != self._config.episodes:
            while self.setting_scene or not self.request:
                if self.setting_scene:
                    yield from self._set_scene()
                yield
            try:
                yield from self._play()
            except PolicyError as error:
                self.end("error", str(error))
            yield from log.save()
        if self.error:
            raise InstructMoveError(f"the last run was cut short: {self.error}")
        yield from self.closing.finish(self._monitor.recordings)

    def _play(self) -> Steps[None]:
        """One episode, from its request to its end. A hand-back is a new request within it."""
        commands, log = self.commands, self.log
        while (self.request or log.running) and not log.unsaved:
            if self.request:
                self._withdrawn = False
                yield from unless(lambda: self._withdrawn, self._give_arms_to_policy())
                continue
            snapshot, policy = self._monitor.status.snapshot, self._loader.policy
            if snapshot and policy and commands.control == "policy" and commands.is_due:
                commands.send("policy", policy.act(snapshot))
            yield

    def _give_arms_to_policy(self) -> Steps[None]:
        instruction, passed = self.request, False
        policy = yield from self._loader.await_policy()
        while not passed:
            if not (snapshot := (yield from self._await_rig(policy.cameras))):
                return
            if self._would_surprise(snapshot):
                self.end("fault", _NOT_HOME)
                return
            if self.scene:
                policy.shift_cameras(self.scene.variation)
            warnings = yield from self._loader.check(policy, snapshot, instruction)
            passed = not self.blocker(policy.cameras)
        self.log.check_policy(policy.fingerprint)
        self.request, self._unattended, self.warnings = "", False, tuple(warnings)
        for warning in warnings:
            self._warn(f"preflight: {warning}")
        if not self.log.running:
            self.log.begin(self.scene, instruction)
        policy.start(instruction, self.commands.hold_pose())
        self.commands.give("policy")

    def _would_surprise(self, snapshot: Snapshot) -> bool:
        """Whether real arms would start with no word from an operator, from just anywhere."""
        config, arms = self._config, self._monitor.robot.arms.values()
        at_home = all(has_arrived(snapshot.state[arm.span], arm.home[:-1]) for arm in arms)
        is_live = config.backend.moves_real_arms and not config.dry_run
        return self._from_launch and is_live and not at_home

    def _await_rig(self, cameras: tuple[str, ...]) -> Steps[Snapshot | None]:
        """Returns what the policy would see, or None if the rig has not become ready in time."""
        monitor, began = self._monitor, self._monitor.now
        while blocker := self.blocker(cameras):
            if monitor.now - began > (_READY_TIMEOUT if self.rig_was_ready else STARTUP_TIMEOUT):
                self.end("fault", f"the rig is not ready: {blocker}")
                return None
            yield
        return monitor.status.snapshot

    def _follow_operator(self) -> None:
        commands, snapshot = self.commands, self._monitor.status.snapshot
        if snapshot and commands.control == "operator" and commands.is_due:
            commands.send("operator", self.leading.command(snapshot.state, self._monitor.now))
            if self.leading.done:
                commands.give("none")

    def _set_scene(self) -> Steps[None]:
        if self.scene:
            yield from self.log.client.set_scene(self.scene)
        self.setting_scene = False
        if not self._monitor.backend.has_drivers:
            self.commands.forget()  # The simulation has put the arms at the scene's start.

    def _guard(self) -> None:
        """Ends the episode on any trouble. It comes first in every period."""
        rig = self._monitor.status
        # A rig that is starting reports all manner of things, and the first instruction waits.
        self.rig_was_ready |= rig.halted or not self.blocker()
        if rig.holding:
            self._note_timing()
            self.commands.interrupt()
        is_autonomous = self.request or self.commands.control == "policy"
        trouble = rig.trouble or (self.hazard if is_autonomous else None)
        if trouble and self.rig_was_ready and (self.request or self.log.running):
            is_stop = (rig.halted or rig.sees_hand) and not rig.fault
            self.end("stopped" if is_stop else "fault", trouble)
        elif self.log.seconds >= self._config.time_limit:
            self.end("time_limit")
        try:
            self._loader.poll()
        except PolicyError as error:
            self.end("error", str(error))
        if policy := self._loader.policy:
            self._monitor.watch_cameras(policy.cameras)

    @property
    def hazard(self) -> str | None:
        return None if self._config.dry_run else self._monitor.status.hazard

    def blocker(self, cameras: tuple[str, ...] = ()) -> str | None:
        """What keeps the policy from getting the arms. A hand-back does not need the recorder."""
        monitor, rig = self._monitor, self._monitor.status
        cannot_record = None if self.log.running else monitor.cannot_record()
        if blocker := rig.trouble or rig.not_ready or self.hazard or cannot_record:
            return blocker
        if monitor.backend.moves_real_arms and monitor.now < self._launched + REPEAT_WINDOW:
            return "checking that no other program is still sending instructions"
        has_images = rig.snapshot and set(cameras) <= rig.snapshot.images.keys()
        return None if has_images else "waiting for the cameras"

    def end(self, reason: StopReason, cause: str = "") -> None:
        """Ends the episode. An operator keeps the arms: dropping them would be the surprise."""
        rig = self._monitor.status
        self._withdraw()
        is_stop = rig.halted or (rig.sees_hand and self.log.running)  # Its outcome says so.
        if cause and (rig.fault or not is_stop):
            self.error = cause
        if cause:
            self._warn(cause)
        timing, self._timing = self._timing, None
        self.log.end(reason, cause, timing)
        if cause and self._unattended:
            raise InstructMoveError(f"the instruction was not run: {cause}")

    def give_arms_to(self, leader: Leader) -> None:
        """Puts the operator in control. An episode that is running goes on."""
        self._note_timing()
        pose = self.commands.hold_pose()
        self.commands.give("operator")
        self._withdraw()
        leader.take(pose)
        self.leading = leader

    def _withdraw(self) -> None:
        self.request, self._withdrawn, self._from_launch = "", True, False
        if self.commands.control == "policy":
            self._note_timing()
            self.commands.release()

    def _note_timing(self) -> None:
        if self.commands.control == "policy" and self._loader.policy:
            earlier, self._timing = self._timing, self._loader.policy.report()
            if earlier and self._timing:  # A hand-back starts the statistics anew, but not these.
                self._timing = self._timing.with_unreachable_of(earlier)

    def _announce(self, control: Control) -> None:
        graph, stamp = self._monitor.graph, self._monitor.status.stamp
        graph.send(interface.HANDOVER, messages.header(stamp, control))
        graph.send(interface.CONTROL, messages.text(control))
