"""Takes the arms through their views of the board."""

from collections.abc import Callable
from itertools import pairwise
from typing import Protocol

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.planners import Planner
from instructmove_ros.planning.retiming import CAREFUL_SPEED, retime_path
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import BoardView
from instructmove_ros.rig.calibration.viewpoints import viewpoints
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.limiter import Limits

_JOINT_SPEED = 1.5  # rad/s, of which `retime_path` uses about half.


class CalibrationRig(Protocol):
    """The arms and cameras, as the calibration routine needs them."""

    def state(self) -> Array:
        """The measured configurations of the arms."""

    def play(self, arm: Arm, targets: Array) -> None:
        """Send one target each control period, and return when the arm is at the last."""

    def look(self, camera: str) -> BoardView | None:
        """The board, if it shows in an image that was taken with the arms still."""


def collect(
    rig: CalibrationRig,
    robot: Robot,
    limits: Limits,
    log: Callable[[str], None],
    planner: Planner = plan_path,
) -> list[BoardView]:
    """Moves each wrist camera through its viewpoints, and returns every view of the board.

    The fixed cameras look first and last, with the arms at home and out of the way, so that a board
    which has slipped in between is noticed.
    """
    slow = limits.model_copy(update={"joint_speed": min(limits.joint_speed, _JOINT_SPEED)})
    tours = [
        (camera.name, robot.arms[camera.arm], viewpoints(robot, camera, robot.arms[camera.arm]))
        for camera in robot.cameras.values()
        if camera.arm
    ]
    log("Moving the arms home")
    for arm in robot.arms.values():
        _move(rig, robot, arm, arm.home, slow, planner)
    views = _from_fixed_cameras(rig, robot)
    for camera, arm, stops in tours:
        for number, stop in enumerate(stops, 1):
            _move(rig, robot, arm, stop, slow, planner)
            view = rig.look(camera)
            found = f"{len(view.ids)} corners" if view else "no board"
            log(f"{camera}, view {number} of {len(stops)}: {found}")
            if view:
                views.append(view)
        _move(rig, robot, arm, arm.home, slow, planner)
    return views + _from_fixed_cameras(rig, robot)


def _from_fixed_cameras(rig: CalibrationRig, robot: Robot) -> list[BoardView]:
    views = []
    for name in (camera.name for camera in robot.cameras.values() if camera.arm is None):
        view = rig.look(name)
        if view is None:
            raise InstructMoveError(
                f"the {name} camera cannot read the board; lay it "
                f"{board.PLACE.position[0] * 100:.0f} cm in front of the point between the bases, "
                "uncovered and out of glare, or raise --resolution"
            )
        views.append(view)
    return views


def _move(
    rig: CalibrationRig, robot: Robot, arm: Arm, goal: Array, limits: Limits, planner: Planner
) -> None:
    state = rig.state()
    start = np.clip(state[arm.span], arm.lower, arm.upper)
    path = planner(Obstacles(robot, arm, state, ()), start, goal, np.random.default_rng(0))
    if path is None:
        raise InstructMoveError(
            f"the {arm.name} arm finds no clear path; move the arms apart, and try again"
        )
    # Stopping at each waypoint keeps the arm on the lines that were checked.
    speed = np.array([CAREFUL_SPEED])
    legs = [retime_path(arm, np.stack(leg), speed, limits) for leg in pairwise(path)]
    rig.play(arm, np.vstack(legs))
