"""A deployment as its operator knows it: the page, the buttons and the instructions."""

from collections.abc import Callable

from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.evaluation.deploy.control_loop import ControlLoop
from instructmove_ros.evaluation.deploy.policy_loader import PolicyLoader
from instructmove_ros.planning.execution.arrival import is_folded, is_open
from instructmove_ros.rig.confirmation import Confirmation
from instructmove_ros.rig.console.status import DeploymentStatus, PageStatus
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.operator_control import GripperOpener, Leader
from instructmove_ros.rig.reasons import as_cause, as_hint
from instructmove_ros.rig.scene_setup import low_arms
from instructmove_ros.rig.steps import Steps

_SHORTEST_TAKEOVER = 1.0  # Seconds. A second press in alarm must not restart the policy.
_REFUSALS = {
    "run": "no instruction can be run",
    "take_over": "you cannot take over",
    "hand_back": "you cannot hand back",
    "open_grippers": "no gripper can be opened",
    "reset_scene": "the scene cannot be changed",
    "next_scene": "the scene cannot be changed",
}
_NOT_OFFERED = {
    "take_over": "this launch has no leader to take over with; add leader:= to it",
    "hand_back": "this launch has no leader to take over with; add leader:= to it",
    "open_grippers": "a dry run sends no commands, so it cannot open a gripper",
    "reset_scene": "a real scene is set by hand",
    "next_scene": "a real scene is set by hand",
}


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
        self._config, self._monitor, self._loader, self._leader = config, monitor, loader, leader
        self._loop = ControlLoop(config, monitor, loader, folder, warn)
        self._taken_over, self._opening = 0.0, Confirmation()
        self.closing = self._loop.closing

    def run(self) -> Steps[None]:
        return self._loop.run()

    @property
    def error(self) -> str:
        """Why the last instruction did not start, or did not end well."""
        return self._loop.error

    @property
    def warnings(self) -> tuple[str, ...]:
        """Of the last preflight."""
        return self._loop.warnings

    def instruct(self, text: str) -> None:
        """Takes a new instruction, which ends any episode that is running."""
        if "run" not in self._actions():
            raise InstructMoveError(self._refusal("run"))
        self._loop.end("kept")
        self._loop.request, self._loop.error, self._loop.warnings = text, "", ()

    def act(self, action: str) -> str:
        """Answers one of the `deployment/` services."""
        if action not in self._actions():
            raise InstructMoveError(self._refusal(action))
        if action == "finish":
            self._loop.end("kept")
        elif action == "take_over" and self._leader:
            self._take_over(self._leader)
        elif action == "open_grippers":
            self._open_grippers()
        elif action == "hand_back":
            self._loop.commands.release()
            self._loop.request = (
                self._loop.log.running.instruction if self._loop.log.running else ""
            )
        elif self._loop.scene:
            self._request_scene(self._loop.scene.seed + (1 if action == "next_scene" else 0))
        return self.status().hint

    def _refusal(self, action: str) -> str:
        self.closing.refuse_if_over()
        if action not in ("run", *self._offered()):
            return _NOT_OFFERED[action]
        if action == "finish":
            return "there is no run to finish"
        why = as_hint(self._loop.blocker() or self.status().hint)
        return f"{_REFUSALS[action]} {self._obstacle(action) or f'now; {why}'}"

    def _obstacle(self, action: str) -> str:
        """When an action can be taken, if the session itself is in its way, and not the rig."""
        loop = self._loop
        has_control = loop.commands.control == "operator"
        if action == "hand_back" and not has_control:
            return "before you have taken over"
        if action == "hand_back":
            return "" if loop.hazard else "within a second of taking over"
        if has_control:
            return "while you are in control"
        if action == "run":
            return "after the launch's last run" if self._is_last else ""
        return (
            "during a run" if action != "take_over" and (loop.request or loop.log.running) else ""
        )

    def _take_over(self, leader: Leader) -> None:
        self._loop.give_arms_to(leader)
        self._taken_over = self._monitor.now

    def _open_grippers(self) -> None:
        """It takes a second press if something could drop on a rig."""
        monitor, opener = self._monitor, GripperOpener(self._monitor.robot)
        if monitor.backend.has_drivers and (precaution := opener.precaution(monitor.state)):
            self._opening.require(monitor.now, f"{precaution}, then press Open grippers")
        self._take_over(opener)

    def _request_scene(self, seed: int) -> None:
        monitor = self._monitor
        if monitor.backend.has_drivers and low_arms(monitor.robot, monitor.state):
            raise InstructMoveError(
                "objects could appear inside a gripper; send the robot home first"
            )
        self._loop.scene, self._loop.setting_scene = self._config.scene(seed), True

    def status(self) -> PageStatus:
        log, control, dry_run = self._loop.log, self._loop.commands.control, self._config.dry_run
        state, hint = self._state()
        fields = {
            "state": state,
            "hint": as_hint(hint),
            "instruction": log.running.instruction if log.running else self._loop.request,
            "objects": self._loop.scene
            and [f"{o.color} {o.category}" for o in self._loop.scene.objects],
            "seconds": round(log.seconds, 1),
            "kept": log.count,
            "wanted": self._config.episodes,
            "outcome": log.outcome,
            "error": as_cause(self._loop.error),
            "last": log.last,
            "problems": log.problems,
            "actions": self._actions(),
            "notice": self._leader_notice(),
            "gamepad": self._config.leader == "gamepad",
            "keys_help": self._loop.leading.keys_help if control == "operator" else "",
            "deployed": DeploymentStatus(
                policy=self._config.label,
                control=control,
                offered=self._offered(),
                warnings=self._loop.warnings,
                dry_run=dry_run,
                commands=self._loop.commands.describe() if dry_run else (),
            ),
        }
        return self.closing.shown_over(PageStatus.model_validate(fields))

    def _leader_notice(self) -> str:
        """So that the operator knows of it before they need to take over."""
        problem = self._leader and self._leader.problem(self._monitor.now)
        is_in_hint = self._loop.commands.control == "operator"
        return f"not ready for a takeover: {problem}" if problem and not is_in_hint else ""

    def _offered(self) -> tuple[str, ...]:
        """The actions that this launch has at all."""
        takeover = ("take_over", "hand_back") if self._leader else ()
        opening = () if self._config.dry_run else ("open_grippers",)
        scenes = ("reset_scene", "next_scene") if self._loop.scene else ()
        return ("finish", *takeover, *opening, *scenes)

    def _actions(self) -> tuple[str, ...]:
        """The actions that can be taken now."""
        monitor, log, control = self._monitor, self._loop.log, self._loop.commands.control
        if self.closing.is_over:
            return ()
        busy = bool(self._loop.request or log.running)
        free = not (monitor.status.holding or self._loop.setting_scene)
        # On real arms, an instruction that was waiting in some terminal must not start them.
        may_wait = not (self._loop.rig_was_ready or monitor.backend.moves_real_arms)
        ready = (
            self._loop.rig_was_ready and free and not (monitor.status.fault or self._loop.hazard)
        )
        idle = free and not (busy or log.unsaved) and control == "none"
        possible = {
            "run": (ready or may_wait) and control != "operator" and not self._is_last,
            "finish": busy,
            "take_over": free and control != "operator",
            "hand_back": control == "operator"
            and not self._loop.hazard
            and monitor.now > self._taken_over + _SHORTEST_TAKEOVER,
            "open_grippers": idle,
            "reset_scene": idle and not self._is_last,
            "next_scene": idle and not self._is_last,
        }
        return tuple(action for action in ("run", *self._offered()) if possible[action])

    @property
    def _is_last(self) -> bool:
        """Whether the launch's last run has begun."""
        log = self._loop.log
        return log.count + bool(log.running or log.unsaved) == self._config.episodes

    def _state(self) -> tuple[str, str]:
        """The page's state and hint."""
        log, name, blocker = self._loop.log, self._config.label, self._loop.blocker()
        connecting = self._loader.busy and self._loader.policy is None
        preparing = blocker or f"{'connecting to' if connecting else 'checking'} {name}"
        if self._loop.commands.control == "operator":
            hint = (
                self._loop.leading.hint or "drive the robot, and press Hand back when you are done"
            )
            return "running" if log.running else "waiting", hint
        if log.running:
            return "running", preparing if self._loop.request else self._progress()
        if log.unsaved:
            return "saving", "saving the run"
        if self._loop.request:
            return "checking", preparing
        if blocker or connecting or self._loop.setting_scene:
            return "waiting", "setting the scene" if self._loop.setting_scene else preparing
        return "ready", f"{self._first_step()}give {name} an instruction"

    def _first_step(self) -> str:
        """A policy expects to start as its data did, and arms are switched on folded and shut."""
        monitor, arms = self._monitor, self._monitor.robot.arms.values()
        if not monitor.backend.has_drivers:
            return ""
        if any(is_folded(arm, monitor.state[arm.span]) for arm in arms):
            return "press Home, and then "
        is_shut = not all(is_open(arm, monitor.state[arm.span]) for arm in arms)
        is_first = not (self._loop.log.count or self._config.dry_run)
        return "press Open grippers, and then " if is_shut and is_first else ""

    def _progress(self) -> str:
        policy, name = self._loader.policy, self._config.label
        if policy and policy.silence:
            return f"{name} has not answered for {policy.silence} s; Finish ends the run"
        return f"press Finish when {name} has done what it was told"
