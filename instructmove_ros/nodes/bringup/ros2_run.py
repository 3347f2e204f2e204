"""What `ros2 run` starts: the node that the script is named for, guarded as a launch guards it."""

import os
import sys
from importlib.metadata import entry_points
from pathlib import Path

from instructmove_ros.errors import EXIT_USER_ERROR, InstructMoveError
from instructmove_ros.nodes.bringup.environment import node_environment

_OWN_BACKEND = {"sim_bridge": "sim", "emulator": "emulated", "cameras": "real"}


def main() -> None:
    name = Path(sys.argv[0]).name
    try:
        os.environ.update(node_environment(os.environ.get("INSTRUCTMOVE_DISCOVERY") or "localhost"))
    except InstructMoveError as error:
        print(f"Error: INSTRUCTMOVE_DISCOVERY: {error}", file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
    # Left to assume sim, a node would treat real arms as simulated ones. Later values win.
    sys.argv[1:1] = ["--ros-args", "-p", f'backend:="{_OWN_BACKEND.get(name, "")}"', "--"]
    entry_points(group="instructmove.nodes")[name].load()()
