"""One trial on a live graph, in order: arms home, scene set, policy played, verdict saved."""

from dataclasses import replace

from instructmove_ros.data.result import Override, Result, StopReason
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation.live.countdown import count_down
from instructmove_ros.evaluation.live.trial_homing import TrialHoming
from instructmove_ros.evaluation.pending_review import note_review
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.evaluation.void_trials import note_void
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.rig.episode_client import EpisodeClient
from instructmove_ros.rig.monitor import TIMEOUT, TRACKER_TIMEOUT, RigMonitor
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.rig.steps import Steps, unless
from instructmove_ros.rig.tracking.scene_monitor import HAND_WARNING
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.verdict import Verdict

_RECORDER_LAG = 3 * CONTROL_PERIOD_NS  # In lockstep; well inside the image queues' depth.
_VOID_FOR_A_HAND = "A hand came into view, which stopped the robot."
_NO_SCORE = Override(outcome="void", reason="The policy gave an error in this trial.")
_HAND = "a hand came into view"


def policy_view(monitor: RigMonitor, run: Run) -> Snapshot | None:
    """What a policy is given. In real time that is the latest readings, so that it never waits
    for the tracker. The judge gets every tracked snapshot instead, however late."""
    latest, tracked = monitor.status.snapshot, monitor.tracked
    if run.mode == "lockstep":
        return tracked
    if latest is None or not monitor.shows_scene:
        return None
    if tracked and run.tracking != "truth":
        return replace(latest, tracked=tracked)
    return replace(latest, objects=tracked.objects if tracked else {})


