"""What finds a way around obstacles, by the name that `planner:=` gives it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.machinery import PathFinder
from importlib.util import find_spec

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.moveit import MoveIt
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.rrt import Search, route, search
from instructmove_ros.robot.embodiment import Robot

Planner = Callable[[Obstacles, Array, Array, np.random.Generator], Array | None]
"""From a start and a goal to waypoints with clear straight lines between them, or None.

A planner that has broken down raises an InstructMoveError.
"""


def require_planner(name: str) -> None:
    """Refuses one that is not installed, and imports nothing."""
    if name == "builtin":
        return
    # Any folder named moveit would pass for the package, so look for the bindings in it.
    package = find_spec("moveit")
    if not (package and PathFinder.find_spec("planning", package.submodule_search_locations or [])):
        raise InstructMoveError(
            "the moveit planner needs moveit_py; run `sudo apt install ros-jazzy-moveit "
            "ros-jazzy-moveit-py` and source ROS, or choose the builtin planner"
        )


def load_planner(name: str, robot: Robot) -> Planner:
    require_planner(name)
    return route if name == "builtin" else MoveIt(robot)


def gradually(
    planner: Planner, obstacles: Obstacles, start: Array, goal: Array, rng: np.random.Generator
) -> Search:
    """Plans without ever holding up the caller.

    The built-in planner works between the pauses, so it always takes the same number of them.
    MoveIt works in its own process, for which a thread waits.
    """
    if planner is route:
        return (yield from search(obstacles, start, goal, rng))
    answer: Future[Array | None] = Future()

    def ask() -> None:
        try:
            answer.set_result(planner(obstacles, start, goal, rng))
        except Exception as error:  # Raised again in the caller's thread.
            answer.set_exception(error)

    # A thread pool would keep a node from ending until the answer came.
    threading.Thread(target=ask, daemon=True).start()
    while not answer.done():
        yield
    return answer.result()
