"""The node that shows the board to every camera, and writes the poses and the scenery."""

from pathlib import Path

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from instructmove_ros.config import robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import run_node
from instructmove_ros.nodes.bringup.arguments import (
    CONFIRMED,
    RIG_ARGUMENTS,
    backend_of,
    parse_bool,
    parse_config,
    require_confirmation,
)
from instructmove_ros.nodes.session_node import SessionNode
from instructmove_ros.planning.planners import load_planner
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.delay_recording import (
    DelayRecording,
    delay_summary,
    stored_delays,
)
from instructmove_ros.rig.calibration.lenses import guessed_lenses, stored_lenses
from instructmove_ros.rig.calibration.live_rig import LiveRig
from instructmove_ros.rig.calibration.output import (
    check_writable,
    poses_yaml,
    save,
    save_scenery,
    summary,
)
from instructmove_ros.rig.calibration.routine import collect
from instructmove_ros.rig.calibration.scenery.building import build_scenery
from instructmove_ros.rig.calibration.scenery.capture import look_around, pictures_without_board
from instructmove_ros.rig.calibration.scenery.photos import photos_of
from instructmove_ros.rig.calibration.solution import solve
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.scenery import Scenery
from instructmove_ros.user_options import Option

_ARGUMENTS = (
    *RIG_ARGUMENTS,
    CONFIRMED,
    Option("out", "poses.yaml", "The file to write."),
    Option("square", f"{board.SQUARE * 1000:g}", "The printed size of a square, in millimetres."),
    Option("scenery", "true", "Also capture the empty table and the surroundings."),
)
_BOARD_TIMEOUT = 90.0  # Seconds for the user to take the board away.


class Calibrator(SessionNode):
    """Runs the calibration routine on a live graph."""

    default_name = "calibrator"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(_ARGUMENTS)
        require_confirmation(values)
        self._config, backend = parse_config(values), backend_of(values)
        self._out, self._square = Path(values["out"]), board.parse_square(values["square"])
        check_writable(self._out)
        self._robot = robot_of(self._config)
        self._planner = load_planner(self._config.planner, self._robot)
        monitor = RigMonitor(self, self._robot, self._config, backend, commands_arms=True)
        self._rig = LiveRig(monitor, "calibration")
        self._captures, self._emulator = parse_bool(values, "scenery"), None
        if backend.emulates_devices:
            self._emulator = self.create_client(SetParameters, "emulator/set_parameters")

    def run(self) -> None:
        self._rig.await_ready()
        config = self._config
        recording = self._rig.recording = DelayRecording()
        views = collect(self._rig, self._robot, config.limits, self.say, self._planner)
        self._rig.recording = None
        found = solve(self._robot, views, self._square, guessed_lenses(config, views))
        print(summary(found))
        lenses = stored_lenses(config, found.lenses)
        poses = found.poses.model_copy(update={"lenses": lenses, "scenery": config.poses.scenery})
        calibrated = robot_of(config, poses)
        meters = {name: recording.meter(calibrated, name) for name in calibrated.cameras}
        print(*delay_summary(meters), sep="\n")
        poses = poses.model_copy(update={"delays": stored_delays(config.poses.delays, meters)})
        try:
            if self._captures:
                scenery = self._capture(calibrated, found.board)
                poses = poses.model_copy(update={"scenery": save_scenery(self._out, scenery)})
        finally:  # The poses stand even if the arms are stopped on their way round.
            backend = self._rig.monitor.backend
            print(save(self._out, poses_yaml(poses, backend, self._out.parent)))

    def _capture(self, calibrated: Robot, sheet: Array) -> Scenery:
        # The drivers' limiters still have the old poses, so the paths are planned with those.
        pictures = look_around(self._rig, self._robot, self._config.limits, self.say, self._planner)
        before = self._rig.pictures()
        self.say(f"The robot will not move again. Take the board away within {_BOARD_TIMEOUT:g} s")
        if self._emulator:
            parameter = Parameter("inject", value="board remove").to_parameter_msg()
            self._emulator.call_async(SetParameters.Request(parameters=[parameter]))
        try:
            last = pictures_without_board(self._rig, calibrated, sheet, before, _BOARD_TIMEOUT)
        except InstructMoveError as error:  # Such as a stop, pressed before reaching in.
            last = None
            self.say(str(error))
        if last is None:
            self.say("The board was not seen to go, so the table under it is filled in")
        scenery, seen = build_scenery(photos_of(calibrated, pictures, sheet, last))
        print(f"Scenery: {seen:.0%} of the work area was seen, and the rest is filled in")
        return scenery


def main() -> None:
    run_node(Calibrator)


if __name__ == "__main__":
    main()
