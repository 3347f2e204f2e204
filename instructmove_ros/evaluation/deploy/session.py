"""A deployment: each instruction is checked, then followed, until something ends it.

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
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.console.status import Control, DeploymentStatus, PageStatus
from instructmove_ros.rig.monitor import STARTUP_TIMEOUT, RigMonitor
from instructmove_ros.rig.operator_control import GripperOpener, Leader
from instructmove_ros.rig.scene_setup import has_low_hand
from instructmove_ros.rig.steps import Steps, unless
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.typed_text import REPEAT_WINDOW

_READY_TIMEOUT = 10.0  # Seconds. Nobody expects the arms to start on an older instruction.
_SHORTEST_TAKEOVER = 1.0  # Seconds. A second press in alarm must not restart the policy.


class DeploySession:
    """One deployment; start at `run`. `instruct` and `act` are called between its steps, and
    whatever stops the arms takes effect at once."""

    def __init__(
        self,
        config: DeployConfig,
        monitor: RigMonitor,
        loader: PolicyLoader,
        leader: Leader | None,
        folder: ResultsFolder | None,
        warn: Callable[[str], None],
    ) -> None:
        self._config, self._monitor, self._loader, self._warn = config, monitor, loader, warn
        self._leader = leader
        self._leading: Leader = leader or GripperOpener(monitor.robot)
        self._commands = CommandMux(monitor, dry_run=config.dry_run, on_handover=self._announce)
        self._log = EpisodeLog(config, folder, monitor)
        self._scene, self._setting_scene = config.scene(config.seed), False
        self._request = config.instruction
        """The instruction that the policy is to get the arms for, once it has passed preflight."""
        self._withdrawn = self._rig_was_ready = False
        self._unattended = bool(config.instruction and config.episodes)
        self._launched = self._taken_over = 0.0
        self._timing: ExecutionStats | None = None
        self.error, self.warnings = "", tuple[str, ...]()
        monitor.graph.advertise(interface.CONTROL, interface.HANDOVER)
        monitor.graph.send(interface.CONTROL, messages.text("none"))

    def run(self) -> Steps[None]:
        self._launched = self._monitor.now
        self._loader.connect()
        self._guard()
        for _ in self._follow_instructions():
            self._follow_operator()
            yield
            self._guard()

    def _follow_instructions(self) -> Steps[None]:
        log = self._log
        while log.count != self._config.episodes:
            while self._setting_scene or not self._request:
                if self._setting_scene:
                    yield from self._set_scene()
                yield
            try:
                yield from self._play()
            except PolicyError as error:
                self._end("error", str(error))
            yield from log.save()

    def _play(self) -> Steps[None]:
        """One episode, from its request to its end. A hand-back is a new request within it."""
        commands, log = self._commands, self._log
        while (self._request or log.running) and not log.unsaved:
            if self._request:
                self._withdrawn = False
                yield from unless(lambda: self._withdrawn, self._give_arms_to_policy())
                continue
            snapshot, policy = self._monitor.status.snapshot, self._loader.policy
            if snapshot and policy and commands.control == "policy" and commands.is_due:
                commands.send("policy", policy.act(snapshot))
            yield

    def _give_arms_to_policy(self) -> Steps[None]:
        instruction, passed = self._request, False
        policy = yield from self._loader.await_policy()
        while not passed:
            if not (snapshot := (yield from self._await_rig(policy.cameras))):
                return
            warnings = yield from self._loader.check(policy, snapshot, instruction)
            passed = not self._blocker(policy.cameras)
        self._log.check_policy(policy.fingerprint)
        self._request, self._unattended, self.warnings = "", False, tuple(warnings)
        for warning in warnings:
            self._warn(f"preflight: {warning}")
        if not self._log.running:
            self._log.begin(self._scene, instruction)
        policy.start(instruction, self._commands.hold_pose())
        self._commands.give("policy")

    def _await_rig(self, cameras: tuple[str, ...]) -> Steps[Snapshot | None]:
        """Returns what the policy would see, or None if the rig has not become ready in time."""
        monitor, began = self._monitor, self._monitor.now
        while blocker := self._blocker(cameras):
            if monitor.now - began > (_READY_TIMEOUT if self._rig_was_ready else STARTUP_TIMEOUT):
                self._end("fault", f"the rig is not ready: {blocker}")
                return None
            yield
        return monitor.status.snapshot

    def _follow_operator(self) -> None:
        commands, snapshot = self._commands, self._monitor.status.snapshot
        if snapshot and commands.control == "operator" and commands.is_due:
            commands.send("operator", self._leading.command(snapshot.state, self._monitor.now))
            if self._leading.done:
                commands.give("none")

    def _set_scene(self) -> Steps[None]:
        if self._scene:
            yield from self._log.client.set_scene(self._scene)
        self._setting_scene = False
        if not self._monitor.backend.has_drivers:
            self._commands.forget()  # The simulation has put the arms at the scene's start.

    def _guard(self) -> None:
        """Ends the episode on any trouble. It comes first in every period."""
        rig = self._monitor.status
        # A rig that is starting reports all manner of things, and the first instruction waits.
        self._rig_was_ready |= rig.halted or not self._blocker()
        if rig.holding:
            self._note_timing()
            self._commands.interrupt()
        is_autonomous = self._request or self._commands.control == "policy"
        trouble = rig.trouble or (self._hazard if is_autonomous else None)
        if trouble and self._rig_was_ready and (self._request or self._log.running):
            is_stop = (rig.halted or rig.sees_hand) and not rig.fault
            self._end("stopped" if is_stop else "fault", trouble)
        elif self._log.seconds >= self._config.time_limit:
            self._end("time_limit")
        try:
            self._loader.poll()
        except PolicyError as error:
            self._end("error", str(error))
        if policy := self._loader.policy:
            self._monitor.watch_cameras(policy.cameras)

    @property
    def _hazard(self) -> str | None:
        return None if self._config.dry_run else self._monitor.status.hazard

    def _blocker(self, cameras: tuple[str, ...] = ()) -> str | None:
        """What keeps the policy from getting the arms. A hand-back does not need the recorder."""
        monitor, rig = self._monitor, self._monitor.status
        cannot_record = None if self._log.running else monitor.cannot_record()
        if blocker := rig.trouble or rig.not_ready or self._hazard or cannot_record:
            return blocker
        if monitor.backend.moves_real_arms and monitor.now < self._launched + REPEAT_WINDOW:
            return "listening for publishers that were left running"
        has_images = rig.snapshot and set(cameras) <= rig.snapshot.images.keys()
        return None if has_images else "no image yet"

    def _end(self, reason: StopReason, cause: str = "") -> None:
        """Ends the episode. An operator keeps the arms: dropping them would be the surprise."""
        rig = self._monitor.status
        self._withdraw()
        if cause and (rig.fault or not rig.halted):
            self.error = cause
        if cause:
            self._warn(cause)
        timing, self._timing = self._timing, None
        self._log.end(reason, cause, timing)
        if cause and self._unattended:
            raise InstructMoveError(f"the instruction was not run: {cause}")

    def _withdraw(self) -> None:
        self._request, self._withdrawn = "", True
        if self._commands.control == "policy":
            self._note_timing()
            self._commands.release()

    def _note_timing(self) -> None:
        if self._commands.control == "policy" and self._loader.policy:
            self._timing = self._loader.policy.report()

    def _announce(self, control: Control) -> None:
        graph, stamp = self._monitor.graph, self._monitor.status.stamp
        graph.send(interface.HANDOVER, messages.header(stamp, control))
        graph.send(interface.CONTROL, messages.text(control))

    def instruct(self, text: str) -> None:
        """Takes a new instruction, which ends any episode that is running."""
        if "run" not in self._actions():
            raise InstructMoveError(f"cannot run an instruction now: {self._state()[1]}")
        self._end("kept")
        self._request, self.error, self.warnings = text, "", ()

    def act(self, action: str) -> str:
        """Answers one of the `deployment/` services."""
        if action not in self._actions():
            why = self._state()[1] if action in self._offered() else "this launch does not have it"
            raise InstructMoveError(f"cannot {action.replace('_', ' ')} now: {why}")
        if action == "finish":
            self._end("kept")
        elif action == "take_over" and self._leader:
            self._take_over(self._leader)
        elif action == "open_grippers":
            self._take_over(GripperOpener(self._monitor.robot))
        elif action == "hand_back":
            self._commands.release()
            self._request = self._log.running.instruction if self._log.running else ""
        elif self._scene:
            self._request_scene(self._scene.seed + (1 if action == "next_scene" else 0))
        return self._state()[1]

    def _take_over(self, leader: Leader) -> None:
        self._note_timing()
        self._commands.give("operator")
        self._withdraw()
        leader.take(self._commands.hold_pose())
        self._leading, self._taken_over = leader, self._monitor.now

    def _request_scene(self, seed: int) -> None:
        monitor = self._monitor
        if monitor.backend.has_drivers and has_low_hand(monitor.robot, monitor.state):
            raise InstructMoveError("objects could appear inside a hand; send the arms home first")
        self._scene, self._setting_scene = self._config.scene(seed), True

    def status(self) -> PageStatus:
        log, control, dry_run = self._log, self._commands.control, self._config.dry_run
        state, hint = self._state()
        fields = {
            "state": state,
            "hint": hint,
            "instruction": log.running.instruction if log.running else self._request,
            "objects": self._scene and [f"{o.color} {o.category}" for o in self._scene.objects],
            "seconds": round(log.seconds, 1),
            "kept": log.count,
            "wanted": self._config.episodes,
            "last": log.last,
            "problems": log.problems,
            "actions": self._actions(),
            "keys_help": self._leading.keys_help if control == "operator" else "",
            "deployed": DeploymentStatus(
                policy=self._config.label,
                control=control,
                offered=self._offered(),
                error=self.error,
                warnings=self.warnings,
                dry_run=dry_run,
                commands=self._commands.describe() if dry_run else (),
            ),
        }
        return PageStatus.model_validate(fields)

    def _offered(self) -> tuple[str, ...]:
        """The actions that this launch has at all."""
        takeover = ("take_over", "hand_back") if self._leader else ()
        opening = () if self._config.dry_run else ("open_grippers",)
        scenes = ("reset_scene", "next_scene") if self._scene else ()
        return ("finish", *takeover, *opening, *scenes)

    def _actions(self) -> tuple[str, ...]:
        """The actions that can be taken now."""
        monitor, log, control = self._monitor, self._log, self._commands.control
        episodes, busy = self._config.episodes, bool(self._request or log.running)
        free = not (monitor.status.holding or self._setting_scene or log.count == episodes)
        is_last = (log.count + 1 if log.running or log.unsaved else log.count) == episodes
        # On real arms, an instruction that was waiting in some terminal must not start them.
        may_wait = not (self._rig_was_ready or monitor.backend.moves_real_arms)
        ready = self._rig_was_ready and free and not (monitor.status.fault or self._hazard)
        idle = free and not (busy or log.unsaved) and control == "none"
        possible = {
            "run": (ready or may_wait) and control != "operator" and not is_last,
            "finish": busy,
            "take_over": free and control != "operator",
            "hand_back": control == "operator"
            and not self._hazard
            and monitor.now > self._taken_over + _SHORTEST_TAKEOVER,
            "open_grippers": idle,
            "reset_scene": idle,
            "next_scene": idle,
        }
        return tuple(action for action in ("run", *self._offered()) if possible[action])

    def _state(self) -> tuple[str, str]:
        """The page's state and hint."""
        log, name, blocker = self._log, self._config.label, self._blocker()
        connecting = self._loader.busy and self._loader.policy is None
        preparing = blocker or f"{'connecting to' if connecting else 'preflight of'} {name}"
        if log.count == self._config.episodes:
            return "finished", "all done"
        if self._commands.control == "operator":
            hint = self._leading.hint or "the arms follow you until you hand back"
            return "running" if log.running else "waiting", hint
        if log.running:
            return "running", preparing if self._request else f"{name} is following the instruction"
        if log.unsaved:
            return "saving", "saving"
        if self._request:
            return "checking", preparing
        if blocker or connecting or self._setting_scene:
            return "waiting", "setting the scene" if self._setting_scene else preparing
        return "ready", f"give {name} an instruction"
