"""How a backend carries out `home` and `park`: it plans around what is tracked or seen."""

from collections.abc import Generator, Sequence

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.arrival import has_arrived
from instructmove_ros.planning.obstacles import Box, Obstacles
from instructmove_ros.planning.planners import Planner, plan_incrementally
from instructmove_ros.planning.retiming import CAREFUL_SPEED, plan_motion, retime_path
from instructmove_ros.planning.rrt import MARGIN, MAX_OVERLAP, interpolate, with_opening
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import ArmLimiter, Limits

_PACE = 0.6  # Of the expert's, since people may be near.
_MAX_LEAD = 0.15  # Radians by which the target may run ahead of a limiter that is blocked.
_TIMEOUT = 5.0
_LONGEST_PAUSE = 2.0  # Seconds. After that, someone may take the arm to have stopped.
_HEIGHTS = np.arange(0.01, 0.25, 0.01)
_JUMP = 0.3  # Radians between two heights, beyond which the arm would change its posture.
_SLACK = 0.002  # Metres.


class Homing:
    """One arm's way to a pose: it brakes, plans and moves. The gripper stays, so nothing drops."""

    def __init__(
        self,
        robot: Robot,
        arm: Arm,
        joints: Array,
        boxes: Sequence[Box],
        limits: Limits,
        planner: Planner,
        *,
        then_stop: bool = False,
    ) -> None:
        self._robot, self._arm, self._limits = robot, arm, limits
        self._joints, self._boxes, self._planner = joints, boxes, planner
        self._planning: Generator[None, None, None] | None = None
        self._targets: Array | None = None
        self._progress = self._began = 0.0
        self._last: float | None = None
        self.failure = ""
        self.then_stop = then_stop
        """Whether the arm is to refuse commands once this is over, even if it has failed."""

    def advance(self, now: float, limiter: ArmLimiter, state: Array) -> bool:
        """Aim the limiter for one period, given the measured state. Returns False once it is over.

        Planning is spread over many periods, so that the caller's loop keeps its rate. Arrival is
        measured, since firmware can misreport it.
        """
        passed, self._last = 0.0 if self._last is None else now - self._last, now
        if passed > _LONGEST_PAUSE:
            limiter.hold()
            self.failure = f"the {self._arm.name} arm was held up on its way, and is holding"
            return False
        if self._targets is None:
            limiter.hold()
            if limiter.still:
                self._began = now
                self._planning = self._planning or self._plan(limiter.position.copy(), state)
                next(self._planning, None)
            return not self.failure
        times = np.arange(len(self._targets)) / CONTROL_RATE / _PACE
        target = interpolate(self._targets, times, np.array([self._progress]))[0]
        if np.abs(target - limiter.position).max() < _MAX_LEAD:
            self._progress += min(passed, 0.1)
        limiter.set_target(target, now)
        is_over = self._progress > times[-1] and limiter.still
        # A folded arm may rest beyond its range, where no correction of sag lifts it.
        measured = state[self._arm.span].clip(self._arm.lower, self._arm.upper)
        if is_over and has_arrived(measured, self._joints):
            return False
        if now - self._began > 2 * times[-1] + _TIMEOUT:
            limiter.hold()
            self.failure = f"the {self._arm.name} arm did not arrive, and is holding"
        return not self.failure

    def _plan(self, start: Array, state: Array) -> Generator[None, None, None]:
        obstacles = Obstacles.from_tracked(self._robot, self._arm, state, self._boxes)
        goal = np.append(self._joints, start[-1])
        rng, lift = np.random.default_rng(0), _lift_clear(obstacles, start)
        try:
            path = yield from plan_incrementally(self._planner, obstacles, lift[-1], goal, rng)
        except InstructMoveError as error:
            self.failure = f"the {self._arm.name} arm is holding: {error}"
            return
        targets = plan_motion(obstacles, lift[-1], goal[None], self._limits, rng, lambda *_: path)
        if targets is None:
            self.failure = f"the {self._arm.name} arm finds no clear path; move it clear first"
            return
        if len(lift) > 1:
            rising = retime_path(self._arm, lift, np.array([CAREFUL_SPEED]), self._limits)
            targets = np.vstack([rising, targets])
        self._targets = np.vstack([start, targets])


def _lift_clear(obstacles: Obstacles, start: Array) -> Array:
    """A path straight up from `start`, until the arm is out of every box or can rise no further.

    A box does not tell a container's inside from its wall, nor an object from the room around it.
    So a planner that starts in one may leave sideways and drag the object along, or find no way out
    at all. Objects stand on the table, and are open above.
    """
    arm, boxes = obstacles.arm, slice(obstacles.first_body, None)
    (at_start,) = obstacles.gaps(start[None])
    inside = at_start[boxes] < 0
    if not inside.any():
        return start[None]
    frames = np.tile(arm.grasp_frame(start), (len(_HEIGHTS), 1, 1))
    frames[:, 2, 3] += _HEIGHTS
    path = np.vstack([start, with_opening(arm.solve(frames, start[:-1]), start[-1])])
    path = path[: 1 + _leading(np.abs(np.diff(path, axis=0)).max(axis=1) < _JUMP)]
    gaps, needed = obstacles.gaps(path), np.minimum(at_start, 0) - _SLACK
    # From a container's floor, the way out leads through the middle of its box.
    needed[boxes] -= MAX_OVERLAP * inside
    allowed = _leading((gaps >= needed).all(axis=1))
    return path[: min(allowed, 1 + _leading(gaps[:, boxes][:, inside].min(axis=1) < MARGIN))]


def _leading(flags: Array) -> int:
    return int(np.cumprod(flags).sum())
