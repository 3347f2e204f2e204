"""A deployment's workflow: an instruction is checked, then run, until something ends it.

The policy is put in control only by a preflight that has just passed, and a preflight is begun
only by an instruction or a hand-back. Whatever ends a run also forgets that request.
"""

from typing import Protocol

from instructmove_ros.data.execution_stats import ExecutionStats
from instructmove_ros.data.result import StopReason
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation.deploy import episode_log
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.evaluation.deploy.policy_loader import PolicyLoader
from instructmove_ros.rig import command_mux
from instructmove_ros.rig.console.status import Deployed, PageStatus
from instructmove_ros.rig.monitor import RigStatus
from instructmove_ros.rig.operator_control import Leader, Opener
from instructmove_ros.rig.readiness import has_low_hand
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import Spec

_START_TIMEOUT = 120.0
_READY_TIMEOUT = 10.0  # Seconds. Nobody expects the arms to start on words older than this.
_SCENE_TIMEOUT = 60.0
_SHORTEST_TAKEOVER = 1.0  # Seconds. A second press in alarm must not restart the policy.


class Outlet(command_mux.CommandSink, episode_log.Outlet, Protocol):
    def set_scene(self, spec: Spec) -> None: ...

    def warn(self, text: str) -> None: ...


class DeploySession:
    """Call `update` once in each control period. Times are monotonic seconds."""

    def __init__(
        self,
        plan: DeployConfig,
        robot: Robot,
        preparation: PolicyLoader,
        leader: Leader | None,
        folder: ResultsFolder | None,
        outlet: Outlet,
    ) -> None:
        self._plan, self._robot, self._preparation = plan, robot, preparation
        self._leader, self._outlet = leader, outlet
        self._leading: Leader = leader or Opener(robot)
        self._helm = command_mux.CommandMux(robot, outlet, dry_run=plan.dry_run)
        self.logbook = episode_log.EpisodeLog(plan, folder, outlet)
        self._scene, self._setting = plan.scene(plan.seed), False
        self._rig = RigStatus(0, None, holding="waiting for the arms")
        self._wanted = plan.instruction
        """What the policy is to be put in control for, once it has passed preflight."""
        self._unattended = bool(plan.instruction and plan.episodes)
        self._started = False
        self._now = self._taken = self._scene_deadline = 0.0
        self._waiting_since: float | None = None
        self._timing: ExecutionStats | None = None
        self.error, self.warnings = "", tuple[str, ...]()
        preparation.connect()

    @property
    def finished(self) -> bool:
        return self.logbook.count == self._plan.episodes

    def update(self, rig: RigStatus, now: float) -> None:
        stepped, self._rig, self._now = rig.stamp != self._rig.stamp, rig, now
        self._guard()
        try:
            self._prepare()
            if stepped:
                self._drive()
        except PolicyError as error:
            self._end("error", str(error))
        self.logbook.check_deadline(now)
        if self._setting and now > self._scene_deadline:
            raise InstructMoveError("the scene was not set in time; launch again")

    def instruct(self, text: str) -> None:
        if "run" not in self._actions():
            raise InstructMoveError(f"cannot run an instruction now: {self._state()[1]}")
        self._end("kept")
        self._wanted, self.error, self.warnings = text, "", ()

    def act(self, action: str) -> str:
        if action not in self._actions():
            why = self._state()[1] if action in self._offered() else "this launch does not have it"
            raise InstructMoveError(f"cannot {action.replace('_', ' ')} now: {why}")
        if action == "finish":
            self._end("kept")
        elif action == "take_over" and self._leader:
            self._take_over(self._leader)
        elif action == "open_grippers":
            self._take_over(Opener(self._robot))
        elif action == "hand_back":
            self._release()
            self._wanted = self.logbook.running.instruction if self.logbook.running else ""
        else:
            self._set_scene(advance=action == "next_scene")
        return self._state()[1]

    def scene_is_set(self, name: str) -> None:
        if self._setting and self._scene and name == self._scene.name:
            self._setting = False
            if self._plan.backend == "sim":
                self._helm.forget()

    def status(self) -> PageStatus:
        book, control, dry_run = self.logbook, self._helm.control, self._plan.dry_run
        state, hint = self._state()
        fields = {
            "state": state,
            "hint": hint,
            "instruction": book.running.instruction if book.running else self._wanted,
            "objects": self._scene and [f"{o.color} {o.category}" for o in self._scene.objects],
            "seconds": round(book.seconds(self._rig.stamp), 1),
            "kept": book.count,
            "wanted": self._plan.episodes,
            "last": book.last,
            "problems": book.problems,
            "actions": self._actions(),
            "keys_help": self._leading.keys_help if control == "operator" else "",
            "deployed": Deployed(
                policy=self._plan.label,
                control=control,
                offered=self._offered(),
                error=self.error,
                warnings=self.warnings,
                dry_run=dry_run,
                commands=self._helm.describe() if dry_run else (),
            ),
        }
        return PageStatus.model_validate(fields)

    def _guard(self) -> None:
        rig = self._rig
        trouble = rig.holding or rig.fault
        # A rig that is starting reports all manner of things, and the first instruction waits.
        self._started |= rig.halted or not (trouble or rig.not_ready)
        if rig.holding:
            self._note_timing()
            self._helm.interrupt(rig.stamp)
        if trouble and self._started and (self._wanted or self.logbook.running):
            self._end("stopped" if rig.halted and not rig.fault else "fault", trouble)
        elif self.logbook.seconds(rig.stamp) >= self._plan.time_limit:
            self._end("time_limit")

    def _prepare(self) -> None:
        preparation, rig = self._preparation, self._rig
        warnings, policy = preparation.passed(), preparation.policy
        if not self._wanted or preparation.busy or self.logbook.saving or self.finished:
            self._waiting_since = None
        elif policy is None:
            preparation.connect()
        elif (obstacle := self._obstacle(policy.cameras)) or rig.snapshot is None:
            self._waiting_since = self._waiting_since or self._now
            if self._now - self._waiting_since > (
                _READY_TIMEOUT if self._started else _START_TIMEOUT
            ):
                self._end("fault", f"the rig is not ready: {obstacle}")
        elif warnings is None:
            preparation.check(policy, rig.snapshot, self._wanted)
        else:
            self.logbook.check_policy(policy.fingerprint)
            self.warnings, self._unattended = tuple(warnings), False
            for warning in warnings:
                self._outlet.warn(f"preflight: {warning}")
            instruction, self._wanted, state = self._wanted, "", rig.snapshot.state
            if not self.logbook.running:
                self.logbook.begin(self._scene, instruction, rig.stamp, state)
            policy.start(instruction, self._helm.pose(state))
            self._helm.give("policy", rig.stamp)

    def _obstacle(self, cameras: tuple[str, ...]) -> str | None:
        rig = self._rig
        seen = rig.snapshot and set(cameras) <= rig.snapshot.images.keys()
        return rig.holding or rig.fault or rig.not_ready or (None if seen else "no image yet")

    def _drive(self) -> None:
        stamp, snapshot, policy = self._rig.stamp, self._rig.snapshot, self._preparation.policy
        if snapshot and policy and self._helm.control == "policy":
            self._helm.send("policy", stamp, policy.act(snapshot))
        elif snapshot and self._helm.control == "operator":
            self._helm.send("operator", stamp, self._leading.command(snapshot.state, self._now))
            if self._leading.done:
                self._helm.give("none", stamp)

    def _end(self, reason: StopReason, cause: str = "") -> None:
        """An operator keeps the arms, since dropping them mid-motion would be the surprise."""
        self._withdraw()
        if cause and (self._rig.fault or not self._rig.halted):
            self.error = cause
        if cause:
            self._outlet.warn(cause)
        timing, self._timing = self._timing, None
        self.logbook.end(reason, cause, timing, self._rig.stamp, self._now)
        if cause and self._unattended:
            raise InstructMoveError(f"the instruction was not run: {cause}")

    def _withdraw(self) -> None:
        self._wanted = ""
        self._preparation.abandon()
        if self._helm.control == "policy":
            self._note_timing()
            self._release()

    def _note_timing(self) -> None:
        if self._helm.control == "policy" and self._preparation.policy:
            self._timing = self._preparation.policy.report()

    def _release(self) -> None:
        snapshot = self._rig.snapshot
        self._helm.release(self._rig.stamp, snapshot.state if snapshot else None)

    def _take_over(self, leader: Leader) -> None:
        if self._rig.snapshot:
            self._note_timing()
            self._helm.give("operator", self._rig.stamp)
            self._withdraw()
            leader.take(self._helm.pose(self._rig.snapshot.state))
            self._leading, self._taken = leader, self._now

    def _set_scene(self, *, advance: bool) -> None:
        if self._scene is None or self._rig.snapshot is None:
            return
        if self._plan.backend == "emulated" and has_low_hand(self._robot, self._rig.snapshot.state):
            raise InstructMoveError("objects could appear inside a hand; send the arms home first")
        if scene := self._plan.scene(self._scene.seed + advance):
            self._scene, self._setting = scene, True
            self._scene_deadline = self._now + _SCENE_TIMEOUT
            self._outlet.set_scene(scene)

    def _offered(self) -> tuple[str, ...]:
        takeover = ("take_over", "hand_back") * bool(self._leader)
        scenes = ("reset_scene", "next_scene") * bool(self._scene)
        return ("finish", *takeover, *("open_grippers",) * (not self._plan.dry_run), *scenes)

    def _actions(self) -> tuple[str, ...]:
        rig, book, control = self._rig, self.logbook, self._helm.control
        busy = bool(self._wanted or book.running)
        free = not (rig.holding or self._setting or self.finished)
        last = book.count + bool(book.running or book.saving) == self._plan.episodes
        # On real arms, words that were waiting in some terminal must not start them at launch.
        may_wait = not self._started and self._plan.backend != "real"
        ready = self._started and free and not rig.fault
        idle = free and not (busy or book.saving) and control == "none"
        possible = {
            "finish": busy,
            "take_over": free and control != "operator",
            "hand_back": control == "operator" and self._now - self._taken > _SHORTEST_TAKEOVER,
            "open_grippers": idle,
            "reset_scene": idle,
            "next_scene": idle,
        }
        run = (ready or may_wait) and control != "operator" and not last
        return ("run",) * run + tuple(action for action in self._offered() if possible[action])

    def _state(self) -> tuple[str, str]:
        rig, book, name = self._rig, self.logbook, self._plan.label
        obstacle = rig.holding or rig.fault or rig.not_ready
        connecting = self._preparation.busy and self._preparation.policy is None
        preparing = obstacle or f"{'connecting to' if connecting else 'preflight of'} {name}"
        if self.finished:
            return "finished", "all done"
        if self._helm.control == "operator":
            hint = self._leading.hint or "the arms follow you until you hand back"
            return "running" if book.running else "waiting", hint
        if book.running:
            return "running", preparing if self._wanted else f"{name} is following the instruction"
        if book.saving:
            return "saving", "saving"
        if self._wanted:
            return "checking", preparing
        if obstacle or connecting or self._setting:
            return "waiting", "setting the scene" if self._setting else preparing
        return "ready", f"give {name} an instruction"
