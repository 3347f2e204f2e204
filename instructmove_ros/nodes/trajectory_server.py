"""A backend's trajectory topics, and its actions where control_msgs is installed."""

import struct
from collections.abc import Callable, Iterable

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.planning.execution.trajectory_goal import (
    MAX_POINTS,
    TrajectoryGoal,
    TrajectoryResult,
    check_point_count,
    refusal_result,
)
from instructmove_ros.rig.health import WARN, Health
from instructmove_ros.robot.embodiment import Arm

_MAX_BYTES = 500 * MAX_POINTS  # A point with every field for every joint takes under 400.


class TrajectoryServer:
    """Receives trajectories. Call `take` before each of the backend's steps, `report` after."""

    def __init__(
        self, node: BaseNode, arms: Iterable[Arm], follow: Callable[[str, TrajectoryGoal], None]
    ) -> None:
        self._node, self._arms, self._follow = node, {arm.name: arm for arm in arms}, follow
        self._inboxes = {name: node.inbox(interface.joint_trajectory(name)) for name in self._arms}
        node.advertise(*map(interface.trajectory_command, self._arms))
        self._running: dict[str, TrajectoryGoal] = {}
        self._states = dict.fromkeys(self._arms, "none")
        self._warning = ""
        try:
            from instructmove_ros.nodes.trajectory_actions import TrajectoryActions
        except ImportError:
            self._actions = None
        else:
            self._actions = TrajectoryActions(node, self._arms.values())

    def take(self) -> None:
        """Starts at most one from each source, so that a flood cannot hold up the caller."""
        for name, inbox in self._inboxes.items():
            if (data := next(inbox.take(), None)) is not None:
                self._start(name, self._read(name, data))
        if self._actions and (request := self._actions.take()):
            self._start(*request)

    def report(self, stamp: int) -> None:
        """Publishes each trajectory's progress. `stamp` is that of the step's measurements."""
        for name, goal in list(self._running.items()):
            if goal.outcome:
                del self._running[name]
                self._tell(name, goal.outcome)
            elif goal.progress:
                goal.measured_at = stamp
                data = messages.joints(
                    stamp, self._arms[name].joint_names, goal.progress.desired[0]
                )
                self._node.send(interface.trajectory_command(name), data)

    def added_to(self, health: Health) -> Health:
        """The health, with how each arm's latest trajectory went. A failure warns once."""
        values = {**health.values, **{f"{a}_trajectory": s for a, s in self._states.items()}}
        warning, self._warning = self._warning, ""
        if warning and health.level <= WARN and not values["holding"]:
            return Health(WARN, warning, values)
        return Health(health.level, health.summary, values)

    def close(self) -> None:
        if self._actions:
            self._actions.close()

    def _read(self, name: str, data: bytes) -> TrajectoryGoal | TrajectoryResult:
        try:
            check_point_count(_count_points(data))
            if len(data) > _MAX_BYTES:
                raise InstructMoveError(f"it takes {len(data)} bytes; send at most {_MAX_BYTES}")
            return TrajectoryGoal(
                self._arms[name], messages.decode(interface.joint_trajectory(name), data)
            )
        except InstructMoveError as error:
            return refusal_result(error)

    def _start(self, name: str, goal: TrajectoryGoal | TrajectoryResult) -> None:
        if isinstance(goal, TrajectoryResult):
            self._tell(name, goal)
            return
        try:
            self._follow(name, goal)
        except InstructMoveError as error:
            goal.outcome = refusal_result(error)
        if not goal.outcome:
            self._running[name] = goal
            self._show(name, "following")
            return
        if not goal.times.size:  # To be stopped on request is no failure of the last one.
            self._running.pop(name, None)
        self._tell(name, goal.outcome)

    def _tell(self, name: str, outcome: TrajectoryResult) -> None:
        if outcome.code:
            self._warning = f"a trajectory for the {name} arm was {outcome.message}"
            self._node.get_logger().warning(self._warning)
        self._show(name, outcome.message)

    def _show(self, name: str, state: str) -> None:
        if state != self._states[name]:
            self._states[name] = state
            self._node.report_health()


def _count_points(data: bytes) -> int:
    """A message's number of points, or zero. Decoding them would take long if there are many."""
    number, offset = struct.Struct("<I" if data[1] else ">I"), 12  # Past the stamp.

    def skip_text() -> None:
        nonlocal offset
        offset += 4 + -(-number.unpack_from(data, offset)[0] // 4) * 4

    try:
        skip_text()
        (names,), offset = number.unpack_from(data, offset), offset + 4
        for _ in range(min(names, MAX_POINTS)):
            skip_text()
        return number.unpack_from(data, offset)[0]
    except struct.error:
        return 0
