"""One process of a launch: a node of ours, or a program of another ROS package."""

import json
import os
import shutil
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from instructmove_ros import interface
from instructmove_ros.nodes.bringup.arguments import backend_of, defaults
from instructmove_ros.nodes.bringup.environment import node_environment
from instructmove_ros.user_options import Option

LAUNCHER_VARIABLE = "INSTRUCTMOVE_LAUNCHER_PID"
"""A node ends when this process is no longer its parent, so a killed launcher leaves no orphan."""

# ROS gives these absolute names, but two graphs have the same frames.
_MOVED_WITH_NAMESPACE = (interface.TF, interface.TF_STATIC)


@dataclass(frozen=True)
class Process:
    """A command that a launch starts."""

    name: str
    command: list[str]
    environment: dict[str, str]
    """Variables to add to the launcher's."""
    finishes: bool = False
    """Whether it is meant to end by itself."""
    needed: bool = True
    """Whether its end is the whole graph's."""

    def failure(self, status: int) -> str | None:
        """What to tell the user when this process ends while the graph runs."""
        if status == 0 and (self.finishes or not self.needed):
            return None
        how = f"status {status}" if status >= 0 else signal.Signals(-status).name
        result = "so the graph was stopped" if self.needed else "and the graph goes on without it"
        return f"the {self.name} node ended with {how}, {result}"

    def remapped(self, topic: interface.Topic, name: str) -> "Process":
        return replace(self, command=[*self.command, "-r", f"{topic.name}:={name}"])


def node(name: str, module: str, arguments: Iterable[Option], values: dict[str, str]) -> Process:
    parameters = {key: values.get(key, default) for key, default in defaults(arguments).items()}
    # -P keeps a folder such as `launch/` in the working directory from shadowing a package.
    words = [sys.executable, "-P", "-m", module, "--ros-args", "-r", f"__node:={name}"]
    return _process(name, words, parameters, values)


def installed(package: str, executable: str) -> Path | None:
    """Where `ros2 run` would find it."""
    try:
        from ament_index_python import get_package_prefix

        path = Path(get_package_prefix(package), "lib", package, executable)
    except (ImportError, OSError, KeyError):  # No ROS, none sourced, or no such package.
        return None
    return path if os.access(path, os.X_OK) else None


def program(
    name: str, words: Sequence[str | Path], parameters: Mapping[str, object], values: dict[str, str]
) -> Process:
    """Another package's node, on the backend's time. The graph can do without it."""
    # It knows nothing of LAUNCHER_VARIABLE, so the kernel is asked to end it with the launcher.
    tie = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
    parameters = {"use_sim_time": backend_of(values).simulates_time, **parameters}
    # Its name is left alone, since a rule would rename every node that it makes.
    command = [*tie, *map(str, words), "--ros-args"]
    if values["namespace"]:
        command += ["-r", f"{interface.CLOCK.name}:={interface.NAMESPACED_CLOCK.name}"]
    return replace(_process(name, command, parameters, values), needed=False)


def _process(
    name: str, words: list[str], parameters: Mapping[str, object], values: dict[str, str]
) -> Process:
    command = list(words)
    for old, new in _remappings(values).items():
        command += ["-r", f"{old}:={new}"]
    for key, value in parameters.items():
        # rcl reads each value as YAML. Quoted, a folder named `1e3` or `a: b` stays text.
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    environment = node_environment(values["discovery"]) | {LAUNCHER_VARIABLE: str(os.getpid())}
    return Process(name, command, environment)


def _remappings(values: dict[str, str]) -> dict[str, str]:
    names = {"__ns": f"/{values['namespace']}"}
    if values["namespace"]:
        names |= {topic.name: topic.name.removeprefix("/") for topic in _MOVED_WITH_NAMESPACE}
    return names
