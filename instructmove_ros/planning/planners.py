"""What finds a way around obstacles, by the name that `planner:=` gives it."""

from collections.abc import Callable

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.paths import route
from instructmove_ros.robot.embodiment import Robot

Planner = Callable[[Obstacles, Array, Array, np.random.Generator], Array | None]
"""From a start and a goal to waypoints with clear straight lines between them, or None."""


def load_planner(name: str, robot: Robot) -> Planner:
    if name != "builtin":
        raise InstructMoveError("planner:=moveit needs moveit_py")
    return route
