"""Moves one arm along one trajectory, through its limiter."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.spline import MovedJoints, TrajectorySpline
from instructmove_ros.planning.execution.trajectory_goal import (
    ErrorCode,
    TrajectoryError,
    TrajectoryFeedback,
    TrajectoryGoal,
)
from instructmove_ros.robot.limiter import ArmLimiter, Limits

REST_SPEED = 0.05  # A joint that is slower than this, in rad/s, is at rest.

_GRIPPER_REST_SPEED = 0.005  # m/s
FAULT_LAG = 0.35  # Radians behind its command, at which a joint counts as not following.
_STUCK_LAG = 0.15  # The same for a joint at rest.
_MAX_WAIT = 60.0  # Seconds. A stamp further ahead is taken to be from another clock.
_SAME_OPENING = 0.001
_RESUME_TIME = 0.5  # Seconds from a halt back to the trajectory's speed; at most 6 rad/s^2.


def lagging_joint(commanded: Array, position: Array, velocity: Array) -> int | None:
    """The index of the joint that is furthest behind its command, if any is too far behind."""
    lag = np.abs(position - commanded)[:-1]
    stuck = (lag > _STUCK_LAG) & (np.abs(velocity[:-1]) < REST_SPEED)
    return None if lag.max() < FAULT_LAG and not stuck.any() else int(lag.argmax())


class TrajectoryFollower:
    """Follows one goal. It counts time in periods, so a delayed loop never makes the arm hurry."""

    def __init__(self, goal: TrajectoryGoal, limiter: ArmLimiter) -> None:
        self.goal, self._limiter = goal, limiter
        self._arm, self._period = limiter.arm, limiter.period
        self._still = np.append([REST_SPEED] * len(self._arm.chain.speeds), _GRIPPER_REST_SPEED)
        self._moved = goal.joints
        self._start = self._seconds = 0.0
        self._pace, self._widest = 1.0, np.inf

    def begin(self, now: float, wait: float, velocity: Array, measured: Array) -> None:
        """Prepare to start after `wait` seconds, or raise. `velocity` is the commanded one."""
        _check_wait(wait, self._limiter.limits)
        times, points, position = self.goal.times, self.goal.points, self._limiter.position
        if wait > (np.abs(velocity) / self._limiter.accelerations).max():
            self._start = now + wait
            braked = np.sign(velocity) * np.maximum(abs(velocity) - self._limiter.speed_step, 0)
            position, velocity = position + self._stop_offset(braked), np.zeros_like(velocity)
        elif wait > 0:  # Too soon to stop in between.
            times = times + wait
        if not velocity[-1] and self._keeps_grip(measured):
            self._moved, points = self._moved[:-1], points.copy()
            points[0, :, -1], points[1:, :, -1] = position[-1], points[1:, :, -1] * 0  # Keeps NaNs.
        elif not velocity[-1] and self._closes_from(measured):
            self._widest = position[-1]
        self._spline = TrajectorySpline(times, points, self._joints(position, velocity, measured))

    def advance(self, now: float, position: Array, velocity: Array) -> bool:
        """Aim the limiter for one period, given the arm's measurements. False once it has arrived.

        Raises if the arm cannot keep to the trajectory.
        """
        if now < self._start:
            return True
        limiter, moved = self._limiter, self._moved
        if self._seconds and limiter.blocked_by:
            reason = f"the arm is held back by {limiter.blocked_by}"
            raise TrajectoryError(reason, ErrorCode.PATH_TOLERANCE_VIOLATED)
        self._pace = min(self._pace + self._period / _RESUME_TIME, 1)
        step = self._pace * self._period
        here, there = self._at(self._seconds), self._at(self._seconds + step)
        speed = (there - here) / self._period
        if (joint := lagging_joint(here, position, velocity)) is not None:
            reason = f"{self._arm.joint_names[joint]} is not following"
            raise TrajectoryError(reason, ErrorCode.PATH_TOLERANCE_VIOLATED)
        desired, actual = np.array([here, speed]), np.array([position, velocity])
        self.goal.progress = feedback = TrajectoryFeedback(self._seconds, desired, actual)
        if self._has_arrived(feedback):
            return False
        # The limiter is always ready to stop at its target, so a target on the spline would leave
        # fast joints further behind than slow ones. This one gives each the spline's own speed.
        target = np.full(len(here), np.nan)
        target[moved] = (here + self._stop_offset(speed))[moved]
        limiter.set_target(target, now)
        self._seconds += step
        return True

    def halt(self) -> None:
        """Speed up again from rest along the spline, so that the arm keeps to its path."""
        self._pace = 0.0

    def _stop_offset(self, velocity: Array) -> Array:
        """How far the limiter goes in one period at this velocity, and then in braking."""
        speed, change = np.abs(velocity), self._limiter.speed_step
        periods = np.floor(speed / change)
        mean_speed = speed - change * periods / 2
        return np.sign(velocity) * mean_speed * (periods + 1) * self._period

    def _at(self, seconds: float) -> Array:
        pose = self._limiter.position.copy()
        pose[self.goal.joints] = self._spline.at(seconds)
        pose[-1] = min(pose[-1], self._widest)
        return pose

    def _keeps_grip(self, measured: Array) -> bool:
        """Whether the gripper is only told to stay where it is, which would let go of a load."""
        named = self.goal.joints[-1] == len(measured) - 1
        return named and np.abs(self.goal.points[0, :, -1] - measured[-1]).max() < _SAME_OPENING

    def _closes_from(self, measured: Array) -> bool:
        """Whether it only closes, but from the measured opening, which would let go too."""
        goal = self.goal
        beyond = goal.points[0, :, -1] - measured[-1]
        named = goal.joints[-1] == len(measured) - 1
        return named and not goal.times[0] and max(-beyond[0], beyond.max()) < _SAME_OPENING

    def _joints(self, position: Array, velocity: Array, measured: Array) -> MovedJoints:
        arm, limiter, named = self._arm, self._limiter, self.goal.joints
        # The limiter's ranges may be narrower than the model's.
        lower, upper = (limiter.checked(arm.joint_names, [*x]) for x in (arm.lower, arm.upper))
        return MovedJoints(
            names=[arm.joint_names[index] for index in named],
            is_gripper=named == len(position) - 1,
            lower=lower[named],
            upper=upper[named],
            top_speed=limiter.limits.speeds(arm)[named],
            top_acceleration=limiter.accelerations[named],
            position=position[named],
            velocity=velocity[named],
            measured=measured[named],
        )

    def _has_arrived(self, feedback: TrajectoryFeedback) -> bool:
        tolerances, overtime = self.goal.tolerances, feedback.seconds - self._spline.duration
        if overtime < 0:
            if excess := self._violation(feedback, tolerances.path):
                raise TrajectoryError(f"on the way, {excess}", ErrorCode.PATH_TOLERANCE_VIOLATED)
            return False
        excess = self._violation(feedback, tolerances.goal)
        if overtime < tolerances.goal_time:
            at_rest = (np.abs(feedback.actual[1]) < self._still)[self._moved].all()
            return not excess and at_rest and self._limiter.still
        if excess:
            raise TrajectoryError(f"at the end, {excess}", ErrorCode.GOAL_TOLERANCE_VIOLATED)
        return True

    def _violation(self, feedback: TrajectoryFeedback, bounds: Array) -> str | None:
        errors, moved = np.abs(feedback.desired - feedback.actual), self._moved
        for kind, column in np.argwhere((errors > bounds)[:, moved]):
            joint = moved[column]
            return (
                f"the {('position', 'velocity')[kind]} of {self._arm.joint_names[joint]} is off by "
                f"{errors[kind, joint]:.3g}, and its tolerance is {bounds[kind, joint]:g}"
            )
        return None


def _check_wait(wait: float, limits: Limits) -> None:
    remedy = "stamp it with zero, or by the clock of the joint states"
    if wait < -limits.command_timeout:
        reason = f"its stamp is {-wait:.1f} s old; {remedy}"
        raise TrajectoryError(reason, ErrorCode.OLD_HEADER_TIMESTAMP)
    if wait > _MAX_WAIT:
        raise TrajectoryError(f"its stamp is {wait:.0f} s ahead; {remedy}")
