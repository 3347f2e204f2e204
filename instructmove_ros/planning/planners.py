"""The path planners, by the name that `planner:=` gives them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.machinery import PathFinder
from importlib.util import find_spec

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.moveit import MoveItPlanner
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.rrt import PathSearch, plan_path, search_path
from instructmove_ros.robot.embodiment import Robot

Planner = Callable[[Obstacles, Array, Array, np.random.Generator], Array | None]
"""From a start and a goal to waypoints with clear straight lines between them, or None.

A planner that has broken down raises an InstructMoveError.
"""


def require_planner(name: str) -> None:
    """Raise if a planner is not installed, without importing it."""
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
    """The planner named "builtin" or "moveit". The second starts a process."""
    require_planner(name)
    return plan_path if name == "builtin" else MoveItPlanner(robot)


def plan_incrementally(
    planner: Planner, obstacles: Obstacles, start: Array, goal: Array, rng: np.random.Generator
) -> PathSearch:
    """Run a planner as a generator, so that it never blocks the caller.

    The built-in planner works between the yields, so it always takes the same number of them.
    MoveIt works in its own process, for which a thread waits.
    """
    if planner is plan_path:
        return (yield from search_path(obstacles, start, goal, rng))
    result: Future[Array | None] = Future()

    def run() -> None:
        try:
            result.set_result(planner(obstacles, start, goal, rng))
        except Exception as error:  # Raised again in the caller's thread.
            result.set_exception(error)

    # A thread pool would keep a node from ending until the answer came.
    threading.Thread(target=run, daemon=True).start()
    while not result.done():
        yield
    return result.result()
