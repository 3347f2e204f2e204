"""The processes of `instructmove doctor --tracking`. No arm's driver is among them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from instructmove_ros import user_options
from instructmove_ros.config import robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.bringup.arguments import (
    ARM,
    FOLLOWER,
    RIG_ARGUMENTS,
    TRACKING_CHECK_ARGUMENTS,
    backend_of,
    parse_config,
)
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.nodes.bringup.process import node
from instructmove_ros.nodes.bringup.supervisor import supervise
from instructmove_ros.rig.depth_needs import require_tracking
from instructmove_ros.rig.drivers import doctor
from instructmove_ros.rig.drivers.check_result import CheckResult
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.workspace import workspace_of

_SOURCES = "sim_bridge", "emulator", "cameras"  # Of the `robot` launch's nodes.
_CHECKER = "tracking_checker"


class TrackingJob:
    """One run. Making one checks its settings, and chooses its scene."""

    def __init__(self, rig: Mapping[str, str], objects: str, task: str | None, seed: int) -> None:
        """`rig` are arguments of the `robot` launch. By default the task is the first possible."""
        # A namespace of its own keeps it out of any launch's topics.
        own = {"namespace": f"doctor_{os.getpid()}", "planner": "builtin"}
        self._values = values = LAUNCHES["robot"].values({**rig, **own})
        self._backend, self._config = backend_of(values), parse_config(values)
        require_tracking(self._config, "leave out --tracking")
        self._processes = [p for p in LAUNCHES["robot"].processes(values) if p.name in _SOURCES]
        for arm in robot_of(self._config).arms if self._backend.has_drivers else ():
            module, arguments = "instructmove_ros.nodes.listener", (*RIG_ARGUMENTS, ARM, FOLLOWER)
            listening = values | {ARM.name: arm, FOLLOWER.name: "true"}
            self._processes.append(node(f"{arm}_arm", module, arguments, listening))
        scenes = {"robot": self._config.robot, "workspace": workspace_of(self._config)}
        self.spec = _scene(Conditions.checked(scenes | {"objects": objects}, ""), task, seed)

    def check_devices(self) -> Iterator[CheckResult]:
        """`doctor`'s checks of a real rig's arms and cameras, where they find a problem."""
        if self._backend.moves_real_arms:
            followers = self._config.arms.model_copy(update={"leaders": False})
            checks = doctor.check_devices(self._config.model_copy(update={"arms": followers}))
            yield from (check for check in checks if check.level == "problem")

    def check_calibration(self) -> Iterator[CheckResult]:
        if self._backend.moves_real_arms:
            yield doctor.check_calibration(self._config)

    def run(self, folder: Path, wait: float, seconds: float) -> int:
        """Returns the exit status. If that is 0, the report is in `folder`."""
        own = {"spec": self.spec.model_dump_json(), "out": str(folder)}
        values = self._values | own | {"wait": str(wait), "seconds": str(seconds)}
        module = f"instructmove_ros.nodes.{_CHECKER}"
        checker = replace(node(_CHECKER, module, TRACKING_CHECK_ARGUMENTS, values), finishes=True)
        folder.mkdir(parents=True)
        try:
            return supervise([*self._processes, checker], reads_input=_CHECKER)
        finally:
            with suppress(OSError):  # It stays if it holds a report.
                folder.rmdir()


def _scene(conditions: Conditions, task: str | None, seed: int) -> Spec:
    if task:
        return conditions.spec_of(task, seed)
    causes = []
    for name in dict.fromkeys([user_options.TASK.default, *TASKS]):
        try:
            return conditions.spec_of(name, seed)
        except InstructMoveError as error:
            causes.append(str(error))
    raise InstructMoveError(f"{causes[0]}; nor is another task possible, as `objects list` shows")
