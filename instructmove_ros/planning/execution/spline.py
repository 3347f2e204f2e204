"""Interpolates a trajectory's points into the motion that the arm will make, and checks that.

Points are joined as ros2_control joins them: by lines, by cubics where both ends have velocities,
and by quintics where they have accelerations too. A line's corners take infinite acceleration,
so the result is averaged over a short window, and the limits apply to that average.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PPoly

from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryError

_STEP = 0.005  # Seconds between samples: the fastest driver's period.
_WINDOW = 20  # Samples. At 15 rad/s^2, their 0.1 s lets a line start from rest at 1.5 rad/s.
_DELAY = (_WINDOW - 1) / 2 * _STEP

# In radians, or tenths of a metre for the gripper.
_START_TOLERANCE = 0.05
_RANGE_ROUNDING = 0.001
_RANGE_OVERSHOOT = 0.005  # A spline may swing this far past a point that lies on a limit.
_AT_REST = 0.01  # Per second.

# MoveIt samples a motion that is right on the limits every 0.1 s, and a spline through those
# samples overshot them by up to 2% and 9% in 480 paths. Within these it is slowed, not refused.
_SPEED_SLACK = 1.03
_ACCELERATION_SLACK = 1.15


@dataclass(frozen=True, eq=False)
class MovedJoints:
    """The limits and the present state of the joints that a trajectory moves, each (joints,)."""

    names: list[str]
    is_gripper: Array
    lower: Array
    upper: Array
    top_speed: Array
    top_acceleration: Array
    position: Array  # As commanded, like `velocity`.
    velocity: Array
    measured: Array

    @property
    def scale(self) -> Array:
        return np.where(self.is_gripper, 0.1, 1)

    def unit(self, joint: int) -> str:
        return "m" if self.is_gripper[joint] else "rad"


class TrajectorySpline:
    """A trajectory's smoothed positions over time, checked against the joints' limits."""

    def __init__(self, times: Array, points: Array, joints: MovedJoints) -> None:
        """`points` is as in `TrajectoryGoal`. Raises TrajectoryError if a limit is exceeded."""
        self._joints = joints
        self._check_points(times, points)
        # The average trails the spline, so the spline starts ahead of a joint that is moving.
        present = joints.position + joints.velocity * _DELAY
        if times[0] == 0:
            self._check_start(points[0, 0], present)
        else:
            state = np.array([present, joints.velocity, np.zeros_like(present)])
            times, points = np.append(0, times), np.hstack([state[:, None], points])
        self._samples = _averaged(_sampled(times, points), joints.velocity)
        self._check_range(self._samples, _RANGE_OVERSHOOT)
        self._pace = 1 / max(self._excess(), 1)
        self.duration = (len(self._samples) - 1) * _STEP / self._pace

    def at(self, seconds: float) -> Array:
        """The positions (joints,) this long after the start."""
        index, part = divmod(seconds * self._pace / _STEP, 1)
        if index >= len(self._samples) - 1:
            return self._samples[-1]
        before, after = self._samples[int(index) : int(index) + 2]
        return before + part * (after - before)

    def _check_points(self, times: Array, points: Array) -> None:
        joints, speeds = self._joints, np.abs(np.nan_to_num(points[1]))
        self._check_range(points[0], _RANGE_ROUNDING, times)
        self._check_rate(speeds, joints.top_speed, _SPEED_SLACK, "/s", times)
        if (moving := speeds[-1] > _AT_REST * joints.scale).any():
            raise TrajectoryError(
                f"it ends with {joints.names[moving.argmax()]} moving; end at zero velocity"
            )

    def _check_start(self, first: Array, present: Array) -> None:
        """Refuse a start far from the command or, at rest (as in a grip), from the measurement."""
        joints = self._joints
        gaps = np.abs(first - present)
        gaps = np.where(joints.velocity, gaps, np.minimum(gaps, np.abs(first - joints.measured)))
        joint = int((gaps / joints.scale).argmax())
        if gaps[joint] > _START_TOLERANCE * joints.scale[joint]:
            raise TrajectoryError(
                f"it starts {gaps[joint]:.3f} {joints.unit(joint)} from where "
                f"{joints.names[joint]} is; start at the arm, or give the first point time"
            )

    def _check_range(self, positions: Array, slack: float, times: Array | None = None) -> None:
        """Refuse positions out of range, though a joint that is out already may come back."""
        joints = self._joints
        lower = np.min([joints.lower, joints.position, joints.measured], axis=0)
        upper = np.max([joints.upper, joints.position, joints.measured], axis=0)
        beyond = np.maximum(lower - positions, positions - upper) / joints.scale
        row, joint = divmod(int(beyond.argmax()), len(lower))
        if beyond[row, joint] > slack:
            raise TrajectoryError(
                f"{joints.names[joint]} reaches {positions[row, joint]:.4g} {joints.unit(joint)} "
                f"{_when(row, times)}; keep it from {joints.lower[joint]:.4g} "
                f"to {joints.upper[joint]:.4g}"
            )

    def _excess(self) -> float:
        """By what factor the motion is too quick for the limits."""
        joints = self._joints
        velocities = np.diff(self._samples, axis=0) / _STEP
        accelerations = np.diff(velocities, axis=0, prepend=joints.velocity[None]) / _STEP
        speed = self._check_rate(np.abs(velocities), joints.top_speed, _SPEED_SLACK, "/s")
        acceleration = self._check_rate(
            np.abs(accelerations), joints.top_acceleration, _ACCELERATION_SLACK, "/s^2"
        )
        return max(speed, acceleration**0.5)

    def _check_rate(
        self, rates: Array, limits: Array, slack: float, per: str, times: Array | None = None
    ) -> float:
        """The largest fraction of a limit that is used. More than `slack` is refused."""
        shares = rates / limits
        row, joint = divmod(int(shares.argmax()), len(limits))
        if shares[row, joint] > slack:
            raise TrajectoryError(
                f"{self._joints.names[joint]} needs {rates[row, joint]:.3g} "
                f"{self._joints.unit(joint)}{per} {_when(row, times)}, and its limit is "
                f"{limits[joint]:g}; allow more time"
            )
        return float(shares[row, joint])


def _when(row: int, times: Array | None) -> str:
    """The time of a point, or of a sample if there are no `times`, for an error message."""
    return f"at {max(row * _STEP - _DELAY, 0) if times is None else times[row]:.2f} s"


def _sampled(times: Array, points: Array) -> Array:
    """The spline's samples, from time zero until the last point has filled the window."""
    at = np.arange(np.ceil(times[-1] / _STEP) + _WINDOW + 1) * _STEP
    samples = np.tile(points[0, -1], (len(at), 1))
    during = at < times[-1]
    if during.any():
        samples[during] = PPoly(_coefficients(times, points), times)(at[during])
    return samples


