"""Corrects a follower's sag: the steady error with which its soft servos hold a load.

What is sent to the arm is the limiter's output plus a correction, which is learnt whenever the arm
rests. Sag gives way to a correction, and an obstacle does not. So in each pose the first step is a
small probe, and a step that a joint does not follow is taken back. On the way home nothing is
meant to be touched, so there the probe grows, to overcome friction.
"""

from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import MAX_SAG
from instructmove_ros.rig.drivers.arm_driver import Reading
from instructmove_ros.rig.drivers.sag_model import SagModel
from instructmove_ros.robot.limiter import ArmLimiter
from instructmove_ros.robot.snapshot import NANOSECONDS

_MAX_CORRECTION = MAX_SAG + 0.02
_DEADBAND = 0.004  # Radians. It is above the joints' play, so that they do not hunt.
_PROBE, _LARGEST_PROBE = 0.02, 0.08  # Radians.
_FOLLOWED = 0.4  # Of a step. Less than all, since moving one joint changes the others' loads.
_SAME_COMMAND, _SAME_READING = 0.005, 0.001  # Radians.
_REST = NANOSECONDS // 8
_SPEED, _TIME_CONSTANT = 0.3, 0.05  # rad/s and seconds, with which the correction changes.


class _Step(NamedTuple):
    """A change of the correction that is being tried, and how things stood before it."""

    change: Array
    correction: Array
    measured: Array

    def is_blocked(self, measured: Array) -> Array:
        return (measured - self.measured) * self.change < _FOLLOWED * self.change**2


class SagCorrection:
    """One arm's correction. It outlasts faults, so that resuming does not let the arm dip."""

    def __init__(self, model: SagModel) -> None:
        self._model, zeros = model, np.zeros(model.joint_count)
        self.offset = zeros
        """Radians that are added to each joint's target."""
        self._commanded = self._velocity = self._pose = self._resting = zeros
        self._rested_from, self._has_rested = 0, False
        self._largest_step, self._on_target = zeros + _PROBE, zeros.astype(bool)
        self._step: _Step | None = None
        self.settled = False
        """Whether it has done all that it can in this pose, until the arm is commanded again."""

    def restart(self, joints: Array) -> None:
        """Begins again from rest, at these commanded angles."""
        if self._step:
            self._end_step(self._step, self._step.measured)
        self._commanded, self._velocity = joints.copy(), np.zeros_like(joints)
        self.offset, self.settled = self._correction(self._commanded), False

    def halt(self) -> None:
        self._velocity = np.zeros_like(self._velocity)

    def follow(self, limiter: ArmLimiter) -> None:
        """Follows a step of the limiter. The sum of the two keeps within the limiter's limits."""
        commanded, top = limiter.position[:-1].copy(), limiter.limits.joint_speed
        own, change = (commanded - self._commanded) / limiter.period, limiter.speed_step[:-1]
        error = self._correction(commanded) - self.offset
        velocity = np.clip(own + np.clip(error / _TIME_CONSTANT, -_SPEED, _SPEED), -top, top)
        self._velocity = np.clip(velocity, self._velocity - change, self._velocity + change)
        self.offset = self.offset + (self._velocity - own) * limiter.period
        self._commanded = commanded

    def freeze(self) -> None:
        """Ends any step where it has got to, so that the arm stays still."""
        if self._step:
            self._step = None
            self._fit(self.offset)

    def learn(self, reading: Reading, *, homing: bool) -> None:
        """Takes the latest reading, and may begin a step, which moves the arm."""
        commanded, measured = self._commanded, reading.position[:-1]
        if np.abs(commanded - self._pose).max() > _SAME_COMMAND:
            self._leave_pose(measured)
            self._pose, self._rested_from = commanded.copy(), reading.stamp
        if not self._step:
            self._on_target = self._is_on_target(measured)
        self.settled = not (self._step or self._next_change(measured).any())
        if np.abs(measured - self._resting).max() < _SAME_READING:
            if reading.stamp - self._rested_from < _REST:
                return
            self._has_rested = True
            if self._step:
                self._judge_step(self._step, measured, homing=homing)
            else:
                self._begin_step(measured)
        self._resting, self._rested_from = measured, reading.stamp

    def _judge_step(self, step: _Step, measured: Array, *, homing: bool) -> None:
        sticks = step.is_blocked(measured) & (np.abs(self._commanded - measured) > _PROBE)
        sticks &= 2 * np.abs(step.change) <= _LARGEST_PROBE
        if homing and sticks.any():
            self._try(step._replace(change=step.change * (1 + sticks)))
        elif not self._end_step(step, measured):
            self._begin_step(measured)

    def _try(self, step: _Step) -> None:
        self._step = step
        self._fit(step.correction + step.change)

    def _leave_pose(self, measured: Array) -> None:
        if self._step:
            self._end_step(self._step, measured)
        if self._has_rested and self._on_target.any():
            self._model.confirm(self._pose, self._on_target)
        self._largest_step[:], self._has_rested = _PROBE, False

    def _begin_step(self, measured: Array) -> None:
        self._on_target = self._is_on_target(measured)
        if (change := self._next_change(measured)).any():
            self._try(_Step(change, self._correction(self._pose), measured))

    def _is_on_target(self, measured: Array) -> Array:
        return np.abs(self._commanded - measured) < _DEADBAND

    def _next_change(self, measured: Array) -> Array:
        change = np.clip(self._commanded - measured, -self._largest_step, self._largest_step)
        return change * ~self._is_on_target(measured)

    def _end_step(self, step: _Step, measured: Array) -> bool:
        """Keeps what was followed. Returns whether any of it is being taken back."""
        self._step = None
        blocked = step.is_blocked(measured)
        followed = (step.change != 0) & ~blocked
        self._fit(step.correction + step.change * followed)
        self._largest_step[followed], self._largest_step[blocked] = MAX_SAG, 0
        if (np.abs(step.change[followed]) > _PROBE / 2).any():  # The others' loads have changed.
            self._largest_step = np.maximum(self._largest_step, _PROBE)
        return bool(blocked.any())

    def _fit(self, correction: Array) -> None:
        self._model.fit(self._pose, -np.clip(correction, -_MAX_CORRECTION, _MAX_CORRECTION))

    def _correction(self, joints: Array) -> Array:
        return np.clip(-self._model.predict(joints), -_MAX_CORRECTION, _MAX_CORRECTION)
