"""What `commission`, `calibrate` and `replay` share: each starts a rig, and moves it by itself."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace

import click

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.bringup.arguments import (
    RIG_ARGUMENTS,
    backend_of,
    parse_config,
    tracking_of,
)
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.nodes.bringup.process import node
from instructmove_ros.nodes.bringup.supervisor import supervise
from instructmove_ros.rig.depth_needs import require_tracking
from instructmove_ros.user_options import Option


class RigJob:
    """A backend, and one node that commands it and then ends. Making one checks its settings."""

    def __init__(
        self, name: str, rig: Mapping[str, str], own: Mapping[str, str], without: Collection[str]
    ) -> None:
        """`rig` are arguments of the `robot` launch, and `without` are nodes of it to leave out.

        `own` are the parameters that the node `name` has beyond those of every rig node.
        """
        launch = LAUNCHES["robot"]
        values = launch.values(rig)
        self._real = backend_of(values).moves_real_arms
        if not self._real:
            # A namespace of its own keeps a rehearsal's commands from a real rig on this machine.
            values["namespace"] = values["namespace"] or f"{name}_{os.getpid()}"
        self.processes = [p for p in launch.processes(values) if p.name not in without]
        self.config, self.namespace = parse_config(values), values["namespace"]
        if self.config.arms.wiring == "shared_bus":
            raise InstructMoveError(
                "arms that share a bus with their leaders take no commands; change the wiring"
            )
        if "tracker" not in without and tracking_of(values) == "rgbd":
            require_tracking(self.config, "pass --no-objects")
        arguments = (*RIG_ARGUMENTS, *(Option(key, "", "") for key in own))
        worker = node(name, f"instructmove_ros.nodes.{name}", arguments, values | dict(own))
        self.processes.append(replace(worker, finishes=True))

    def run(self, warning: str, *, yes: bool) -> int:
        """Nothing is started, and so no real arm is enabled, until the user has agreed."""
        click.echo(warning)
        if self._real and not yes and not _agreed():
            raise InstructMoveError("nothing was moved; answer y, or pass --yes")
        return supervise(self.processes)


def _agreed() -> bool:
    try:
        return click.confirm("Move the robot?")
    except click.Abort:
        return False
