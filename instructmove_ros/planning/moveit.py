"""The MoveIt planner: a client of moveit_server.py, which checks paths as the limiter will."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.planning.moveit_config import arm_group, planning_parameters
from instructmove_ros.planning.moveit_scene import obstacle_names, planning_scene
from instructmove_ros.planning.obstacles import Obstacles
from instructmove_ros.planning.rrt import densify, required_gaps, with_opening
from instructmove_ros.robot.embodiment import Robot

_SERVER = (sys.executable, "-P", "-m", "instructmove_ros.planning.moveit_server")
_START_TIMEOUT = 60.0
_GRACE = 20.0  # Seconds beyond the planning time, since OMPL always shortens a path once.
_ATTEMPTS = 3  # Paths to ask for, if they come too close to something.
_TOLERANCE = 0.002  # Metres, for what lies between the states that OMPL checks.
_CAUSES = {  # By moveit_msgs/MoveItErrorCodes.
    -6: "its time ran out",
    -10: "the arm starts in collision with itself",
    -27: "the goal is in collision",
}

_log = logging.getLogger(__name__)


class _Server:
    """A running moveit_server. It ends with this object, and with this process."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        stack = ExitStack()
        self._end = weakref.finalize(self, stack.close)
        self._output = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))  # noqa: SIM115
        # A socket, since a pipe has no timeouts.
        self._socket, theirs = socket.socketpair()
        self._responses = stack.enter_context(self._socket).makefile(encoding="utf-8")
        with theirs:
            # In a session of its own it never sees Ctrl-C, which is for our node to handle.
            self._process = process = subprocess.Popen(
                _SERVER,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._output,
                # Keeps its node out of every ROS graph.
                env=os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
                start_new_session=True,
            )
        stack.callback(process.wait, _GRACE)
        stack.callback(process.kill)
        self.call(parameters, _START_TIMEOUT)

    def call(self, request: dict[str, Any], timeout: float) -> dict[str, Any]:
        """Send a request and return the response. After an error, the server has ended."""
        self._output.truncate(0)
        try:
            self._socket.settimeout(timeout)
            self._socket.sendall(json.dumps(request).encode() + b"\n")
            return json.loads(self._responses.readline())
        except TimeoutError:
            cause = f"has not answered in {timeout:g} s"
        except (OSError, ValueError):
            cause = f"has ended ({self._exit_reason()})"
        self._end()
        raise InstructMoveError(
            f"MoveIt {cause}; check its installation and config/moveit, "
            "or choose the builtin planner"
        )

    def _exit_reason(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            if (status := self._process.wait(1)) < 0:
                return signal.Signals(-status).name
        self._output.seek(0)
        lines = [line.strip() for line in self._output if line.strip() and "[INFO]" not in line]
        return lines[-1][:300] if lines else "without a word"


class MoveItPlanner:
    """A `Planner` that uses MoveIt, and logs why it finds no path. OMPL ignores `rng`."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._parameters = robot, planning_parameters(robot)
        # Its paths are timed by `travel`, as the built-in planner's are.
        self._parameters["ompl"].pop("response_adapters", None)
        self._timeout = self._parameters["plan_request_params"]["planning_time"] + _GRACE
        self._server: _Server | None = _Server(self._parameters)
        self._lock = threading.Lock()

    def __call__(
        self, obstacles: Obstacles, start: Array, goal: Array, rng: np.random.Generator
    ) -> Array | None:
        found = self._find(obstacles, start, goal)
        if isinstance(found, str):
            _log.warning("MoveIt has no path for the %s arm: %s", obstacles.arm.name, found)
            return None
        return found

    def _find(self, obstacles: Obstacles, start: Array, goal: Array) -> Array | str:
        """Waypoints, or the reason for none."""
        needed = required_gaps(obstacles, start, goal)
        if needed is None:
            return "the goal is inside the table, its own base or an object"
        # OMPL would wave the fingers about, and drop what they hold. So they move at one end only.
        for opening in (start[-1], goal[-1]):
            ends = with_opening(np.stack([start[:-1], goal[:-1]]), opening)
            legs = np.stack([start, ends[0]]), np.stack([ends[1], goal])
            between = required_gaps(obstacles, *ends)
            if between is not None and not any(_too_close(obstacles, leg, needed) for leg in legs):
                break
        else:
            return "the fingers have no room to move at either end"
        needed = np.minimum(needed, between)
        request = self._request(obstacles, ends, needed)
        for _ in range(_ATTEMPTS):
            response = self._call(request)
            if response["path"] is None:
                return _CAUSES.get(response["code"], f"it found none (code {response['code']})")
            turns = with_opening(np.array(response["path"])[1:-1], opening)
            first, last = (leg if np.ptp(leg[:, -1]) else leg[:1] for leg in legs)
            path = np.vstack([first, turns, last])
            if not (obstacle := _too_close(obstacles, path, needed)):
                return path
        return f"its paths come too close to {obstacle}"

    def _request(self, obstacles: Obstacles, ends: Array, needed: Array) -> dict[str, Any]:
        arm = obstacles.arm
        # A measured joint can be just out of range, which MoveIt refuses.
        states = np.tile(self._robot.home, (2, 1))
        states[:, arm.span] = np.clip(ends, arm.lower, arm.upper)
        return {
            "group": arm_group(arm),
            "start": self._robot.link_positions(states[0]),
            "goal": self._robot.link_positions(states[1]),
            **planning_scene(self._robot, obstacles, states[0, arm.span], needed),
        }

    def _call(self, request: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            # A server that fails is not put back, so the next request starts another.
            server, self._server = self._server or _Server(self._parameters), None
            response = server.call(request, self._timeout)
            self._server = server
        return response


def _too_close(obstacles: Obstacles, path: Array, needed: Array) -> str | None:
    """The obstacle to which a path comes much closer than was asked."""
    names = obstacle_names(obstacles)
    # A box that the arm starts in is shrunk, and its corners then give way more than its faces.
    overlap = np.array([2 if name.startswith("object") else 1 for name in names])
    least = np.minimum(needed / 2, needed * overlap) - _TOLERANCE
    spare = obstacles.gaps(densify(obstacles.arm, path)).min(axis=0) - least
    return names[spare.argmin()] if spare.min() < 0 else None
