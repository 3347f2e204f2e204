"""The safety limiter, which every command passes on every backend.

Each period it moves its output towards the latest targets as fast as the limits allow, without
overshooting them. It takes a step only if the arm could still brake to a stop clear of the table,
of its own base and of everywhere that the other arm could be. So braking is always safe, and it
is the answer to a blocked step, a stale target and a stop alike.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from instructmove_ros.errors import InstructMoveError, unknown
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.swept_volume import SPACING, SweptVolume
from instructmove_ros.utils.schema import StrictModel

_MEASUREMENT_LAG = 0.1  # Seconds, of servo and transport together.
_OVERRUN = 0.003  # Metres that an arm may run past its target, for each rad/s that it brakes from.
GRIPPER_ACCELERATION = 4.0  # m/s^2
_SLIDE_HORIZON = 0.1  # Radians: how far ahead a slide along the table aims.
_SLIDE_HEIGHT = 0.001  # Metres above the margin, since a straight line in joint space sags.


class Limits(StrictModel):
    """The safety limits, in radians, metres and seconds. The speed ceilings are the PiperX's."""

    joint_speed: Annotated[float, Field(ge=0.1, le=3)] = 2.5
    joint_acceleration: Annotated[float, Field(ge=1, le=50)] = 15.0
    gripper_speed: Annotated[float, Field(ge=0.01, le=0.5)] = 0.25
    table_margin: Annotated[float, Field(ge=0, le=0.1)] = 0.001
    arm_margin: Annotated[float, Field(ge=0, le=0.2)] = 0.01
    command_timeout: Annotated[float, Field(ge=0.05, le=5)] = 0.5

    def speeds(self, arm: Arm) -> Array:
        """The top speed of each joint, then of the gripper, capped by the arm's own."""
        wanted = np.append([self.joint_speed] * len(arm.chain.speeds), self.gripper_speed)
        return np.minimum(wanted, arm.speeds)


