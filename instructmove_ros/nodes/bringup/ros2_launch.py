"""Our launches as descriptions for upstream's `ros2 launch`."""

import posixpath
import sys
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
)
from launch.events.process import ShutdownProcess
from launch.logging import get_logger

from instructmove_ros.errors import InstructMoveError, explain
from instructmove_ros.nodes.bringup.launches import LAUNCHES, Launch
from instructmove_ros.nodes.bringup.process import LAUNCHER_VARIABLE, Process

_PACKAGE = "instructmove_ros"
_UPSTREAMS_OWN = ("-", "launch-prefix", "sigterm_timeout:=", "sigkill_timeout:=", "emulate_tty:=")


def describe(name: str) -> LaunchDescription:
    launch = LAUNCHES[name]
    declared = [
        DeclareLaunchArgument(a.name, default_value=a.default, description=a.description)
        for a in launch.arguments
    ]
    # The group keeps our defaults from whatever an including file declares or includes next.
    start = OpaqueFunction(function=_start, args=[launch])
    return LaunchDescription([GroupAction([*declared, start])])


def _start(context: LaunchContext, launch: Launch) -> list[ExecuteProcess]:
    given, alone = context.launch_configurations, _is_on_the_command_line(context)
    if alone:  # Upstream accepts any argument. An including file's are its own to check.
        launch.parse(w for w in sys.argv if ":=" in w and not w.startswith(_UPSTREAMS_OWN))
    values = {argument.name: given[argument.name] for argument in launch.arguments}
    # PushRosNamespace sets this one. As for any node, an absolute namespace overrides it.
    values["namespace"] = posixpath.join(given.get("ros_namespace", ""), values["namespace"])
    try:
        processes = launch.processes(values)
    except OSError as error:
        raise InstructMoveError(explain(error)) from None
    return _Graph(processes, context, alone=alone).actions


def _is_on_the_command_line(context: LaunchContext) -> bool:
    """Whether our file was launched, and not a user's that includes it under the same name."""
    ours = Path(getattr(context.locals, "current_launch_file_path", "")).resolve()
    by_package = _PACKAGE in sys.argv and ours.name in sys.argv
    return by_package or any(Path(w).resolve() == ours for w in sys.argv if w.endswith(ours.name))


class _Graph:
    """Processes that end together, and leave the rest of an including launch running."""

    def __init__(self, processes: list[Process], context: LaunchContext, *, alone: bool) -> None:
        self._alone, self._ending = alone, False
        self.actions = [self._action(p, context.launch_configurations) for p in processes]

    def _action(self, process: Process, given: dict[str, Any]) -> ExecuteProcess:
        rules = [("-r", f"{old}:={new}") for old, new in given.get("ros_remaps", ())]
        command = [*process.command, *(word for rule in rules for word in rule)]
        environment = dict(process.environment)
        if given.get("launch-prefix"):  # Such as gdb, which is then the node's parent.
            del environment[LAUNCHER_VARIABLE]
        elif command[0] == sys.executable:  # `run_node` takes the signal once it is ready to.
            command = ["env", "--block-signal=INT", *command]
        return ExecuteProcess(
            cmd=command,
            name=process.name,
            additional_env=environment,
            output="screen",
            on_exit=lambda event, context: self._on_exit(process, event.returncode, context),
        )

    def _on_exit(self, process: Process, status: int, context: LaunchContext) -> list[EmitEvent]:
        if context.is_shutdown or self._ending:
            return []
        if failure := process.failure(status):
            if self._alone and process.needed:
                raise InstructMoveError(failure)  # The one way to make `ros2 launch` fail.
            get_logger(_PACKAGE).error(failure)
        if not process.needed:
            return []
        self._ending = True
        return [EmitEvent(event=ShutdownProcess(process_matcher=self.actions.__contains__))]
