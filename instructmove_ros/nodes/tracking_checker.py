"""The node that runs `instructmove doctor --tracking`, and speaks at its terminal."""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import cv2

from instructmove_ros.config import robot_of
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.base import run_node
from instructmove_ros.nodes.bringup.arguments import (
    TRACKING_CHECK_ARGUMENTS,
    backend_of,
    parse_config,
)
from instructmove_ros.nodes.session_node import SessionNode
from instructmove_ros.rig.commissioning.dialogue import Terminal
from instructmove_ros.rig.tracking_check.report import TrackingReport
from instructmove_ros.rig.tracking_check.routine import TrackingCheck
from instructmove_ros.tasks.spec import Spec

_POLL_RATE = 100  # Hz, as the tracker's node looks.


class TrackingChecker(SessionNode):
    """Watches the scene, and leaves its report in a folder."""

    default_name = "tracking_checker"
    sim_polls = 1

    def __init__(self) -> None:
        super().__init__()
        cv2.setNumThreads(1)
        self._values = self.arguments(TRACKING_CHECK_ARGUMENTS)
        if not self._values["spec"]:
            raise InstructMoveError("this node is a part of `instructmove doctor`; run that")
        self._terminal = Terminal() if sys.stdin else None

    def run(self) -> None:
        values = self._values
        config, backend = parse_config(values), backend_of(values)
        self.pace(backend, _POLL_RATE)
        spec = Spec.from_json(values["spec"])
        check = TrackingCheck(self, robot_of(config), backend, spec, print)
        with redirect_stdout(sys.stderr):  # Standard output is for the findings.
            seen = check.run(float(values["wait"]), float(values["seconds"]), self._pressed)
        TrackingReport(seen, config.cameras.rate).save(Path(values["out"]))

    def _pressed(self) -> bool:
        """Whether a line has been typed. Input that has ended, or cannot be read, is no error."""
        if self._terminal:
            with suppress(InstructMoveError, OSError):
                return self._terminal.reply() is not None
            self._terminal = None
            print("There is no terminal to press Enter in, so it will begin by itself.")
        return False


def main() -> None:
    run_node(TrackingChecker)


if __name__ == "__main__":
    main()