class ArmLimiter:
    """One arm's limiter. Times are in seconds on any one clock."""

    def __init__(self, arm: Arm, limits: Limits, period: float, position: Array) -> None:
        self.arm, self.limits, self.period = arm, limits, period
        joints = len(position) - 1
        self._top_speed = limits.speeds(arm)
        self.accelerations = np.append([limits.joint_acceleration] * joints, GRIPPER_ACCELERATION)
        self.speed_step = period * self.accelerations
        self._lower, self._upper = arm.lower, arm.upper
        self._target = position.astype(float)
        self._expiry = np.full(len(position), -np.inf)
        self._velocity = np.zeros(len(position))
        self._sweep: SweptVolume | None = None
        self.position = position.copy()
        self.blocked_by: str | None = None

    def restrict_range(self, lower: Array, upper: Array) -> None:
        """Keep targets inside these ranges too."""
        self._lower, self._upper = np.maximum(self._lower, lower), np.minimum(self._upper, upper)

    def checked(self, names: Sequence[str], positions: Sequence[float], age: float = 0) -> Array:
        """Validate a command whole. Returns targets in range, with NaN for joints left out."""
        known = self.arm.joint_names
        if age > self.limits.command_timeout:
            raise InstructMoveError(f"a command is {age:.1f} s old")
        if len(names) != len(positions) or len(set(names)) != len(names):
            raise InstructMoveError("a command needs one position for each distinct joint name")
        for name in names:
            if name not in known:
                raise unknown("joint", name[:40], known)
        _require_finite(positions)
        target = np.full(len(known), np.nan)
        target[[known.index(name) for name in names]] = positions
        return np.clip(target, self._lower, self._upper)

    def set_target(self, target: Array, now: float) -> None:
        """Set new targets and restart their timeout. A joint given NaN keeps its old target."""
        self._expiry[self.move_target(target)] = now + self.limits.command_timeout

    def move_target(self, target: Array) -> Array:
        """Move the targets without restarting their timeout. Returns a mask of those given."""
        given = np.isfinite(target)
        np.minimum(np.maximum(target, self._lower), self._upper, out=self._target, where=given)
        return given

    def hold(self) -> None:
        """Forget the targets. The grip is kept, since the output stays where it stops."""
        self._expiry[:] = -np.inf

    def has_targets(self, now: float) -> bool:
        """Whether any joint's target is still fresh."""
        return bool((self._expiry > now).any())

    def halt(self) -> None:
        """Reset the velocity to zero, for an arm that has had to wait for its next step."""
        self._velocity, self._sweep = np.zeros_like(self._velocity), None

    @property
    def still(self) -> bool:
        return not np.count_nonzero(self._velocity)

    def sweep_from(self, position: Array, velocity: Array) -> SweptVolume:
        """The braking volume of an arm known only by measurements, which lag its commands."""
        velocity = np.clip(velocity, -self._top_speed, self._top_speed)
        self.position = position + velocity * _MEASUREMENT_LAG
        path = np.vstack([np.linspace(position, self.position, 4), self._braking_path(velocity)])
        return self._volume(self.arm.spheres(path))

    @property
    def sweep(self) -> SweptVolume:
        if self._sweep is None:
            self._sweep = self._volume(self.arm.spheres(self._braking_path(self._velocity)))
        return self._sweep

    def step(self, now: float, others: Iterable[SweptVolume]) -> Array:
        """Advance one period, and return the configuration to send to the arm."""
        fresh = self._expiry > now
        self.blocked_by = None
        if self.still and not np.count_nonzero((self._target != self.position) & fresh):
            return self.position
        velocity, others = self._velocity_to(self._target, fresh), list(others)
        self.blocked_by = self._obstacle(velocity, others)
        if self.blocked_by:
            velocity = self._fallback_velocity(velocity, fresh, others)
        self._velocity = np.where(np.abs(velocity) < 1e-9, 0, velocity)
        self.position = self.position + velocity * self.period
        arrived = fresh & (np.abs(self._target - self.position) < 1e-9)
        np.copyto(self.position, self._target, where=arrived)
        return self.position

    def _fallback_velocity(
        self, wanted: Array, fresh: Array, others: Sequence[SweptVolume]
    ) -> Array:
        """Slide along the table, or else move only the gripper, or else brake."""
        braking = self._velocity_to(self.position, np.zeros_like(fresh))
        options = [np.append(braking[:-1], wanted[-1])]
        if self.blocked_by == "the table":
            options.insert(0, self._velocity_to(self._above_table(fresh), fresh))
        for velocity in options:
            if self._obstacle(velocity, others) is None:
                return velocity
        self._sweep = None
        return braking

    def _velocity_to(self, target: Array, moving: Array) -> Array:
        """The fastest next velocity from which each joint can still stop at its target."""
        error, change, period = target - self.position, self.speed_step, self.period
        periods = np.floor((np.sqrt(1 + 8 * np.abs(error) / (change * period)) - 1) / 2)
        speed = np.abs(error) / (period * (periods + 1)) + change * periods / 2
        wanted = np.sign(error) * np.minimum(speed, self._top_speed) * moving
        return np.minimum(np.maximum(wanted, self._velocity - change), self._velocity + change)

    def _braking_path(self, velocity: Array) -> Array:
        """Configurations from here, through one period at `velocity`, to a stop.

        Every output on the way is among them, with more in between when the arm is fast.
        """
        speed, change = np.abs(velocity), self.speed_step
        periods = np.ceil(speed / change)
        splits = 1 + int(speed @ self.arm.levers * self.period / SPACING)
        elapsed = np.minimum(np.arange(periods.max() * splits + 1)[:, None] / splits, periods)
        whole = np.floor(elapsed)
        distance = speed * elapsed - change * whole * (elapsed - (whole + 1) / 2)
        return self.position + np.sign(velocity) * distance * self.period

    def _obstacle(self, velocity: Array, others: Sequence[SweptVolume]) -> str | None:
        """What stands in the way of this velocity. An arm already too close may move away."""
        path, collision = self._braking_path(velocity), self.arm.collision
        frames = self.arm.chain.frames(path[:, :-1])
        centers = collision.centers(frames, path[:, -1])
        table = self.limits.table_margin + _OVERRUN * np.abs(velocity[:-1]).max()
        arm = self.limits.arm_margin
        heights = collision.corner_heights(frames, path[:, -1]).min(axis=-1)
        if heights.min() < min(table, heights[0]) - 1e-9:
            return "the table"
        sweep = self._volume(centers)
        gaps = collision.self_gap(sweep, 0.0)
        if gaps.min() < gaps[0] - 1e-9:
            return "its own base"
        for other in others:
            gap = sweep.gap(other, arm)
            if gap < arm and gap < self._volume(centers[:1]).gap(other, arm) - 1e-9:
                return "the other arm"
        self._sweep = sweep
        return None

    def _volume(self, centers: Array) -> SweptVolume:
        return SweptVolume(centers, self.arm.collision.radii)

    def _above_table(self, fresh: Array) -> Array:
        """A target a little way towards the real one, with the hand raised out of the table."""
        offset = (self._target - self.position) * fresh
        largest = max(np.abs(offset[:-1]).max(), _SLIDE_HORIZON)
        target = self.position + offset * _SLIDE_HORIZON / largest
        frames = self.arm.chain.frames(target[:-1])
        lowest = self.arm.collision.corner_heights(frames, target[-1]).min()
        overrun = _OVERRUN * (np.abs(self._velocity) + self.speed_step)[:-1].max()
        frames[-1, 2, 3] += max(self.limits.table_margin + overrun + _SLIDE_HEIGHT - lowest, 0)
        (raised,) = self.arm.inverse_kinematics(frames[-1:], target[:-1])
        if np.abs(raised - target[:-1]).max() < 3 * _SLIDE_HORIZON:
            return np.append(raised, target[-1])
        return self.position


class Limiter:
    """The limiters of all the arms, each keeping clear of the others."""

    def __init__(self, robot: Robot, limits: Limits, period: float, state: Array) -> None:
        self._robot = robot
        self.arms = {
            name: ArmLimiter(arm, limits, period, state[arm.span])
            for name, arm in robot.arms.items()
        }

    def command(self, action: Array, now: float) -> None:
        """Set every arm's targets from an action. A bad action is refused whole."""
        _require_finite(action)
        for name, arm in self._robot.arms.items():
            self.arms[name].set_target(action[arm.span], now)

    def hold(self) -> None:
        for limiter in self.arms.values():
            limiter.hold()

    def step(self, now: float) -> Array:
        """Advance every arm by one period, and return the action to send."""
        arms = self.arms.values()
        steps = [arm.step(now, [other.sweep for other in arms if other is not arm]) for arm in arms]
        return np.concatenate(steps)


def _require_finite(positions: Sequence[float] | Array) -> None:
    if not np.isfinite(positions).all():
        raise InstructMoveError("a command holds a position that is not a finite number")
