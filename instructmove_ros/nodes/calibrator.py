"""The node that shows the board to every camera, and writes the poses that it finds.

It only ever sends targets that are close to the arm, so the arms hold wherever it ends.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from instructmove_ros import interface, messages
from instructmove_ros.calibration import board
from instructmove_ros.calibration.detection import View, detect
from instructmove_ros.calibration.output import check_writable, poses_yaml, save, summary
from instructmove_ros.calibration.routine import collect
from instructmove_ros.calibration.solution import solve
from instructmove_ros.calibration.stillness import Readings
from instructmove_ros.config import robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.health import OK, Health, HealthBoard
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.settings import RIG_ARGUMENTS, Argument, parse_config
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import CONTROL_RATE, Arm

_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Argument("out", "poses.yaml", "The file to write."),
    Argument("square", f"{board.SQUARE * 1000:g}", "The printed size of a square, in millimetres."),
)

_START_TIMEOUT = 60.0
_TIMEOUT = 15.0
_MAX_LAG = 0.25  # Radians. Targets wait for an arm that is this far behind them.
_ARRIVED = 0.04  # Radians, which allows for sag. The measured angles are what the fit uses.
_PICTURES = 3  # Tried for each view, since exposure may still be adapting.


class Calibrator(BaseNode):
    default_name = "calibrator"
    status_when_stopped = 130  # Its work is unfinished.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(_ARGUMENTS)
        self._config, self._backend = parse_config(values), values["backend"]
        self._out, self._square = Path(values["out"]), board.parse_square(values["square"])
        check_writable(self._out)
        self._robot = robot = robot_of(self._config.poses)
        self._planner = load_planner(self._config.planner, robot)
        self._health = HealthBoard(self.get_namespace())
        self._readings = {name: Readings() for name in robot.arms}
        self._lenses: dict[str, Intrinsics] = {}
        self._pictures: dict[str, bytes] = {}
        self._doing = "waiting for the rig"

        self.advertise(*map(interface.joint_command, robot.arms))
        self.listen(interface.DIAGNOSTICS, lambda data: self._health.update(data, time.monotonic()))
        self._joints = {name: self.inbox(interface.joint_states(name)) for name in robot.arms}
        self._infos = {name: self.inbox(interface.camera_info(name), 1) for name in robot.cameras}
        self._colors = {name: self.inbox(interface.color(name), 1) for name in robot.cameras}

    def run(self) -> None:
        self._await_rig()
        views = collect(self, self._robot, self._config.limits, self._say, self._planner)
        found = solve(self._robot, views, self._square)
        print(summary(found))
        print(save(self._out, poses_yaml(found.poses, self._backend)))

    def health(self) -> Health:
        return Health(OK, self._doing)

    def state(self) -> Array:
        self._take_joints()
        return np.concatenate([readings.latest for readings in self._readings.values()])

    def play(self, arm: Arm, targets: Array) -> None:
        """When this node or the arm is late, the motion slows down; it never skips ahead."""
        for target in targets:
            self._drive(arm, target, _MAX_LAG)
        self._drive(arm, targets[-1], _ARRIVED)

    def look(self, camera: str) -> View | None:
        after = max(readings.stamp for readings in self._readings.values())
        for _ in range(_PICTURES):
            after, state, data = self._still_picture(camera, after)
            color, lens = messages.read_image(interface.color(camera), data), self._lenses[camera]
            if color.shape != (lens.height, lens.width, 3):
                raise InstructMoveError(
                    f"the {camera} camera's pictures do not fit its camera_info"
                )
            if view := detect(camera, state, lens, color):
                return view
        return None

    def _say(self, text: str) -> None:
        self._doing = text
        print(text)

    def _await_rig(self) -> None:
        commands = [interface.joint_command(name) for name in self._robot.arms]
        states = [interface.joint_states(name) for name in self._robot.arms]

        def missing() -> list[str]:
            self._take_joints()
            for name in self._robot.cameras:
                self._take_picture(name)
            silent = [interface.joint_states(n) for n, r in self._readings.items() if not r.stamp]
            silent += [interface.camera_info(n) for n in self._infos if n not in self._lenses]
            silent += [interface.color(n) for n in self._colors if n not in self._pictures]
            return [topic.name for topic in silent + [t for t in commands if not self.listeners(t)]]

        def problem() -> str:
            errors = self._health.errors(time.monotonic())
            return self._health.holding() or "; ".join(errors) or f"{missing()[0]} is still silent"

        self.wait_for(lambda: not missing() and not self._health.holding(), _START_TIMEOUT, problem)
        for topic in (*states, *commands):
            if self.count_publishers(topic.name) > 1:
                raise InstructMoveError(f"another node also publishes {topic.name}; end it first")

    def _drive(self, arm: Arm, target: Array, tolerance: float) -> None:
        """Send a target each period until the arm is this near it, and at least once."""
        readings = self._readings[arm.name]

        def near() -> bool:
            command = messages.joints(readings.stamp, arm.joint_names, target)
            self.send(interface.joint_command(arm.name), command)
            self._pass_a_period()
            return bool(np.abs(readings.latest - target)[:-1].max() <= tolerance)

        self._repeat(near, f"the {arm.name} arm has not followed; check that nothing is in its way")

    def _still_picture(self, camera: str, after: int) -> tuple[int, Array, bytes]:
        """The stamp, state and message of a picture later than `after`, with the arms at rest."""
        topic, deadline = interface.color(camera), time.monotonic() + _TIMEOUT

        def newer() -> bool:
            self._pass_a_period()
            self._take_picture(camera)
            return messages.stamp_of(topic, self._pictures[camera]) > after

        def measured() -> bool:
            self._pass_a_period()
            return all(readings.stamp >= after for readings in self._readings.values())

        while time.monotonic() < deadline:
            self._repeat(newer, f"nothing new has come on {topic.name}; check that camera")
            after = messages.stamp_of(topic, self._pictures[camera])
            self._repeat(measured, f"the joint states lag behind {topic.name}; check the clocks")
            arms = [readings.still_at(after) for readings in self._readings.values()]
            if len(still := [arm for arm in arms if arm is not None]) == len(arms):
                return after, np.concatenate(still), self._pictures[camera]
        raise InstructMoveError(f"after {_TIMEOUT:g} s, the arms still shake; steady the table")

    def _repeat(self, step: Callable[[], bool], problem: str) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not step():
            if time.monotonic() > deadline:
                raise InstructMoveError(f"after {_TIMEOUT:g} s, {problem}")

    def _pass_a_period(self) -> None:
        end = time.monotonic() + 1 / CONTROL_RATE
        while (left := end - time.monotonic()) > 0:
            self.spin(left)
        self._take_joints()
        if reason := self._health.holding():
            raise InstructMoveError(f"calibration was abandoned, since the arms hold ({reason})")

    def _take_joints(self) -> None:
        for name, arm in self._robot.arms.items():
            topic = interface.joint_states(name)
            for data in self._joints[name].take():
                position, _ = messages.read_joints(topic, data, arm.joint_names)
                self._readings[name].add(messages.stamp_of(topic, data), position)

    def _take_picture(self, camera: str) -> None:
        for data in self._infos[camera].take():
            self._lenses[camera] = messages.read_camera_info(interface.camera_info(camera), data)
        for data in self._colors[camera].take():
            self._pictures[camera] = data


def main() -> None:
    run_node(Calibrator)


if __name__ == "__main__":
    main()
