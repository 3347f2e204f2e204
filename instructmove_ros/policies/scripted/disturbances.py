"""Noise between the expert's actions and the arms, so that it shows how to recover (as in DART).

The noise is never part of an action. It is told the expert's plans only to keep clear of things.
"""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.grasps import Grasp
from instructmove_ros.planning.obstacles import FIRST_OBSTACLE, Obstacles
from instructmove_ros.planning.retiming import CAREFUL_SPEED, retime_path
from instructmove_ros.planning.rrt import interpolate, with_opening
from instructmove_ros.planning.variation import joint_step
from instructmove_ros.policies.scripted.offsets import Offsets, ease
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.limiter import Limits

_TRIES = 3
# A push moves the hand off its path for a moment.
_RISE = 7, 10  # Control periods in which a push grows. It fades in as many.
_FAR_PUSH, _NEAR_PUSH, _FIRST_PUSH = 0.04, 0.008, 0.025  # The most, in metres at the hand.
_FUNNEL = 0.35  # Metres of push for each metre that the hand has to go before it is near.
_STAND_OFF = 0.045  # The first part of a careful ending, which is above everything.
_TURN = 3.0  # The most by which a push turns the hand, in radians for each metre.
_FURTHEST = 0.15  # Radians of any joint. A replay stops an arm that is 0.25 from the recording.
_CLEARANCE, _TOLERANCE = 0.008, 0.001

# A forced miss knocks the hand upwards as the fingers close.
_STUCK = 2  # Periods from the command to close until the hand is knocked away.
_CLEARS = 0.036  # Metres below the stand-off, where the fingertips are just above the object.
_BRUSH = 0.012, 0.028  # Sideways as the hand leaves. The larger ones nudge the object.
_DRIFT = 0.03  # From the stand-off, once it has left.
_LASTING = 0.09  # Radians of that. With more, `inspect` would say that the arm did not follow.
_CLOSING_EARLY = 4  # Periods before the fingers have left it.
_SHUT = 2, 5  # Periods for which they stay shut.
_RETURN = 10