class LiveTrial:
    """One trial; start at `run`. A policy's error voids the result, and is left in `error`."""

    def __init__(
        self,
        assignment: Assignment,
        agent: Agent,
        folder: RunFolder,
        homing: TrialHoming,
        episodes: EpisodeClient,
    ) -> None:
        self._assignment, self._agent, self._folder = assignment, agent, folder
        self._homing, self._episodes = homing, episodes
        self._monitor, self._commands = homing.monitor, homing.commands
        self._prompts = homing.prompts
        self._run, self._spec = assignment.run, assignment.spec
        self._lockstep = self._run.mode == "lockstep"
        self._start = 0
        self._reason: StopReason | None = None
        self._cause = ""
        self.error: PolicyError | None = None

    def run(self, baseline: Verdict | None) -> Steps[Result]:
        """Plays and saves the trial. `baseline` is the blind policy's verdict on its spec."""
        while True:  # Again, if the arms are stopped while the scene is being set.
            yield from self._homing.run()
            if (warnings := (yield from self._set_scene())) is not None:
                break
        if self._prompts.guided:
            note_review(self._folder.path, self._spec.name)
        self._folder.begin(self._assignment, self._agent.fingerprint)
        self._prompts.note(notice="")
        trial = Trial(self._spec, self._agent, self._start, robot=self._monitor.robot)
        self._episodes.begin(self._spec, self._start)
        yield from self._play(trial)
        self._prompts.show("saving", "judging the trial", seconds=self._seconds)
        if not self._lockstep:
            yield from self._hold_until_judged(trial)
        self._commands.give("none")
        result = self._assignment.labelled(self._result(trial), baseline)
        if self.error and self._lockstep:
            note_void(self._folder.path, self._spec, self._agent.fingerprint)
            raise self.error  # As in a batch, the very same trial is played on resuming.
        result = result.model_copy(update={"warnings": (*warnings, *result.warnings)})
        self._folder.save_verdict(result)
        self._prompts.show("saving", "saving the trial", seconds=result.duration)
        result = yield from self._episodes.end(result)
        if self._run.record and result.episode is None:
            raise InstructMoveError(f"{result.name} {result.problems[0]}")
        return result

    def _set_scene(self) -> Steps[tuple[str, ...] | None]:
        """Returns what is wrong with the scene, or None if the arms were stopped meanwhile."""
        monitor, setup = self._monitor, SceneSetup(self._spec, self._monitor.robot)
        self._prompts.show("waiting", "setting the scene")
        self._episodes.send_instruction(self._spec.instruction)
        yield from self._episodes.set_scene(self._spec)
        if self._lockstep:
            self._start = monitor.scene_stamp
            return ()
        if self._prompts.guided:
            steps = count_down(monitor, self._prompts, setup, self._blocker)
        else:
            steps = setup.await_objects(
                monitor, lambda: not monitor.status.hazard and policy_view(monitor, self._run)
            )
        yield from unless(self._trouble, steps)
        if self._trouble():
            return None
        self._start = monitor.status.stamp
        return setup.accepted_warnings

    def _play(self, trial: Trial) -> Steps[None]:
        monitor = self._monitor
        self._commands.forget()
        self._commands.give("policy")
        try:
            while not (self._reason or trial.stop_reason):
                yield from monitor.until(lambda: self._step(trial), TIMEOUT, self._why_stuck)
        except PolicyError as error:
            self._reason, self.error = "fault", error

    def _why_stuck(self) -> str:
        if self._awaits_recorder(self._monitor.status.stamp):
            return "the recorder is stuck"
        return self._monitor.silence()

    def _awaits_recorder(self, stamp: int) -> bool:
        """In lockstep, a slow disk slows the simulation instead of losing frames."""
        is_behind = self._monitor.recorded < stamp - _RECORDER_LAG
        return self._lockstep and self._run.record and is_behind

    def _step(self, trial: Trial) -> bool:
        """One control period. Returns whether the trial has moved on."""
        monitor = self._monitor
        self._judge(trial)
        self._look_for_an_end()
        if self._reason or trial.stop_reason:
            return True
        view = policy_view(monitor, self._run)
        stamp = view.stamp if view and self._lockstep else monitor.status.stamp
        if view is None or view.stamp < self._start or stamp == self._commands.stamp:
            return False
        if self._awaits_recorder(stamp):
            return False
        if (action := trial.act(view)) is None:
            # A trial with a stop reason ignores snapshots, and some are still on their way.
            self._reason, trial.stop_reason = trial.stop_reason, None
        else:
            self._commands.send("policy", action, stamp)
        return True

    def _judge(self, trial: Trial) -> None:
        snapshots = self._monitor.take_tracked()
        for snapshot in snapshots:
            trial.observe(snapshot)
        if self._prompts.guided and snapshots and snapshots[-1].stamp >= self._start:
            self._prompts.note(stages=trial.verdict_so_far.strict, warnings=snapshots[-1].warnings)
        silence = self._agent.silence if isinstance(self._agent, Executor) else 0
        hint = (
            f"the policy has not answered for {silence} s" if silence else "watch, and keep clear"
        )
        self._prompts.show("running", hint, "end_trial", seconds=round(self._seconds, 1))

    def _look_for_an_end(self) -> None:
        rig, trouble = self._monitor.status, self._trouble()
        seen = self._monitor.tracked
        if rig.sees_hand or (seen and seen.stamp >= self._start and HAND_WARNING in seen.warnings):
            self._reason, self._cause = "stopped", _HAND
        elif trouble and rig.halted and not rig.fault:
            self._reason, self._cause = "stopped", "the operator stopped the robot"
        elif trouble:
            self._reason, self._cause = "fault", trouble
        elif self._prompts.take():
            self._reason, self._cause = "stopped", "the operator ended it"
        elif not self._lockstep and self._seconds >= self._spec.time_limit:
            self._reason = "time_limit"

    def _hold_until_judged(self, trial: Trial) -> Steps[None]:
        """Stops the arms at once. The judge then sees what the tracker has yet to say."""
        monitor, commands, end = self._monitor, self._commands, self._monitor.status.stamp
        pose, deadline = commands.hold_pose(), monitor.now + TRACKER_TIMEOUT
        while True:
            if monitor.status.holding:
                commands.interrupt()
            if commands.is_due:  # At every step, since a simulation waits for each command.
                commands.send("policy", pose)
            if trial.stop_reason:
                return
            for snapshot in monitor.take_tracked():
                trial.observe(snapshot)
                if snapshot.stamp >= end:
                    return
            if monitor.now > deadline:
                self._reason, self._cause = "fault", self._cause or monitor.silence()
                return
            yield

    def _result(self, trial: Trial) -> Result:
        trial.stop_reason = trial.stop_reason or self._reason
        if isinstance(self._agent, Executor) and trial.stop_reason == "time_limit":
            try:
                self._agent.check_answered()
            except PolicyError as error:
                self.error = error
        if self.error:
            trial.stop_reason = "fault"
        result = trial.result(self._assignment.policy, self._run.backend)
        cause = str(self.error or "") or self._cause
        notes: dict[str, object] = {"problems": (f"was cut short: {cause}",)} if cause else {}
        if self.error:
            notes |= {"stop_reason": "error", "override": _NO_SCORE}
        elif cause == _HAND and trial.stop_reason != "decided":
            void = Override(outcome="void", reason=_VOID_FOR_A_HAND, by_watcher=True)
            notes["override"] = void.timestamped(blind=self._assignment.number is not None)
        return result.model_copy(update=notes)

    @property
    def _seconds(self) -> float:
        return (self._monitor.status.stamp - self._start) / NANOSECONDS

    def _blocker(self) -> str | None:
        """What keeps the trial from starting."""
        has_view = policy_view(self._monitor, self._run)
        blocker = self._homing.blocker() or self._monitor.status.hazard
        return blocker or (None if has_view else "waiting for the cameras")

    def _trouble(self) -> str | None:
        """What ends the trial."""
        monitor, rig = self._monitor, self._monitor.status
        if monitor.backend.has_drivers:
            return rig.holding or rig.stale
        return (monitor.board.holding() or "the robot stopped") if rig.halted else None
