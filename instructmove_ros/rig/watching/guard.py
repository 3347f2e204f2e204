"""Stops an arm's autonomous motion for a hand, and lets none begin while one would not be seen.

Everything is autonomous but a joint command that is marked as the operator's. A motion that has
been stopped does not go on: the arm holds until `resume`, as it does after `stop`.

An arm that is not where its joints say can only be parked, until its power has been off. So can
one whose gripper keeps its fault.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from instructmove_ros import interface
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.execution.path_checks import find_collision, where
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryError, TrajectoryGoal
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.confirmation import Confirmation
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.health import ERROR, WARN, Health
from instructmove_ros.rig.watching.reports import WatcherReports
from instructmove_ros.robot.arm_state import ArmState

REACHING_IN = "the operator is asked to reach in"

_STARTUP = 15.0  # Seconds for which an enabled arm waits for the watcher's first view.
_PARK_ATTEMPTS = 2  # That find no way, after which `park` offers to ignore the obstacles.
_BLOCKED = "no way has been found around what the camera sees"


class MotionGuard:
    """The way to a `Follower` for everything that moves it. Call `update` before each step."""

    def __init__(self, driver: Follower, reports: WatcherReports, command_timeout: float) -> None:
        self._driver, self._reports, self._command_timeout = driver, reports, command_timeout
        self._now, self._stamp = 0.0, 0
        self._hazard: str | None = None
        self._stopped_for: str | None = None
        self._misplaced: str | None = None
        self._commanded_until, self._enabled_at = -np.inf, np.inf
        self._parking, self._is_parking, self._failed_parks = Confirmation(), False, 0
        self._waived: set[str | None] = set()
        """What the present move to park goes on in spite of."""
        self.reaching_in = False
        """Set while the operator page asks someone to reach in."""

    def update(self, now: float, stamp: int) -> None:
        """`now` is in monotonic seconds, and `stamp` is the same instant in nanoseconds."""
        self._now, self._stamp, self._hazard = now, stamp, self._reports.hazard(stamp)
        if self._driver.refusal is None:
            self._enabled_at = min(self._enabled_at, now)
        if self._misplaced and not self._driver.bus.enabled:
            self._misplaced = None
        self._driver.keeps_still = bool(self._objection) and self._objection not in self._waived
        if self._is_parking and not self._driver.busy:
            self._is_parking, self._waived = False, set()
            self._failed_parks = self._failed_parks + 1 if self._driver.failure else 0
        if self._driver.busy:
            self._stop_for(None if self._objection in self._waived else self._objection)
        elif now < self._commanded_until:
            self._stop_for(self._hazard)

    @property
    def refusal(self) -> str | None:
        """Why the arm holds, or None."""
        refusal = self._driver.refusal
        if self._park_only and not self._driver.fault:
            return self._park_only
        if self._stopped_for and not self._driver.fault:
            return f"holding, since {self._stopped_for}; keep clear, and call resume"
        if not (refusal or self._reports.has_seen) and self._now < self._enabled_at + _STARTUP:
            return "waiting for the watcher's first view of the table"
        return refusal

    @property
    def state(self) -> ArmState:
        """The state to publish. A misplaced arm is never parked, since it may be in the air."""
        state = self._driver.state
        if state == ArmState.PARKED:
            return ArmState.FAULTED if self._misplaced else state
        is_still = state in (ArmState.HOLDING, ArmState.STOPPED)
        return ArmState.FAULTED if self._park_only and is_still else state

    def distrust(self, reason: str) -> None:
        """Stops the arm, since the cameras contradict its joints. That stops no park."""
        if not self._misplaced and self._driver.state != ArmState.PARKING:
            self._driver.stop()
        self._misplaced = self._misplaced or reason

    def health(self) -> Health:
        health, refusal = self._driver.health(), self.refusal
        if refusal is None or refusal == self._driver.refusal:
            return health
        values = {**health.values, "holding": True}
        # A new error stops every arm, so none is raised once they have set out to park.
        parks = self._driver.state in (ArmState.PARKING, ArmState.PARKED)
        level = ERROR if self._park_only and not parks else WARN
        return replace(health, level=level, summary=refusal, values=values)

    def command(
        self, names: Sequence[str], positions: Sequence[float], age: float, frame: str
    ) -> None:
        """Passes a joint command on, or raises. `frame` is its header's `frame_id`."""
        if self._park_only:
            raise InstructMoveError(self._park_only)
        is_autonomous = frame != interface.OPERATOR_FRAME
        if is_autonomous and (objection := self._objection):
            if self._reports.has_seen and not self._driver.refusal:
                self._stop_for(self._hazard)  # Or the next command after the hand would move it.
            raise InstructMoveError(objection)
        self._driver.command(names, positions, age)
        self._commanded_until = self._now + self._command_timeout if is_autonomous else -np.inf

    def follow(self, goal: TrajectoryGoal, wait: float) -> None:
        if goal.times.size and (objection := self._park_only or self._objection):
            raise TrajectoryError(f"the arm cannot move: {objection}")
        if goal.times.size and not self._driver.refusal:
            path = np.tile(self._driver.bus.measured.position, (1 + len(goal.times), 1))
            path[1:, goal.joints] = goal.points[0]
            path = np.clip(path, self._driver.arm.lower, self._driver.arm.upper)
            if box := find_collision(self._driver.arm, path, self._reports.boxes(self._stamp)):
                raise TrajectoryError(f"it would run into something {where(box)}")
        self._driver.follow(goal, wait)
        self._waived = set()

    def home(self) -> str:
        if objection := self._park_only or self._objection:
            raise InstructMoveError(f"the arm cannot move: {objection}")
        return self._go_to(self._driver.arm.home[:-1], self._boxes(), set())

    def park(self) -> str:
        """Parks the arm. A second call overrules the watcher, or it could never be switched off."""
        is_blocked = self._failed_parks >= _PARK_ATTEMPTS
        doubts = "; ".join(filter(None, (self._objection, _BLOCKED if is_blocked else None)))
        if doubts and not self._driver.refusal:
            advice = "to park all the same, see that the robot's way is clear, and call park"
            self._parking.require(self._now, f"{doubts}; {advice}")
        boxes = [] if is_blocked else self._boxes()
        answer = self._go_to(self._driver.arm.parked, boxes, {self._objection}, then_stop=True)
        self._is_parking = True
        return answer

    def resume(self) -> str:
        self._stopped_for = None
        answer = self._driver.resume()
        return "it can now be parked, and nothing else" if self._misplaced else answer

    @property
    def _park_only(self) -> str | None:
        """Why the arm may do nothing but park."""
        gripper = self._driver.gripper_fault
        return self._misplaced or (gripper and f"{gripper}; park, let it cool, and check its cable")

    @property
    def _objection(self) -> str | None:
        """Why no autonomous motion may be made now."""
        return self._hazard or (REACHING_IN if self.reaching_in else None)

    def _stop_for(self, reason: str | None) -> None:
        if reason:
            self._driver.stop()
            self._stopped_for, self._commanded_until = reason, -np.inf

    def _boxes(self) -> list[Box]:
        """The obstacles. The tracker's come first, since the gripper may hold one of them."""
        reports, stamp = self._reports, self._stamp
        return reports.boxes(stamp, interface.OBJECTS) + reports.boxes(stamp)

    def _go_to(
        self, joints: Array, boxes: list[Box], waived: set[str | None], *, then_stop: bool = False
    ) -> str:
        answer = self._driver.go_to(joints, boxes, then_stop=then_stop)
        self._waived, self._commanded_until = waived, -np.inf
        return answer
