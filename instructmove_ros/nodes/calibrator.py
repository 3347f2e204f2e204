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
from instructmove_ros.nodes.base import run_node
from instructmove_ros.nodes.bringup.arguments import RIG_ARGUMENTS, backend_of, parse_config
from instructmove_ros.nodes.session_node import SessionNode
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import BoardView, detect
from instructmove_ros.rig.calibration.joint_history import JointHistory
from instructmove_ros.rig.calibration.output import check_writable, poses_yaml, save, summary
from instructmove_ros.rig.calibration.routine import collect
from instructmove_ros.rig.calibration.solution import solve
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.motion_client import DEVICE_TIMEOUT, MotionClient
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.user_options import Option

_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Option("out", "poses.yaml", "The file to write."),
    Option("square", f"{board.SQUARE * 1000:g}", "The printed size of a square, in millimetres."),
)

_IMAGES = 3  # Tried for each view, since exposure may still be adapting.


class Calibrator(SessionNode):
    """The `CalibrationRig` of a live graph."""

    default_name = "calibrator"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(_ARGUMENTS)
        self._config, backend = parse_config(values), backend_of(values)
        self._out, self._square = Path(values["out"]), board.parse_square(values["square"])
        check_writable(self._out)
        robot = robot_of(self._config.poses)
        self._planner = load_planner(self._config.planner, robot)
        self._monitor = RigMonitor(self, robot, self._config, backend, commands_arms=True)
        self._motion = MotionClient(self._monitor, "calibration")
        self._histories = {name: JointHistory() for name in robot.arms}
        self._joints = {name: self.inbox(interface.joint_states(name)) for name in robot.arms}
        self._latest: dict[Topic, bytes] = {}
        self._camera_topics = [
            kind(name)
            for name in robot.cameras
            for kind in (interface.camera_info, interface.color)
        ]

    def run(self) -> None:
        robot = self._monitor.robot
        self._motion.await_rig(self._silent_camera)
        views = collect(self, robot, self._config.limits, self.say, self._planner)
        found = solve(robot, views, self._square)
        print(summary(found))
        print(save(self._out, poses_yaml(found.poses, self._monitor.backend)))

    def pause(self) -> tuple[float, int]:
        """Also keeps every reading of the joints, of which the monitor has only the latest."""
        times = super().pause()
        for name, arm in self._monitor.robot.arms.items():
            topic = interface.joint_states(name)
            for data in self._joints[name].take():
                position, _ = messages.read_joints(topic, data, arm.joint_names)
                self._histories[name].add(messages.stamp_of(topic, data), position)
        return times

    def state(self) -> Array:
        self._motion.tick()
        return self._monitor.state

    def play(self, arm: Arm, targets: Array) -> None:
        self._motion.play(arm, targets)

    def look(self, camera: str) -> BoardView | None:
        after = max(history.stamp for history in self._histories.values())
        topic, info = interface.color(camera), interface.camera_info(camera)
        for _ in range(_IMAGES):
            after, state = self._await_still_image(topic, after)
            color = messages.read_image(topic, self._latest[topic])
            intrinsics = messages.read_camera_info(info, self._newest(info))
            if color.shape != (intrinsics.height, intrinsics.width, 3):
                raise InstructMoveError(f"the {camera} camera's images do not fit its camera_info")
            if view := detect(camera, state, intrinsics, color):
                return view
        return None

    def _await_still_image(self, topic: Topic, after: int) -> tuple[int, Array]:
        """The stamp and state of the next image after `after` that has the arms at rest."""
        histories, deadline = self._histories.values(), time.monotonic() + DEVICE_TIMEOUT

        def is_newer() -> bool:
            return messages.stamp_of(topic, self._newest(topic)) > after

        def is_measured() -> bool:
            return all(history.stamp >= after for history in histories)

        while time.monotonic() < deadline:
            self._motion.wait(is_newer, f"nothing new has come on {topic.name}; check that camera")
            after = messages.stamp_of(topic, self._latest[topic])
            self._motion.wait(
                is_measured, f"the joint states lag behind {topic.name}; check the clocks"
            )
            arms = [history.still_at(after) for history in histories]
            if len(still := [arm for arm in arms if arm is not None]) == len(arms):
                return after, np.concatenate(still)
        raise InstructMoveError(
            f"after {DEVICE_TIMEOUT:g} s, the arms still shake; steady the table"
        )

    def _silent_camera(self) -> str | None:
        silent = [topic for topic in self._camera_topics if not self._newest(topic)]
        return f"{silent[0].name} is still silent" if silent else None

    def _newest(self, topic: Topic) -> bytes:
        for data in self.receive(topic, 1):
            self._latest[topic] = data
        return self._latest.get(topic, b"")


def main() -> None:
    run_node(Calibrator)


if __name__ == "__main__":
    main()
