"""Refuses what needs a fixed camera with depth, on a rig that has none."""

from instructmove_ros.config import Config, robot_of
from instructmove_ros.errors import InstructMoveError

NO_TABLE_CAMERA = "no fixed camera has depth"


def require_tracking(config: Config, way_out: str) -> None:
    if robot_of(config).table_camera is None:
        raise InstructMoveError(
            f"{NO_TABLE_CAMERA}, so objects cannot be tracked; add a RealSense, or {way_out}"
        )


def require_watching(config: Config) -> None:
    """Every launch with drivers may move an arm by itself, if only to home or park it."""
    if robot_of(config).table_camera is None and not config.cameras.allow_unwatched:
        raise InstructMoveError(
            f"{NO_TABLE_CAMERA}, so an arm that moves by itself would neither stop for a hand nor "
            "avoid what is on the table; add a RealSense, or watch the robot yourself and set "
            "cameras.allow_unwatched: true"
        )
