"""The expert of varied demonstrations: it varies its motions, never dwells, and recovers."""

from collections.abc import Callable, Generator, Iterable, Iterator

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.planning.grasps import Grasp
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.retiming import (
    CAREFUL_SPEED,
    plan_motion,
    retime_motion,
    retime_path,
)
from instructmove_ros.planning.rrt import with_opening
from instructmove_ros.planning.variation import bowed_paths, vary_grasp
from instructmove_ros.policies.scripted.disturbances import Disturbances
from instructmove_ros.policies.scripted.expert import CATCH_UP, GRASP_ATTEMPTS, Expert, NoPlanError
from instructmove_ros.policies.scripted.offsets import Offsets, ease
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm

_PACES = 0.85, 1.35  # Of an episode, as shares of the plain expert's speeds.
_PACE_CHANGE = 0.1  # From one motion to the next.
_LAST_LIFT = np.array([0.25, 0.2, 0.11, 0.07])  # m/s, slowing for as long as a lift must last.
_RETREAT = 2.0  # Times the careful speed.
_BLEND, _BLEND_AT_AN_END = 5, 3  # Control periods by which the next motion overlaps this one.

_REST_SPREAD, _REST_STEP = 0.02, 0.06  # Radians from home, and from where an arm began.
_REST_CLOSING = 0.06  # Of a gripper's travel.
_SETTLING = 9  # Control periods. Few, since a camera that moves must be drawn anew.

# Metres.
_ARRIVED, _LEFT = 0.006, 0.012  # From the hand to its target.
_NARROWED, _EMPTY = 0.008, 0.003  # Of the fingers.
_STALLED, _STILL = 0.001, 0.0005  # In one control period: the fingers, and an object.
_TIMEOUT = 2 * CONTROL_RATE  # Control periods.


