"""The node that passes each leader's motion to its follower."""

import math
import time
from functools import partial

from instructmove_ros import clock, interface
from instructmove_ros.data import messages
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import RIG_ARGUMENTS, parse_config
from instructmove_ros.nodes.bringup.teleop_arguments import LEADER
from instructmove_ros.rig.health import OK, WARN, Health, HealthBoard
from instructmove_ros.rig.watching.reports import WatcherReports
from instructmove_ros.robot.embodiment import Arm
from teleop.leaders.engagement import Engagement
from teleop.leaders.stream import SILENCE, LeaderStream
from teleop.nodes.leader_streams import leader_streams

_SHORTEST_PERIOD = 0.004  # Seconds. A faster leader would only flood the driver and the recorder.


class Coupling(BaseNode):
    default_name = "teleop"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments((*RIG_ARGUMENTS, LEADER))
        config, seen = parse_config(values), self.inbox(interface.OBSTACLES)
        self._streams = leader_streams(self, config, values["leader"])
        arms = {stream.arm.name: stream.arm for stream in self._streams}
        reports = WatcherReports(lambda _: seen.take(), config)
        self._engagements = {
            name: Engagement(arm, obstacles=lambda: reports.boxes(clock.now()))
            for name, arm in arms.items()
        }
        self._followers: dict[str, tuple[float, int, Array]] = {}
        self._followed = dict.fromkeys(arms, -math.inf)
        self._board = HealthBoard(self.get_namespace())
        self._holding: str | None = None
        self._reported = ""

        self.advertise(*map(interface.joint_command, arms))
        self._inboxes = {name: self.inbox(interface.joint_states(name), depth=1) for name in arms}
        for stream in self._streams:
            self.subscribe(stream.topic, partial(self._on_leader, stream))
        self.subscribe(interface.DIAGNOSTICS, self._on_diagnostics)
        self.every(0.2, self._report_change)
        if self._streams[0].may_be_silent:
            self.every(0.02, self._approach_silent_leaders)

    def health(self) -> Health:
        self._reported = summary = self._awaited()
        return Health(WARN if summary else OK, summary or "following", {"engaged": not summary})

    def _awaited(self) -> str:
        if self._holding:
            return "waiting for the robot"
        now, waiting = time.monotonic(), []
        for stream in self._streams:
            engagement = self._engagements[stream.arm.name]
            waiting.append(stream.problem(now) or ("" if engagement.engaged else engagement.hint))
        return "; ".join(filter(None, waiting))

    def _report_change(self) -> None:
        if self._awaited() != self._reported:
            self.report_health()

    def _on_diagnostics(self, data: bytes) -> None:
        self._board.update(data, time.monotonic())
        self._holding = self._board.holding()
        if self._holding:
            for engagement in self._engagements.values():
                engagement.release()

    def _on_leader(self, stream: LeaderStream, data: bytes) -> None:
        now = time.monotonic()
        had_problem, is_good = stream.problem(now), stream.add(data, now)
        if had_problem or not is_good:
            self._engagements[stream.arm.name].disengage()
        if not is_good:
            return
        if not stream.foreign or stream.taken >= self._followed[stream.arm.name] + _SHORTEST_PERIOD:
            self._follow(stream.arm, stream.position, stream.taken)

    def _approach_silent_leaders(self) -> None:
        """Goes on approaching an arm in the leader role, which may send nothing while still."""
        now = time.monotonic()
        for stream in self._streams:
            silent = now - stream.received > 0.1 and not stream.problem(now)
            if silent and not self._engagements[stream.arm.name].engaged:
                self._follow(stream.arm, stream.position, now)

    def _follow(self, arm: Arm, leader: Array, taken: float) -> None:
        now, engagement = time.monotonic(), self._engagements[arm.name]
        self._read_follower(arm, now)
        received, stamp, follower = self._followers.get(arm.name, (-math.inf, 0, leader))
        engaged, self._followed[arm.name] = engagement.engaged, taken
        if self._holding or now - received > SILENCE:
            engagement.release()
            return
        command = engagement.follow(leader, follower, taken)
        # On the follower's clock, which in simulation is not the leader's.
        data = messages.joints(stamp, arm.joint_names, command, frame=interface.OPERATOR_FRAME)
        self.send(interface.joint_command(arm.name), data)
        if engagement.engaged != engaged:
            self.report_health()

    def _read_follower(self, arm: Arm, now: float) -> None:
        topic = interface.joint_states(arm.name)
        for data in self._inboxes[arm.name].take():
            position, _ = messages.read_joints(topic, data, arm.joint_names)
            self._followers[arm.name] = now, messages.stamp_of(topic, data), position


def main() -> None:
    run_node(Coupling)


if __name__ == "__main__":
    main()
