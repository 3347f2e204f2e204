"""The node that drives one follower arm."""

import time
from contextlib import suppress

from instructmove_ros import clock, interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.arm_state_publisher import ArmStatePublisher
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    ARM,
    RIG_ARGUMENTS,
    parse_arm,
    parse_config,
    startup_timeout,
)
from instructmove_ros.nodes.trajectory_server import TrajectoryServer
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.health import WARN, Health
from instructmove_ros.rig.watching.guard import MotionGuard
from instructmove_ros.rig.watching.reports import WatcherReports
from instructmove_ros.robot.arm_state import ArmState

_BRAKING_TIMEOUT = 3.0


class ArmNode(BaseNode):
    """Runs a `Follower` at the bus's rate, with its topics and services."""

    default_name = "arm"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments((*RIG_ARGUMENTS, ARM))
        config = parse_config(values)
        name = parse_arm(values, config).name
        self.role = f"{name}_arm"  # However the node is named, its fault stops every arm.
        self._driver = driver = Follower(name, config, time.monotonic, startup_timeout(values))
        heard = {t: self.inbox(t, 1) for t in (interface.OBJECTS, interface.OBSTACLES)}
        heard[interface.HAZARD] = self.inbox(interface.HAZARD)
        reports = WatcherReports(lambda topic: heard[topic].take(), config)
        self._guard = guard = MotionGuard(driver, reports, config.limits.command_timeout)
        self._states, self._commands = interface.joint_states(name), interface.joint_command(name)
        self._refused, self._complaint = 0, ""

        self.advertise(self._states)
        self._arm_states = ArmStatePublisher(self, [name])
        self.subscribe(interface.misplacement(name), self._on_misplacement)
        self._command_inbox = self.inbox(self._commands)
        self._trajectories = TrajectoryServer(self, [driver.arm], self._follow)
        self._neighbours = {n: self.inbox(interface.joint_states(n), 1) for n in driver.neighbours}
        self._pages = {t: self.inbox(t) for t in (interface.COLLECTION, interface.EVALUATION)}
        self._asking: Topic | None = None
        for service in (driver.stop, guard.resume, driver.reset, guard.home, guard.park):
            self.offer_trigger(f"{name}/{service.__name__}", service)
        self.every(0.1, self._read_page)
        self.every(0.2, self._look_for_rivals)

    def run(self) -> None:
        refusal, measured_at = None, 0
        for now in self.ticks(self._driver.period):
            self._guard.update(now, clock.now())
            self._read_neighbours(now)
            for data in self._command_inbox.take():
                self._on_command(data)
            self._trajectories.take()
            for reading in self._driver.step():
                names, measured_at = self._driver.arm.joint_names, reading.stamp
                data = messages.joints(reading.stamp, names, reading.position, reading.velocity)
                self.send(self._states, data)
            self._trajectories.report(measured_at)
            self._arm_states.update(self._driver.arm.name, self._guard.state)
            if self._guard.refusal != refusal:
                refusal = self._guard.refusal
                self.report_health()
                if self._guard.state == ArmState.FAULTED:
                    self.get_logger().error(refusal)

    def health(self) -> Health:
        health, complaint, self._complaint = self._guard.health(), self._complaint, ""
        values = {**health.values, "refused_commands": self._refused}
        if complaint and not self._guard.refusal:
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
            if not stamp:
                self._refuse_bag(self._commands)
            age = clock.age(stamp) if stamp else 0
            self._guard.command(command.name, command.position, age, command.header.frame_id)
        except InstructMoveError as error:
            self._refused, self._complaint = self._refused + 1, f"refused a command: {error}"

    def _refuse_bag(self, topic: Topic) -> None:
        """Raises if a bag plays the topic. Nothing else shows that an unstamped message is old."""
        publishers = self.get_publishers_info_by_topic(self.resolve_topic_name(topic.name))
        if any(publisher.node_name.startswith(interface.BAG_PLAYER) for publisher in publishers):
            raise InstructMoveError(f"a bag is playing {topic.name}; use instructmove replay")

    def _on_misplacement(self, data: bytes) -> None:
        topic = interface.misplacement(self._driver.arm.name)
        self._guard.distrust(messages.decode(topic, data).data)

    def _follow(self, arm: str, goal: TrajectoryGoal) -> None:
        if not goal.stamp and goal.times.size:
            self._refuse_bag(interface.joint_trajectory(arm))
        self._guard.follow(goal, -clock.age(goal.stamp) if goal.stamp else 0)

    def _read_neighbours(self, now: float) -> None:
        for name, other in self._driver.neighbours.items():
            topic = interface.joint_states(name)
            for data in self._neighbours[name].take():
                try:
                    other.update(*messages.read_joints(topic, data, other.arm.joint_names), now)
                except InstructMoveError as error:
                    self.warn_throttled(str(error))

    def _read_page(self) -> None:
        """Tells the guard whether a session that is still alive asks someone to reach in."""
        for topic, inbox in self._pages.items():
            for data in inbox.take():
                with suppress(InstructMoveError):
                    status = PageStatus.checked(messages.decode(topic, data).data, "status")
                    self._asking = topic if status.hands else None
        self._guard.reaching_in = bool(self._asking and self.publishers_of(self._asking))


def main() -> None:
    run_node(ArmNode)


if __name__ == "__main__":
    main()
