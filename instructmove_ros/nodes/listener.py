"""The node that reads one arm without commanding it, or one pair of arms on a shared bus."""

import time
from typing import NoReturn

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.config.arms import leader_role
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.arm_state_publisher import ArmStatePublisher
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    ARM,
    FOLLOWER,
    RIG_ARGUMENTS,
    parse_arm,
    parse_bool,
    parse_config,
    startup_timeout,
)
from instructmove_ros.rig.drivers.arm_driver import SHARED_BUS_WARNING, driver_of
from instructmove_ros.rig.health import ERROR, Health
from instructmove_ros.robot.arm_state import ArmState


class ListenerNode(BaseNode):
    default_name = "listener"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments((*RIG_ARGUMENTS, ARM, FOLLOWER))
        config = parse_config(values)
        self._arm, settings = parse_arm(values, config), config.arms
        name, shared = self._arm.name, settings.wiring == "shared_bus"
        if follower := parse_bool(values, FOLLOWER.name):
            # A follower that is only listened to is read just as on a shared bus.
            settings, shared = settings.model_copy(update={"wiring": "shared_bus"}), False
        bus = settings.buses[name if shared or follower else leader_role(name)]
        listener = driver_of(robot_of(config)).listener
        self._listener = listener(settings, bus, time.monotonic, startup_timeout(values))
        # On a shared bus, what the leader sends is the follower's command.
        self._leader_topics = [] if follower else [interface.leader_states(name)]
        self._leader_topics += [interface.joint_command(name)] if shared else []
        self._follower_topics = [interface.joint_states(name)] if shared or follower else []
        self.advertise(*self._leader_topics, *self._follower_topics)
        if shared:
            self._arm_states = ArmStatePublisher(self, [name])
            self.every(0.2, self._publish_state)
            self.get_logger().warning(SHARED_BUS_WARNING)
            for service in ("stop", "resume", "home", "park"):
                self.offer_trigger(f"{name}/{service}", _refuse)
            self.subscribe(interface.joint_trajectory(name), _refuse)

    def run(self) -> None:
        level = None
        # Waiting on the bus, instead of on a timer, passes each reading on as soon as it comes.
        for _ in self.ticks(0.0005):
            leader, follower = self._listener.step(wait=0.02)
            for topics, readings in (
                (self._leader_topics, leader),
                (self._follower_topics, follower),
            ):
                for reading in readings:
                    data = messages.joints(
                        reading.stamp, self._arm.joint_names, reading.position, reading.velocity
                    )
                    for topic in topics:
                        self.send(topic, data)
            if not leader and self.health().level != level:
                level = self.health().level
                self.report_health()

    def health(self) -> Health:
        return self._listener.health()

    def _publish_state(self) -> None:
        """Says that the arm follows, as on a shared bus it does whatever the host does."""
        faulted = self.health().level == ERROR
        self._arm_states.update(self._arm.name, ArmState.FAULTED if faulted else ArmState.FOLLOWING)

    def close(self) -> None:
        self._listener.close()


def _refuse(_: bytes = b"") -> NoReturn:
    raise InstructMoveError(f"{SHARED_BUS_WARNING}; use the leaders, or the power switch")


def main() -> None:
    run_node(ListenerNode)


if __name__ == "__main__":
    main()
