"""Takes the arms through their views of the board."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Box, Obstacles
from instructmove_ros.planning.planners import Planner
from instructmove_ros.planning.retiming import CAREFUL_SPEED, retime_path
from instructmove_ros.planning.rrt import plan_path
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.detection import BoardView
from instructmove_ros.rig.calibration.identity import (
    cameras_on,
    cameras_that_see_turn,
    identify,
    small_turn,
)
from instructmove_ros.rig.calibration.stands import stands
from instructmove_ros.rig.calibration.viewpoints import viewpoints
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import Snapshot

_JOINT_SPEED = 1.5  # rad/s, of which `retime_path` uses about half.
_COMMISSION = "`instructmove commission` writes a configuration that mends it"


class CalibrationRig(Protocol):
    """The arms and cameras, as the calibration routine needs them."""

    def state(self) -> Array:
        """The measured configurations of the arms."""

    def play(self, arm: Arm, targets: Array) -> None:
        """Send one target each control period, and return when the arm is at the last."""

    def obstacles(self) -> Sequence[Box]:
        """What the cameras see standing on the table."""

    def pictures(self) -> Snapshot:
        """An image from every camera, taken with the arms still."""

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
    boxes = rig.obstacles()
    tours = [
        (camera.name, arm, viewpoints(robot, camera, arm, boxes))
        for arm in robot.arms.values()
        for camera in cameras_on(robot, arm)
    ]
    log("Turning each base a little, to see which arm and camera is which")
    for arm in robot.arms.values():
        _check_identity(rig, robot, arm, limits)
    log("Moving the robot home")
    for arm in robot.arms.values():
        move_to(rig, robot, arm, arm.home, limits, planner)
    views = _from_fixed_cameras(rig, robot)
    for camera, arm, stops in tours:
        for number, stop in enumerate(stops, 1):
            move_to(rig, robot, arm, stop, limits, planner)
            view = rig.look(camera)
            found = f"{len(view.ids)} corners" if view else "no board"
            log(f"{camera}, view {number} of {len(stops)}: {found}")
            if view:
                views.append(view)
        move_to(rig, robot, arm, arm.home, limits, planner)
    return views + _from_fixed_cameras(rig, robot)


def _check_identity(rig: CalibrationRig, robot: Robot, arm: Arm, limits: Limits) -> None:
    """Raises if the cameras show a swap or miss the turn, so that the arms go no further."""
    before = rig.pictures()
    move_straight(rig, arm, small_turn(arm, before.state[arm.span]), limits)
    seen = identify(robot, arm, before, rig.pictures())
    own = [camera.name for camera in cameras_on(robot, arm)]
    if not (seen.side or seen.camera) and (expected := cameras_that_see_turn(robot, arm, before)):
        raise InstructMoveError(
            f"{' and '.join(expected)} did not see the {arm.name} arm turn, so its bus may drive a "
            "leader or another arm; uncover the cameras, and run `instructmove commission`"
        )
    if seen.side not in (None, arm.name):
        raise InstructMoveError(
            f"the {seen.side} arm moved in place of the {arm.name}, so the buses are swapped; "
            f"{_COMMISSION}"
        )
    if seen.camera not in (None, *own):
        swapped = "those cameras are" if seen.side else "those cameras, or the buses, are"
        raise InstructMoveError(
            f"the {arm.name} arm carries {seen.camera} in place of {' and '.join(own) or 'none'}, "
            f"so {swapped} swapped; {_COMMISSION}"
        )


def _from_fixed_cameras(rig: CalibrationRig, robot: Robot) -> list[BoardView]:
    views = []
    for name in (camera.name for camera in robot.cameras.values() if camera.arm is None):
        view = rig.look(name)
        if view is None:
            raise InstructMoveError(
                f"the {name} camera cannot read the board; lay it {board.place_in_words(robot)}, "
                "uncovered and out of glare, or raise --resolution"
            )
        views.append(view)
    return views


def move_to(
    rig: CalibrationRig, robot: Robot, arm: Arm, goal: Array, limits: Limits, planner: Planner
) -> None:
    """Moves one arm slowly to a configuration, around other arms, stands and what is seen."""
    state = rig.state()
    start = np.clip(state[arm.span], arm.lower, arm.upper)
    obstacles = Obstacles(robot, arm, state, [*rig.obstacles(), *stands(robot)])
    path = planner(obstacles, start, goal, np.random.default_rng(0))
    if path is None:
        raise InstructMoveError(
            f"the {arm.name} arm finds no clear path; clear the table, move other arms away, and "
            "try again"
        )
    # Stopping at each waypoint keeps the arm on the lines that were checked.
    rig.play(arm, np.vstack([_slowly(arm, np.stack(leg), limits) for leg in pairwise(path)]))


def move_straight(rig: CalibrationRig, arm: Arm, goal: Array, limits: Limits) -> None:
    """Makes a motion that is small enough to need no plan, and that no detour may enlarge."""
    start = np.clip(rig.state()[arm.span], arm.lower, arm.upper)
    rig.play(arm, _slowly(arm, np.stack([start, goal]), limits))


def _slowly(arm: Arm, leg: Array, limits: Limits) -> Array:
    slow = limits.model_copy(update={"joint_speed": min(limits.joint_speed, _JOINT_SPEED)})
    return retime_path(arm, leg, np.array([CAREFUL_SPEED]), slow)
