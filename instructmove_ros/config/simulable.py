"""Refuses a rig's settings that a simulation would otherwise have to ignore."""

from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import CONTROL_RATE


def require_simulable(config: Config, *, generating: bool = False) -> None:
    """Of what `load_config` gives for sim, before anything is simulated."""
    if generating and CONTROL_RATE % config.cameras.rate:
        raise InstructMoveError(
            f"a camera rate of {config.cameras.rate} Hz does not divide the {CONTROL_RATE} Hz of "
            "the simulation; give --camera-rate 30, 15, 10, 6 or 5"
        )
    if not generating and config.cameras.rate < CONTROL_RATE:
        raise InstructMoveError(
            f"cameras.rate is {config.cameras.rate} Hz, and the simulation has a new picture at "
            f"every step; accept that with `simulation: {{camera_rate: {CONTROL_RATE}}}`"
        )
    if config.simulation.vendor_meshes and load_robot(config.robot).driver != "piper":
        raise InstructMoveError(
            f"simulation.vendor_meshes are a PiperX's, and do not fit {config.robot}; remove them"
        )
    if config.poses.scenery:
        config.poses.scenery.load()


def require_builtin_planner(config: Config) -> None:
    """For a job without ROS."""
    if config.planner != "builtin":
        raise InstructMoveError(
            f"planner: {config.planner} needs a live graph; use the evaluate or teleop launch, "
            "or set `simulation: {planner: builtin}`"
        )
