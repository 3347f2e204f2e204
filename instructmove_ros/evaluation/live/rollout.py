"""Plays one trial on a live graph, from its start to its verdict."""

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.result import Override, Result, StopReason
from instructmove_ros.data.streams import command_messages
from instructmove_ros.errors import PolicyError
from instructmove_ros.evaluation.live.prompts import Desk
from instructmove_ros.evaluation.live.rig_client import TIMEOUT, Watch
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.geometry import Array
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.console.status import Control
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.spec import Spec

_RECORDER_LAG = 3 * CONTROL_PERIOD_NS  # In lockstep; well inside the image queues' depth.
_JUDGE_TIMEOUT = 5.0  # Seconds for the tracker to reach the trial's end.
_NO_SCORE = Override(outcome="void", reason="The policy gave an error in this trial.")


class Play:
    def __init__(self, watch: Watch, desk: Desk, spec: Spec, agent: Agent, start: int) -> None:
        self._watch, self._desk, self._start = watch, desk, start
        self._trial = Trial(spec, agent, start, robot=watch.robot)
        self._helm = CommandMux(watch.robot, self, dry_run=False)
        self._commanded = 0
        self._reason: StopReason | None = None
        self._cause = ""
        self.error: PolicyError | None = None

    def run(self, policy: str) -> Result:
        """A policy's error makes the result void, and is left in `error`."""
        watch, trial = self._watch, self._trial
        watch.graph.send(interface.START, messages.header(self._start, trial.spec.name))
        self._helm.give("policy", self._start)
        try:
            self._drive()
        except PolicyError as error:
            self._reason, self.error = "fault", error
        self._desk.show("saving", "judging", seconds=self._seconds)
        if not watch.lockstep:
            self._hold_and_catch_up()
        trial.stop_reason = trial.stop_reason or self._reason
        if isinstance(trial.agent, Executor) and trial.stop_reason == "time_limit":
            try:
                trial.agent.settle()
            except PolicyError as error:
                self.error = error
        return self._result(policy)

    def command(self, stamp: int, action: Array) -> None:
        self._commanded = stamp
        for topic, data in command_messages(self._watch.robot, stamp, action):
            self._watch.graph.send(topic, data)

    def hand_over(self, stamp: int, control: Control) -> None:
        """A trial is the policy's throughout."""

    @property
    def _seconds(self) -> float:
        return (self._watch.rig.stamp - self._start) / NANOSECONDS

    def _drive(self) -> None:
        while not (self._reason or self._trial.stop_reason):
            self._watch.until(self._step, TIMEOUT, self._watch.silence)

    def _step(self) -> bool:
        """Returns whether the trial has moved on."""
        watch, trial = self._watch, self._trial
        self._judge()
        if watch.trouble and watch.rig.halted and not watch.rig.fault:
            self._reason, self._cause = "stopped", "the operator stopped the arms"
        elif watch.trouble:
            self._reason, self._cause = "fault", watch.trouble
        elif self._desk.take():
            self._reason, self._cause = "stopped", "the operator ended it"
        elif not watch.lockstep and self._seconds >= trial.spec.time_limit:
            self._reason = "time_limit"
        if self._reason or trial.stop_reason:
            return True
        view = watch.view()
        stamp = view.stamp if view and watch.lockstep else watch.rig.stamp
        if view is None or view.stamp < self._start or stamp == self._commanded:
            return False
        if (action := trial.act(view)) is None:
            # The judge may be behind, and would look at nothing more.
            self._reason, trial.stop_reason = trial.stop_reason, None
            return True
        if watch.lockstep and watch.run.record:
            self._await_recorder(stamp - _RECORDER_LAG)
        self._helm.send("policy", stamp, action)
        return True

    def _await_recorder(self, stamp: int) -> None:
        """A slow disk slows the simulation instead of losing frames."""

        def reached() -> bool:
            return self._watch.stamp_on(interface.RECORDED) >= stamp

        if not reached():
            self._watch.until(reached, TIMEOUT, lambda: "the recorder is stuck")

    def _judge(self) -> None:
        snapshots = self._watch.snapshots()
        for snapshot in snapshots:
            self._trial.observe(snapshot)
        if self._desk.guided and snapshots and snapshots[-1].stamp >= self._start:
            stages = self._trial.verdict_so_far.strict
            self._desk.note(stages=stages, warnings=snapshots[-1].warnings)
        hint = "keep clear: the policy is in control"
        self._desk.show("running", hint, "end_trial", seconds=round(self._seconds, 1))

    def _hold_and_catch_up(self) -> None:
        """The arms stop at once. The judge then sees what the tracker has yet to say of the end."""
        watch, trial, end = self._watch, self._trial, self._watch.rig.stamp
        pose = self._helm.pose(watch.rig.snapshot.state) if watch.rig.snapshot else None
        deadline = watch.now + _JUDGE_TIMEOUT
        while True:
            pose = None if watch.rig.holding else pose
            # Again at each step, which a paced simulation waits for.
            if pose is not None and watch.rig.stamp != self._commanded:
                self.command(watch.rig.stamp, pose)
            if trial.stop_reason or self._judged(end):
                return
            if watch.now > deadline:
                self._reason, self._cause = "fault", self._cause or watch.silence()
                return
            watch.tick()

    def _judged(self, end: int) -> bool:
        for snapshot in self._watch.snapshots():
            self._trial.observe(snapshot)
            if snapshot.stamp >= end:
                return True
        return False

    def _result(self, policy: str) -> Result:
        if self.error:
            self._trial.stop_reason = "fault"
        result = self._trial.result(policy, self._watch.run.backend)
        cause = str(self.error or "") or self._cause
        notes: dict[str, object] = {"problems": (f"was cut short: {cause}",)} if cause else {}
        notes |= {"stop_reason": "error", "override": _NO_SCORE} if self.error else {}
        return result.model_copy(update=notes)
