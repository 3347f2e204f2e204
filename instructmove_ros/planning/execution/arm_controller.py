"""Decides what moves one arm, on every backend: commands, a trajectory, homing, or nothing."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import has_arrived
from instructmove_ros.planning.execution.homing import Homing
from instructmove_ros.planning.execution.trajectory_follower import TrajectoryFollower
from instructmove_ros.planning.execution.trajectory_goal import (
    ErrorCode,
    TrajectoryError,
    TrajectoryGoal,
    TrajectoryResult,
)
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.planners import Planner
from instructmove_ros.robot.arm_state import ArmState
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import ArmLimiter


class ArmController:
    """One arm's motion source. Before each limiter step, call `advance`, `idle` or `pause`."""

    def __init__(self, robot: Robot, planner: Planner, limiter: ArmLimiter) -> None:
        self._robot, self._arm, self._planner = robot, limiter.arm, planner
        self._homing: Homing | None = None
        self._follower: TrajectoryFollower | None = None
        self.limiter, self._last_position = limiter, limiter.position.copy()
        self.stopped = False
        self._has_parked = False
        self.failure = ""  # Why the last move home failed, if it did.

    @property
    def homing(self) -> bool:
        return self._homing is not None

    @property
    def parking(self) -> bool:
        return self._homing is not None and self._homing.then_stop

    @property
    def busy(self) -> bool:
        return bool(self._homing or self._follower)

    def state(self, now: float) -> ArmState:
        """What the arm is doing. One that is still braking counts as following."""
        if self._homing:
            return ArmState.PARKING if self._homing.then_stop else ArmState.HOMING
        if self._follower or not self.limiter.still or self.limiter.has_targets(now):
            return ArmState.FOLLOWING
        if not self.stopped:
            return ArmState.HOLDING
        parked = self._has_parked and has_arrived(self.limiter.position, self._arm.parked)
        return ArmState.PARKED if parked else ArmState.STOPPED

    def stop(self) -> None:
        """Brake, and set `stopped` until the next `go_to`."""
        self.stopped = True
        self.hold("stop was called")

    def hold(self, reason: str) -> None:
        """Abandon any homing or trajectory, and brake."""
        self._abandon(reason)
        self._homing = None
        self.limiter.hold()

    def halt(self) -> None:
        """Continue any homing or trajectory, but from rest."""
        if self._follower and not self.limiter.still:
            self._follower.halt()
        self.limiter.halt()

    def yield_to_command(self) -> None:
        """Abandon a trajectory for a joint command, so that an operator can always take the arm."""
        self._abandon("a joint_command has taken over")
        self.failure = ""

    def go_to(self, joints: Array, boxes: Sequence[Box], *, then_stop: bool) -> None:
        """Start homing to these joint angles, around the boxes. `then_stop` makes it a park."""
        self.hold(f"{'park' if then_stop else 'home'} was called")
        self.stopped, self._has_parked, self.failure = False, False, ""
        arm, limits, planner = self._arm, self.limiter.limits, self._planner
        self._homing = Homing(self._robot, arm, joints, boxes, limits, planner, then_stop=then_stop)

    def follow(
        self, goal: TrajectoryGoal, now: float, wait: float, measured: Array, refusal: str | None
    ) -> None:
        """Start a trajectory after `wait` seconds, unless the backend has a `refusal`.

        A refused trajectory changes nothing. An empty one stops the last, and is always taken.
        """
        if not goal.times.size:
            self._abandon("an empty trajectory has stopped it")
            goal.outcome = TrajectoryResult(ErrorCode.SUCCESSFUL, "stopped")
            return
        if refusal:
            raise TrajectoryError(refusal)
        limiter = self.limiter
        velocity = (limiter.position - self._last_position) / limiter.period
        follower = TrajectoryFollower(goal, limiter)
        follower.begin(now, wait, np.zeros_like(velocity) if limiter.still else velocity, measured)
        self.hold("another trajectory has replaced it")
        self._follower, self.failure = follower, ""

    def advance(self, now: float, state: Array, velocity: Array) -> None:
        """Aim the limiter while `busy`, given the robot's measured state and the arm's velocity."""
        self.idle()
        if self._homing and not self._homing.advance(now, self.limiter, state):
            self.failure, self.stopped = self._homing.failure, self._homing.then_stop
            self._has_parked = self.stopped and not self.failure
            self.hold("it has ended")
        elif self._follower and self._follower.goal.cancelled:
            self._finish(TrajectoryResult(ErrorCode.SUCCESSFUL, "cancelled"))
        elif self._follower:
            try:
                if not self._follower.advance(now, state[self._arm.span], velocity):
                    self._finish(TrajectoryResult(ErrorCode.SUCCESSFUL, "arrived"))
            except TrajectoryError as error:
                self._abandon(str(error), error.code)

    def idle(self) -> None:
        """Leave the limiter to commands."""
        self._last_position = self.limiter.position.copy()

    def pause(self, reason: str) -> None:
        """Brake for now. Homing outlasts a short pause, but a trajectory has lost its timing."""
        self.idle()
        self._abandon(reason, ErrorCode.PATH_TOLERANCE_VIOLATED)
        self.limiter.hold()

    def _abandon(self, reason: str, code: ErrorCode = ErrorCode.INVALID_GOAL) -> None:
        self._finish(TrajectoryResult(code, f"abandoned: {reason}"))

    def _finish(self, outcome: TrajectoryResult) -> None:
        if self._follower:
            self._follower.goal.outcome, self._follower = outcome, None
            self.limiter.hold()
