"""The node that shows the board to every camera, and writes the poses that it finds."""

import time
from pathlib import Path

import numpy as np

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.base import BaseNode, run_node
from instructmove_ros.nodes.bringup.arguments import (
    RIG_ARGUMENTS,
    Argument,
    backend_of,
    parse_config,
)
from instructmove_ros.nodes.motion_client import TIMEOUT, MotionClient
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import BoardView, detect
from instructmove_ros.rig.calibration.output import check_writable, poses_yaml, save, summary
from instructmove_ros.rig.calibration.routine import collect
from instructmove_ros.rig.calibration.solution import solve
from instructmove_ros.rig.health import OK, Health
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Arm

_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Argument("out", "poses.yaml", "The file to write."),
    Argument("square", f"{board.SQUARE * 1000:g}", "The printed size of a square, in millimetres."),
)

_IMAGES = 3  # Tried for each view, since exposure may still be adapting.


class Calibrator(BaseNode):
    default_name = "calibrator"
    status_when_stopped = 130  # Its work is unfinished.

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(_ARGUMENTS)
        self._config, self._backend = parse_config(values), backend_of(values)
        self._out, self._square = Path(values["out"]), board.parse_square(values["square"])
        check_writable(self._out)
        self._robot = robot = robot_of(self._config.poses)
        self._planner = load_planner(self._config.planner, robot)
        self._mover = MotionClient(self, robot, self._backend, "calibration")
        self._intrinsics: dict[str, Intrinsics] = {}
        self._images: dict[str, bytes] = {}
        self._doing = "waiting for the rig"

        self._infos = {name: self.inbox(interface.camera_info(name), 1) for name in robot.cameras}
        self._colors = {name: self.inbox(interface.color(name), 1) for name in robot.cameras}

    def run(self) -> None:
        self._mover.await_rig(self._silent_cameras)
        views = collect(self, self._robot, self._config.limits, self._say, self._planner)
        found = solve(self._robot, views, self._square)
        print(summary(found))
        print(save(self._out, poses_yaml(found.poses, self._backend)))

    def health(self) -> Health:
        return Health(OK, self._doing)

    def state(self) -> Array:
        return self._mover.state()

    def play(self, arm: Arm, targets: Array) -> None:
        self._mover.play(arm, targets)

    def look(self, camera: str) -> BoardView | None:
        after = max(readings.stamp for readings in self._mover.readings.values())
        for _ in range(_IMAGES):
            after, state, data = self._still_image(camera, after)
            color, intrinsics = (
                messages.read_image(interface.color(camera), data),
                self._intrinsics[camera],
            )
            if color.shape != (intrinsics.height, intrinsics.width, 3):
                raise InstructMoveError(f"the {camera} camera's images do not fit its camera_info")
            if view := detect(camera, state, intrinsics, color):
                return view
        return None

    def _say(self, text: str) -> None:
        self._doing = text
        print(text)

    def _silent_cameras(self) -> list[Topic]:
        for name in self._robot.cameras:
            self._take_image(name)
        silent = [interface.camera_info(n) for n in self._infos if n not in self._intrinsics]
        return silent + [interface.color(n) for n in self._colors if n not in self._images]

    def _still_image(self, camera: str, after: int) -> tuple[int, Array, bytes]:
        """The stamp, state and message of an image later than `after`, with the arms at rest."""
        mover, topic, deadline = self._mover, interface.color(camera), time.monotonic() + TIMEOUT

        def newer() -> bool:
            mover.pass_a_period()
            self._take_image(camera)
            return messages.stamp_of(topic, self._images[camera]) > after

        def measured() -> bool:
            mover.pass_a_period()
            return all(readings.stamp >= after for readings in mover.readings.values())

        while time.monotonic() < deadline:
            mover.repeat(newer, f"nothing new has come on {topic.name}; check that camera")
            after = messages.stamp_of(topic, self._images[camera])
            mover.repeat(measured, f"the joint states lag behind {topic.name}; check the clocks")
            arms = [readings.still_at(after) for readings in mover.readings.values()]
            if len(still := [arm for arm in arms if arm is not None]) == len(arms):
                return after, np.concatenate(still), self._images[camera]
        raise InstructMoveError(f"after {TIMEOUT:g} s, the arms still shake; steady the table")

    def _take_image(self, camera: str) -> None:
        for data in self._infos[camera].take():
            self._intrinsics[camera] = messages.read_camera_info(
                interface.camera_info(camera), data
            )
        for data in self._colors[camera].take():
            self._images[camera] = data


def main() -> None:
    run_node(Calibrator)


if __name__ == "__main__":
    main()
