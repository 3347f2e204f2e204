"""The node that drives one follower arm."""

import time

from instructmove_ros import clock, interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    ARM,
    RIG_ARGUMENTS,
    parse_config,
    startup_timeout,
)
from instructmove_ros.nodes.trajectory_server import TrajectoryServer
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.health import WARN, Health
from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.robot.snapshot import NANOSECONDS

_BRAKING_TIMEOUT = 3.0
_OBJECTS_TIMEOUT = 2 * NANOSECONDS


class ArmNode(BaseNode):
    """Runs a `Follower` at the bus's rate, with its topics and services."""

    default_name = "arm"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments((*RIG_ARGUMENTS, ARM))
        arms = dict(load_robot().arms)
        name = arms.pop(choose("arm", values["arm"], arms)).name
        (self._other,) = arms.values()
        self.role = f"{name}_arm"  # However the node is named, its fault stops the other arm.
        self._driver = driver = Follower(
            name, parse_config(values), time.monotonic, startup_timeout(values)
        )
        self._states, self._commands = interface.joint_states(name), interface.joint_command(name)
        self._refused, self._complaint = 0, ""

        self.advertise(self._states)
        self._command_inbox = self.inbox(self._commands)
        self._trajectories = TrajectoryServer(self, [driver.arm], self._follow)
        self._neighbour_inbox = self.inbox(interface.joint_states(self._other.name), depth=1)
        self._objects_inbox = self.inbox(interface.OBJECTS, depth=1)
        self._objects: list[bytes] = []
        for service in (driver.stop, driver.resume, driver.reset):
            self.offer_trigger(f"{name}/{service.__name__}", service)
        self.offer_trigger(f"{name}/home", lambda: self._go_to(driver.arm.home[:-1]))
        self.offer_trigger(f"{name}/park", lambda: self._go_to(driver.arm.parked, then_stop=True))
        self.every(0.2, self._look_for_rivals)

    def run(self) -> None:
        refusal, measured_at = None, 0
        for _ in self.ticks(self._driver.period):
            self._read_neighbour()
            for data in self._command_inbox.take():
                self._on_command(data)
            self._trajectories.take()
            for reading in self._driver.step():
                names, measured_at = self._driver.arm.joint_names, reading.stamp
                data = messages.joints(reading.stamp, names, reading.position, reading.velocity)
                self.send(self._states, data)
            self._trajectories.report(measured_at)
            if self._driver.refusal != refusal:
                refusal = self._driver.refusal
                self.report_health()
                if self._driver.fault:
                    self.get_logger().error(refusal)

    def health(self) -> Health:
        health, complaint, self._complaint = self._driver.health(), self._complaint, ""
        values = {**health.values, "refused_commands": self._refused}
        if complaint and not self._driver.refusal:
            health = Health(WARN, complaint)
        return self._trajectories.added_to(Health(health.level, health.summary, values))

    def close(self) -> None:
        """Brakes, and leaves the arm enabled and holding."""
        self._driver.stop()
        deadline = time.monotonic() + _BRAKING_TIMEOUT
        while not self._driver.still and time.monotonic() < deadline:
            self._driver.step()
            time.sleep(self._driver.period)
        self._driver.bus.close()
        self._trajectories.close()

    def _look_for_rivals(self) -> None:
        self._driver.contested = self.count_publishers(self._states.name) > 1

    def _on_command(self, data: bytes) -> None:
        try:
            command = messages.decode(self._commands, data)
            stamp = messages.stamp_of(self._commands, data)
            self._driver.command(command.name, command.position, clock.age(stamp) if stamp else 0)
        except InstructMoveError as error:
            self._refused, self._complaint = self._refused + 1, f"refused a command: {error}"

    def _follow(self, _: str, goal: TrajectoryGoal) -> None:
        self._driver.follow(goal, -clock.age(goal.stamp) if goal.stamp else 0)

    def _read_neighbour(self) -> None:
        topic = interface.joint_states(self._other.name)
        for data in self._neighbour_inbox.take():
            try:
                self._driver.update_neighbour(
                    *messages.read_joints(topic, data, self._other.joint_names)
                )
            except InstructMoveError as error:
                self.warn_throttled(str(error))

    def _go_to(self, joints: Array, *, then_stop: bool = False) -> str:
        # Kept, since another call may come before the tracker has published again.
        self._objects = list(self._objects_inbox.take()) or self._objects
        boxes = [
            Box(pose.matrix, size)
            for data in self._objects
            if clock.now() - messages.stamp_of(interface.OBJECTS, data) < _OBJECTS_TIMEOUT
            for pose, size in messages.read_boxes(data)
        ]
        return self._driver.go_to(joints, boxes, then_stop=then_stop)


def main() -> None:
    run_node(ArmNode)


if __name__ == "__main__":
    main()
