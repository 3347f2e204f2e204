"""FollowJointTrajectory servers. Importing this needs control_msgs.

They have a node and a thread of their own: rclpy unpacks a whole goal before anything can look at
its size, and the backend's loop must not wait for that.
"""

import queue
import sys
import threading
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

from instructmove_ros import interface
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.planning.execution.trajectory_goal import (
    ErrorCode,
    TrajectoryGoal,
    TrajectoryResult,
    read_tolerances,
    refusal_result,
)
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.snapshot import NANOSECONDS

_FEEDBACK_PERIOD = 0.05  # As ros2_control's.
_SWITCH_INTERVAL = 0.0005  # The loop waits this long for this thread after each system call.
_RESULT_TIMEOUT = 60  # Seconds for which a finished goal is kept, with all its points.
_CLOSE_TIMEOUT = 1.0


class TrajectoryActions:
    """One action server for each arm."""

    def __init__(self, parent: Node, arms: Iterable[Arm]) -> None:
        self._node = node = Node(
            f"{parent.get_name()}_actions",
            namespace=parent.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
        )
        self._requests: queue.SimpleQueue[tuple[str, TrajectoryGoal | TrajectoryResult]] = (
            queue.SimpleQueue()
        )
        self._open: list[tuple[Any, TrajectoryGoal, Future]] = []
        self._servers = [
            ActionServer(
                node,
                FollowJointTrajectory,
                interface.trajectory_action(arm.name),
                partial(self._execute, arm),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=_RESULT_TIMEOUT,
            )
            for arm in arms
        ]
        self._timer = node.every(_FEEDBACK_PERIOD, self._look_after_goals, autostart=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._closing = threading.Event()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def take(self) -> tuple[str, TrajectoryGoal | TrajectoryResult] | None:
        """The next goal with its arm's name, or why it has been refused already."""
        return None if self._requests.empty() else self._requests.get()

    def close(self) -> None:
        self._closing.set()
        self._executor.wake()
        self._thread.join(2 * _CLOSE_TIMEOUT)

    def _spin(self) -> None:
        while not self._closing.is_set():
            self._executor.spin_once(1.0)
        if self._open:  # Their clients would wait for ever.
            for _, goal, _ in self._open:
                goal.outcome = TrajectoryResult(
                    ErrorCode.INVALID_GOAL, "abandoned: the backend is ending"
                )
            deadline = time.monotonic() + _CLOSE_TIMEOUT / 2
            while time.monotonic() < deadline:
                self._executor.spin_once(_FEEDBACK_PERIOD)
        for server in self._servers:
            server.destroy()
        self._node.destroy_node()

    async def _execute(self, arm: Arm, handle: Any) -> Any:
        """Runs one goal. Every goal is accepted, since only a result can say why one is refused."""
        try:
            goal = _read(arm, handle.request)
        except InstructMoveError as error:
            outcome = refusal_result(error)
            self._requests.put((arm.name, outcome))
        else:
            over = Future(executor=self._executor)
            self._open.append((handle, goal, over))
            self._requests.put((arm.name, goal))
            if self._timer.is_canceled():
                self._timer.reset()
            await over
            outcome = over.result()
        if handle.is_cancel_requested:
            handle.canceled()
        elif outcome.code:
            handle.abort()
        else:
            handle.succeed()
        return FollowJointTrajectory.Result(
            error_code=int(outcome.code), error_string=outcome.message
        )

    def _look_after_goals(self) -> None:
        for entry in list(self._open):
            handle, goal, over = entry
            goal.cancelled = handle.is_cancel_requested
            if goal.outcome:
                self._open.remove(entry)
                over.set_result(goal.outcome)
            elif feedback := _feedback(goal):
                handle.publish_feedback(feedback)
        if not self._open:
            self._timer.cancel()


def _read(arm: Arm, request: Any) -> TrajectoryGoal:
    if request.multi_dof_trajectory.points:
        raise InstructMoveError("the arm has no joints for a multi_dof_trajectory")
    tolerances = read_tolerances(
        arm, request.path_tolerance, request.goal_tolerance, request.goal_time_tolerance
    )
    return TrajectoryGoal(arm, request.trajectory, tolerances)


def _feedback(goal: TrajectoryGoal) -> Any:
    if (progress := goal.progress) is None:
        return None
    feedback = FollowJointTrajectory.Feedback(joint_names=goal.names)
    feedback.header.stamp.sec, feedback.header.stamp.nanosec = divmod(goal.measured_at, NANOSECONDS)
    for point, values in (
        (feedback.desired, progress.desired),
        (feedback.actual, progress.actual),
        (feedback.error, progress.desired - progress.actual),
    ):
        point.positions, point.velocities = goal.in_goal_order(values).tolist()
        point.time_from_start = Duration(seconds=progress.seconds).to_msg()
    return feedback
