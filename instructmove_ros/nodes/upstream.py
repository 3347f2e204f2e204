"""Our launches as descriptions for upstream's `ros2 launch`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.nodes.graph import LAUNCHES, Process


def describe(name: str) -> LaunchDescription:
    arguments = LAUNCHES[name].arguments
    declared = [
        DeclareLaunchArgument(a.name, default_value=a.default, description=a.description)
        for a in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_start, args=[name])])


def _start(context: LaunchContext, name: str) -> list[ExecuteProcess]:
    launch = LAUNCHES[name]
    values = {
        argument.name: context.launch_configurations[argument.name] for argument in launch.arguments
    }
    # Upstream accepts any argument. When this file is included by another, the command line's
    # arguments are that file's to check.
    if any(Path(word).name == f"{name}.launch.py" for word in sys.argv):
        values |= launch.parse(word for word in sys.argv if ":=" in word)
    try:
        processes = launch.processes(values)
    except OSError as error:
        raise InstructMoveError(explain(error)) from None
    return [
        ExecuteProcess(
            cmd=p.command,
            name=p.name,
            additional_env=p.environment,
            output="screen",
            on_exit=partial(_end, p),
        )
        for p in processes
    ]


def _end(process: Process, event: Any, context: LaunchContext) -> Shutdown | None:
    """One node's end is the graph's. Raising is the one way to make `ros2 launch` fail."""
    if context.is_shutdown:
        return None
    if failure := process.failure(event.returncode):
        raise InstructMoveError(failure)
    return Shutdown()