class Disturbances:
    """One episode's noise. Pass each action through `apply`, in order."""

    def __init__(
        self, robot: Robot, limits: Limits, rng: np.random.Generator, *, misses: int = 0
    ) -> None:
        """`misses` is how many grasps are made to miss."""
        self._limits, self._rng, self._misses = limits, rng, misses
        self._offsets = Offsets(len(robot.home))
        self._forced: list[tuple[Arm, Array, Array]] = []  # Targets, and a weight for each joint.

    def apply(self, action: Array) -> Array:
        """The targets that the arms get in place of this action."""
        command = self._offsets.apply(action)
        if self._forced:
            arm, target, weights = self._forced.pop(0)
            command[arm.span] += weights * (target - command[arm.span])
        return command

    def push_at_rest(self, obstacles: Obstacles, configuration: Array) -> None:
        """Every other time, pushes an arm that stands still, at once."""
        targets = np.tile(configuration, (2 * _RISE[0], 1))
        if self._rng.random() < 0.5:
            self._push(obstacles, targets, obstacles.gaps(targets), _FIRST_PUSH, 0)

    def push_along(
        self, obstacles: Obstacles, targets: Array, ending: Array, *, to_the_end: bool
    ) -> None:
        """Pushes an arm again and again as it plays `targets`, which finish through `ending`.

        The pushes shrink as the hand nears the end. Unless `to_the_end`, they stop before it.
        """
        arm, rng = obstacles.arm, self._rng
        hands = arm.grasp_frame(np.vstack([ending[0], targets]))[:, :3, 3]
        careful, *to_go = np.linalg.norm(hands - hands[-1], axis=1)
        room = np.maximum(np.array(to_go) - max(careful - _STAND_OFF, 0), 0)
        sizes = np.minimum((_NEAR_PUSH if to_the_end else 0) + _FUNNEL * room, _FAR_PUSH)
        gaps = obstacles.gaps(targets)
        if to_the_end:
            # The hand ends inside the box of what it goes to, where the boxes say too little.
            boxes = gaps[:, FIRST_OBSTACLE:]
            boxes[(boxes[-1] < 0) & (boxes < _CLEARANCE)] -= 2 * _NEAR_PUSH
        last = len(targets) - 1
        start = max(len(self._offsets), len(self._forced)) + int(rng.integers(4))
        while start + (rise := int(rng.integers(*_RISE))) * (1 if to_the_end else 2) < last:
            rows = np.minimum(start + np.arange(2 * rise), last)
            self._push(obstacles, targets[rows], gaps[rows], sizes[rows[rise + 2]], start)
            start += 2 * rise + int(rng.integers(4))

    def force_miss(self, obstacles: Obstacles, grasp: Grasp) -> None:
        """If a miss is due, knocks the hand off the object as it closes, so that it shuts on air.

        `obstacles` leaves out that object, which a finger may brush.
        """
        if not self._misses:
            return
        arm, planned = grasp.arm, with_opening(grasp.approach, grasp.opening)
        needed = np.minimum(obstacles.gaps(planned).min(axis=0), _CLEARANCE) - _TOLERANCE
        for _ in range(_TRIES):
            targets = self._missing(arm, planned)
            if (obstacles.gaps(targets).min(axis=0) >= needed).all():
                self._misses -= 1
                whole = np.ones(len(arm.home))
                joints = np.append(whole[:-1], 0)  # The fingers are let go at once.
                self._forced = [(arm, target, whole) for target in targets]
                self._forced += [(arm, targets[-1], (1 - s) * joints) for s in ease(_RETURN)]
                return

    def _push(
        self, obstacles: Obstacles, targets: Array, gaps: Array, most: float, delay: int
    ) -> None:
        """Schedules a push that lasts for these targets, if one keeps the arm about as clear."""
        arm, rng, rise = obstacles.arm, self._rng, ease(len(targets) // 2)
        shares = np.append(rise, 1 - rise)
        needed = np.minimum(gaps, _CLEARANCE) - _TOLERANCE
        for _ in range(_TRIES if most else 0):
            size, (shift, turn) = most * rng.uniform(0.4, 1), rng.normal(size=(2, 3))
            shift *= size / np.linalg.norm(shift)
            turn *= size * rng.uniform(0, _TURN) / np.linalg.norm(turn)
            offsets = np.outer(shares, _step(arm, targets[len(rise)], shift, turn))
            if (obstacles.gaps(targets + offsets) >= needed).all():
                self._offsets.add(arm.span, offsets, delay)
                return

    def _missing(self, arm: Arm, approach: Array) -> Array:
        """Targets that leave the grasp upwards, close the fingers and drift on with them shut."""
        rng, hands = self._rng, arm.grasp_frame(approach)
        heights = np.linalg.norm((hands - hands[-1])[::-1, :3, 3], axis=1)
        clear = heights[-1] - _CLEARS
        path = interpolate(approach[::-1], heights, np.array([0, clear / 4, clear]))
        brush = hands[-1, :3, 0] * (1, 1, 0) * rng.uniform(*_BRUSH) * rng.choice((-1, 1))
        path[1:] += _step(arm, path[1], brush, np.zeros(3))
        drift = _step(arm, approach[0], rng.uniform(-_DRIFT, _DRIFT, 3), np.zeros(3), _LASTING)
        above, away = path[-1], approach[0] + drift
        leaving = retime_path(arm, path, np.full(2, 2 * CAREFUL_SPEED), self._limits)
        closing = int(above[-1] / self._limits.speeds(arm)[-1] * CONTROL_RATE)
        shares = ease(max(closing - _CLOSING_EARLY, 0) + int(rng.integers(*_SHUT)))
        drifting = above + np.outer(shares, away - above)
        targets = np.vstack([np.tile(approach[-1], (_STUCK, 1)), leaving, drifting])
        targets[_STUCK + len(leaving) - _CLOSING_EARLY :, -1] = 0
        return np.clip(targets, arm.lower, arm.upper)


def _step(
    arm: Arm, configuration: Array, shift: Array, turn: Array, most: float = _FURTHEST
) -> Array:
    """The change of joints that shifts and turns the hand, scaled to `most` radians at most."""
    step = joint_step(arm, configuration, shift, turn)
    return step * most / max(np.abs(step).max(), most)