def _coefficients(times: Array, points: Array) -> Array:
    """Each segment as a quintic. Derivatives that it lacks are those of the lower degree.

    SciPy's BPoly.from_derivatives does the same in a Python loop, far too slowly for a driver.
    """
    span = np.diff(times)[:, None]
    (start, v0, a0), (end, v1, a1) = points[:, :-1], points[:, 1:]
    slope = (end - start) / span
    v0, v1 = np.where(np.isnan(v0 + v1), slope, [v0, v1]) - slope
    a0, a1 = np.where(np.isnan(a0 + a1), [-4 * v0 - 2 * v1, 2 * v0 + 4 * v1] / span, [a0, a1]) / 2
    return np.array(
        [
            (-3 * v0 - 3 * v1 + (a1 - a0) * span) / span**4,
            (8 * v0 + 7 * v1 + (3 * a0 - 2 * a1) * span) / span**3,
            (-6 * v0 - 4 * v1 + (a1 - 3 * a0) * span) / span**2,
            a0,
            v0 + slope,
            start,
        ]
    )


def _averaged(samples: Array, velocity: Array) -> Array:
    """The mean of the window that ends at each sample. Before the first, joints had `velocity`."""
    before = np.arange(-_WINDOW, 0)[:, None] * _STEP * velocity
    sums = np.vstack([before, samples - samples[0]]).cumsum(axis=0)
    averaged = samples[0] + (sums[_WINDOW:] - sums[:-_WINDOW]) / _WINDOW
    averaged[-1] = samples[-1]
    return averaged
