"""How a node that has the rig to itself hears the arms, and leads one along planned targets.

It only ever sends targets that are close to the arm, so the arms hold wherever it ends.
"""

import time
from collections.abc import Callable

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.rig.health import HealthBoard
from instructmove_ros.rig.joint_history import JointHistory
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm, Robot

TIMEOUT = 15.0
"""Seconds for an arm or a camera to do its part."""

_START_TIMEOUT = 60.0
_MAX_LAG = 0.25  # Radians. Targets wait for an arm that is this far behind them.
_ARRIVED = 0.04  # Radians, which allows for sag.


class MotionClient:
    def __init__(self, node: BaseNode, robot: Robot, backend: str, work: str) -> None:
        """`work` names what is abandoned if the arms are stopped."""
        self._node, self._robot, self._work = node, robot, work
        self._drivers = 1 if backend == "sim" else len(robot.arms)
        self._health = HealthBoard(node.get_namespace())
        self.readings = {name: JointHistory() for name in robot.arms}

        node.advertise(*map(interface.joint_command, robot.arms))
        node.listen(interface.DIAGNOSTICS, lambda data: self._health.update(data, time.monotonic()))
        self._joints = {name: node.inbox(interface.joint_states(name)) for name in robot.arms}

    def await_rig(self, also_silent: Callable[[], list[Topic]] = list) -> None:
        node, health = self._node, self._health
        commands = [interface.joint_command(name) for name in self._robot.arms]
        states = [interface.joint_states(name) for name in self._robot.arms]

        def missing() -> list[str]:
            self._take_joints()
            silent = [interface.joint_states(n) for n, r in self.readings.items() if not r.stamp]
            silent += also_silent() + [topic for topic in commands if not node.listeners(topic)]
            unreported = health.reporting_arms(time.monotonic()) < self._drivers
            return [topic.name for topic in silent + [interface.DIAGNOSTICS] * unreported]

        def problem() -> str:
            errors = health.errors(time.monotonic())
            return health.holding() or "; ".join(errors) or f"{missing()[0]} is still silent"

        node.wait_for(lambda: not missing() and not health.holding(), _START_TIMEOUT, problem)
        health.take_hold()  # Drivers hold while they start.
        for topic in (*states, *commands):
            if node.publishers_of(topic) > 1:
                raise InstructMoveError(f"another node also publishes {topic.name}; end it first")

    def state(self) -> Array:
        self._take_joints()
        return np.concatenate([readings.latest for readings in self.readings.values()])

    def send(self, arm: Arm, target: Array) -> None:
        """A joint whose target is NaN is left out."""
        given = np.isfinite(target)
        names = [name for name, kept in zip(arm.joint_names, given, strict=True) if kept]
        command = messages.joints(self.readings[arm.name].stamp, names, target[given])
        self._node.send(interface.joint_command(arm.name), command)

    def play(self, arm: Arm, targets: Array) -> None:
        """When this node or the arm is late, the motion slows down; it never skips ahead."""
        self.pass_a_period()  # Planning has left the readings stale, and may have hidden a stop.
        for target in targets:
            self._drive(arm, target, _MAX_LAG)
        self._drive(arm, targets[-1], _ARRIVED)

    def repeat(self, step: Callable[[], bool], problem: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not step():
            if time.monotonic() > deadline:
                raise InstructMoveError(f"after {TIMEOUT:g} s, {problem}")

    def pass_a_period(self) -> None:
        end = time.monotonic() + 1 / CONTROL_RATE
        while (left := end - time.monotonic()) > 0:
            self._node.spin(left)
        self.hear()

    def hear(self) -> None:
        """Takes the new readings, and raises once the arms have been stopped or have faulted."""
        self._take_joints()
        if held := self._health.take_hold():
            raise InstructMoveError(f"{self._work} was abandoned, since the arms hold ({held})")

    def _drive(self, arm: Arm, target: Array, tolerance: float) -> None:
        """Send a target each period until the arm is this near it, and at least once."""

        def near() -> bool:
            self.send(arm, target)
            self.pass_a_period()
            return bool(np.abs(self.readings[arm.name].latest - target)[:-1].max() <= tolerance)

        self.repeat(near, f"the {arm.name} arm has not followed; check that nothing is in its way")

    def _take_joints(self) -> None:
        for name, arm in self._robot.arms.items():
            topic = interface.joint_states(name)
            for data in self._joints[name].take():
                position, _ = messages.read_joints(topic, data, arm.joint_names)
                self.readings[name].add(messages.stamp_of(topic, data), position)