class VariedExpert(Expert):
    """An expert that varies and blends its motions. Pass its actions through `smoothed`.

    `action` is where its motions will end, and the targets that it yields trail that. So each
    motion is planned from the end of the last, and begins while that one slows down.
    """

    def begin(self, disturbances: Disturbances | None, *, in_clutter: bool) -> None:
        """Draws the episode's pace, and sends every arm to a resting pose of its own.

        That is alike for all arms, so it says nothing of the goal. `in_clutter` is for objects
        that are a finger's width apart, and must not be turned.
        """
        self._disturbances, self._in_clutter, rng = disturbances, in_clutter, self._rng
        self._trailing, self._sent = Offsets(len(self.action)), self.action.copy()
        self._pace = float(np.exp(rng.uniform(*np.log(_PACES))))
        self._ends_lifted = False
        for arm in self.robot.arms.values():
            here = self.action[arm.span].copy()
            rest = arm.home + rng.uniform(-1, 1, len(here)) * _REST_SPREAD * np.sqrt(3)
            rest = np.clip(
                here + np.clip(rest - here, -_REST_STEP, _REST_STEP), arm.lower, arm.upper
            )
            rest[-1] = here[-1] * (1 - rng.uniform(0, _REST_CLOSING))
            obstacles = Obstacles(self.robot, arm, self.action, self.bodies().values())
            if obstacles.clear(rest[None], 0):
                self.action[arm.span] = rest
                self._trailing.add(arm.span, np.outer(1 - ease(_SETTLING), here - rest))
            if disturbances:
                disturbances.push_at_rest(obstacles, self.action[arm.span])

    def smoothed(self, actions: Iterable[Array]) -> Iterator[Array]:
        """The targets for these actions, with motions blended and the fingers at their limit."""
        steps = np.full(len(self.action), np.inf)
        for arm in self.robot.arms.values():
            steps[arm.span.stop - 1] = self._limits.speeds(arm)[-1] / CONTROL_RATE
        lower, upper = self.robot.lower, self.robot.upper
        for action in actions:
            target = np.clip(self._trailing.apply(action), lower, upper)
            self._sent = np.clip(target, self._sent - steps, self._sent + steps)
            yield self._sent.copy()

    def finish(self) -> Iterator[Array]:
        """Lets the last motion come to its end."""
        return super().wait(len(self._trailing) / CONTROL_RATE)

    def wait(self, seconds: float) -> Iterator[Array]:
        """Holds still once the last motion has ended. A wait of `CATCH_UP` or less overlaps it."""
        if seconds > CATCH_UP:
            yield from self.finish()
        yield from super().wait(seconds)

    @property
    def grasp_origins(self) -> list[Array]:
        """Home, so that the objects alone decide; then the start, which the layout is fit for."""
        return [self.robot.home, self.start]

    def pick(self, target: str, container: str | None = None) -> Generator[Array, None, Grasp]:
        self._ends_lifted = container is None
        return super().pick(target, container)

    def lift(self, target: str, choose: Callable[[int], Grasp]) -> Generator[Array, None, Grasp]:
        """Grasp and lift. After a miss it tries the same again, and after a slip another grasp."""
        slips = 0
        for _ in range(GRASP_ATTEMPTS):
            grasp = self._varied(choose(slips), target)
            arm, height = grasp.arm, self.now.objects[target].position[2]
            yield from self.reach(grasp)
            if (yield from self._close_on(grasp, target)):
                yield from self._raise(grasp)
                if self._has_lifted(arm, target, height):
                    return grasp
                slips += 1
                self.action[arm.span][-1] = grasp.opening
            else:
                self.action[arm.span][-1] = grasp.opening
                yield from self.follow(arm, grasp.approach[::-1], _RETREAT)
            yield from self._await_retry(grasp, target)
        raise NoPlanError(f"{target} keeps slipping")

    def grip(self, arm: Arm, opening: float) -> Iterator[Array]:
        """Once the hand has arrived, move the fingers until they have let go or met something."""
        if not opening:
            yield from super().grip(arm, opening)
            return
        yield from self._until(lambda: self._distance(arm) < _ARRIVED)
        self.action[arm.span][-1] = opening
        loose = min(self._opening(arm) + _STALLED, opening - _STALLED)
        yield from self._until(lambda: self._opening(arm) > loose)

    def follow(self, arm: Arm, joints: Array, pace: float = 1.4) -> Iterator[Array]:
        speeds = np.full(len(joints) - 1, pace * CAREFUL_SPEED)
        return self._follow(arm, joints, speeds, self._next_pace())

    def _follow(self, arm: Arm, joints: Array, speeds: Array, pace: float) -> Iterator[Array]:
        path = with_opening(joints, self.action[arm.span][-1])
        return self._blend(arm, retime_path(arm, path, speeds, self._limits, pace), _BLEND)

    def _raise(self, grasp: Grasp) -> Iterator[Array]:
        if self._ends_lifted:
            return self._follow(grasp.arm, grasp.lift, _LAST_LIFT, 1.0)
        return self.follow(grasp.arm, grasp.lift)

    def _varied(self, grasp: Grasp, target: str) -> Grasp:
        others = self.bodies()
        body, square = others.pop(target), self._in_clutter
        return vary_grasp(
            self.robot, self.action, grasp, body, list(others.values()), self._rng, square=square
        )

    def _close_on(self, grasp: Grasp, target: str) -> Generator[Array, None, bool]:
        """Closes the fingers while the hand is at the grasp. True if they then hold something."""
        arm, is_closing = grasp.arm, False
        before, disturbances = self._opening(arm), self._disturbances
        for _ in range(_TIMEOUT + int(grasp.opening / self._limits.gripper_speed * CONTROL_RATE)):
            is_closing = self._distance(arm) < (_LEFT if is_closing else _ARRIVED)
            opening = self._opening(arm)
            if not is_closing:  # Away from the grasp, no target may go on closing the fingers.
                self._sent[arm.span][-1] = max(
                    self._sent[arm.span][-1], min(opening, grasp.opening)
                )
            if not is_closing and opening < grasp.opening - _NARROWED:
                return False
            is_squeezing = self._sent[arm.span][-1] < max(opening - _NARROWED, _STALLED)
            has_moved = opening < grasp.opening - _EMPTY
            if is_squeezing and has_moved and before - opening < self._stall(arm):
                return opening > _EMPTY
            if is_closing and disturbances:
                others = (body for name, body in self.bodies().items() if name != target)
                disturbances.force_miss(Obstacles(self.robot, arm, self.action, others), grasp)
                disturbances = None
            self.action[arm.span][-1], before = 0 if is_closing else grasp.opening, opening
            yield self.action.copy()
        return False

    def _await_retry(self, grasp: Grasp, target: str) -> Iterator[Array]:
        """Waits until the fingers are opening again, the hand is back and the object lies still."""
        arm, place, opening = grasp.arm, np.full(3, np.inf), np.inf
        for _ in range(_TIMEOUT):
            is_still = np.linalg.norm(self.now.objects[target].position - place) < _STILL
            is_opening = self._opening(arm) > min(opening + _STALLED, grasp.opening - _NARROWED)
            if is_still and is_opening and self._distance(arm) < 3 * _LEFT:
                return
            place, opening = self.now.objects[target].position, self._opening(arm)
            yield self.action.copy()

    def _transit(
        self, obstacles: Obstacles, ending: Array, opening: float | None = None
    ) -> Iterator[Array]:
        arm, targets = obstacles.arm, self._transit_targets(obstacles, ending, opening)
        if self._disturbances:
            to_the_end = len(ending) > 1 and not self._in_clutter
            self._disturbances.push_along(obstacles, targets, ending, to_the_end=to_the_end)
        if opening is not None:  # The fingers squeeze, and the path is for their full width.
            targets[:, -1] = 0
        return self._blend(arm, targets, _BLEND_AT_AN_END)

    def _plan(self, obstacles: Obstacles, start: Array, ending: Array) -> Array | None:
        """Targets along a bowed path if one needs no stop, or else along the planner's own."""
        rng, limits, pace = self._rng, self._limits, self._next_pace()
        if (path := self._planner(obstacles, start, ending[0], rng)) is None:
            return None
        for bowed in bowed_paths(obstacles, path, rng):
            if (targets := retime_motion(obstacles, bowed, ending, limits, pace)) is not None:
                return targets
        return plan_motion(obstacles, start, ending, limits, rng, lambda *_: path, pace)

    def _blend(self, arm: Arm, targets: Array, overlap: int) -> Iterator[Array]:
        """Plays all but the last few targets, and leaves those to overlap what comes next."""
        yield from self._play(arm, targets[:-overlap])
        self.action[arm.span] = targets[-1]
        self._trailing.add(arm.span, targets[-overlap:] - targets[-1])

    def _until(self, condition: Callable[[], bool]) -> Iterator[Array]:
        for _ in range(5 * _TIMEOUT):
            if condition():
                return
            yield self.action.copy()

    def _next_pace(self) -> float:
        return self._pace * (1 + self._rng.uniform(-_PACE_CHANGE, _PACE_CHANGE))

    def _distance(self, arm: Arm) -> float:
        """From the hand to where its motions will end."""
        hands = arm.grasp_frame(np.stack([self.now.state[arm.span], self.action[arm.span]]))
        return float(np.linalg.norm((hands[0] - hands[1])[:3, 3]))

    def _opening(self, arm: Arm) -> float:
        return float(self.now.state[arm.span][-1])

    def _stall(self, arm: Arm) -> float:
        """The travel in one control period below which closing fingers have met something."""
        return float(self._limits.speeds(arm)[-1]) / CONTROL_RATE / 8
