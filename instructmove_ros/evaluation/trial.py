"""Plays and judges one trial, in the same way in a batch and on a live graph."""

from instructmove_ros.backends import Backend
from instructmove_ros.data.result import CUT_SHORT, Result, StopReason
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.policy import BadActionError
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, Robot
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot
from instructmove_ros.tasks.judge.score import make_judge
from instructmove_ros.tasks.judge.verdict import CONFIRM_TIME, Verdict
from instructmove_ros.tasks.judge.world_state import world_states_of
from instructmove_ros.tasks.spec import Spec

_HOLD_NS = CONFIRM_TIME * NANOSECONDS
"""How long a clear verdict must stand, so that the recording also shows it to a slower tracker."""
_REFRESH_NS = 0.2 * NANOSECONDS


class TrialJudge:
    """Judges an episode as it goes. Show it every snapshot until `stop_reason` is set."""

    def __init__(
        self, spec: Spec, start: int, *, demonstration: bool = False, robot: Robot | None = None
    ) -> None:
        """`start` is in nanoseconds. A demonstration goes on until the agent has finished."""
        if spec.goal is None:
            raise InstructMoveError(f"{spec.name} has no goal to judge")
        self.spec = spec
        self._start, self._demonstration = start, demonstration
        self.robot = robot or load_robot(spec.robot)
        self._judge = make_judge(spec, spec.goal, whole=demonstration)
        self._elapsed = self._undecided_until = 0
        self._unjudged: list[Snapshot] = []
        self._shown: tuple[int, Verdict] | None = None
        self.stop_reason: StopReason | None = None

    def observe(self, snapshot: Snapshot) -> None:
        if self.stop_reason or snapshot.stamp < self._start:
            return
        self._elapsed = snapshot.stamp - self._start
        self._unjudged.append(snapshot)
        # Judging many snapshots at once is far quicker, so they wait until the trial could end.
        if self._elapsed - self._undecided_until > _HOLD_NS:
            self._catch_up()
        if self._elapsed - self._undecided_until > _HOLD_NS:
            self.stop_reason = "decided"
        elif self._elapsed + CONTROL_PERIOD_NS > self.spec.time_limit * NANOSECONDS:
            self.stop_reason = "time_limit"

    def _catch_up(self) -> None:
        snapshots, self._unjudged = self._unjudged, []
        worlds = world_states_of(self.robot, snapshots, self._start) if snapshots else []
        for snapshot, world in zip(snapshots, worlds, strict=True):
            self._judge.update(world)
            if self._demonstration or not self._judge.decided:
                self._undecided_until = snapshot.stamp - self._start

    @property
    def verdict_so_far(self) -> Verdict:
        """The verdict for display, cached briefly since RoboFollow's judge rereads the trial."""
        if self._shown is None or self._elapsed - self._shown[0] >= _REFRESH_NS:
            self._catch_up()
            self._shown = self._elapsed, self._judge.verdict
        return self._shown[1]

    @property
    def verdict(self) -> Verdict:
        """The final verdict. If the trial was cut short, the undecided stages are unknown."""
        self._catch_up()
        if self.stop_reason in (None, *CUT_SHORT):
            self._judge.mark_tracking_lost()
        return self._judge.verdict

    def result(self, policy: str, backend: Backend) -> Result:
        return Result.of(
            self.spec,
            self.verdict,
            policy=policy,
            backend=backend,
            duration_ns=self._elapsed,
            stop_reason=self.stop_reason or "fault",
        )


class Trial(TrialJudge):
    """A judged episode, with the agent that plays it."""

    def __init__(
        self,
        spec: Spec,
        agent: Agent,
        start: int,
        *,
        demonstration: bool = False,
        robot: Robot | None = None,
    ) -> None:
        super().__init__(spec, start, demonstration=demonstration, robot=robot)
        self.agent = agent
        self._bad_action = ""
        agent.begin(spec)

    def act(self, snapshot: Snapshot) -> Array | None:
        """The agent's joint targets for the latest snapshot, or None outside the trial."""
        if self.stop_reason or snapshot.stamp < self._start:
            return None
        try:
            action = self.agent.act(snapshot)
        except BadActionError as error:
            self.stop_reason, self._bad_action = "bad_action", error.cause
            return None
        if action is None:
            self.stop_reason = "policy_finished"
        return action

    def result(self, policy: str, backend: Backend) -> Result:
        notes = {"timing": self.agent.report(), "fingerprint": self.agent.fingerprint}
        result = super().result(policy, backend).model_copy(update=notes)
        if not self._bad_action:
            return result
        problems = (f"was cut short: the policy {self._bad_action}",)
        # After a final success, the trial went on for the paper's rule alone.
        result = result if self._judge.success_is_final else result.after_bad_action()
        return result.model_copy(update={"problems": problems})
