"""Lets a process that ROS started under the system's Python use the activated virtual environment.

`ros2`, and every script that `colcon` writes, name the system's Python in their first line, so
activating an environment has no effect on them. Putting it on PYTHONPATH would hand its OpenCV and
protobuf to every other package in the workspace as well.
"""

import os
import site
import sys
from importlib.util import find_spec
from pathlib import Path

from instructmove_ros.errors import EXIT_USER_ERROR

_MARKER_PACKAGE = "mujoco"  # Ubuntu lacks it, so it tells our environment from any other.


def use_active_environment() -> None:
    if sys.prefix != sys.base_prefix:
        return
    if active := os.environ.get("VIRTUAL_ENV"):
        packages = Path(active, "lib", f"python3.{sys.version_info.minor}", "site-packages")
        if (packages / _MARKER_PACKAGE).is_dir():
            _add_before_the_system(packages)
            # A plugin of ros2's or pytest's may have loaded Ubuntu's, too old for pydantic.
            sys.modules.pop("typing_extensions", None)
            # So the nodes and workers that this process starts run in the environment itself.
            sys.executable = str(Path(active, "bin", "python"))
    if "AMENT_PREFIX_PATH" in os.environ and find_spec(_MARKER_PACKAGE) is None:
        print(
            "Error: this Python lacks instructmove_ros's dependencies; in its checkout, run: "
            "make setup && source .venv/bin/activate",
            file=sys.stderr,
        )
        sys.exit(EXIT_USER_ERROR)


def _add_before_the_system(packages: Path) -> None:
    """Put `packages` on `sys.path` after PYTHONPATH, which holds ROS, and before the system's."""
    system = {*site.getsitepackages(), site.getusersitepackages()}
    before = list(sys.path)
    at = next((n for n, folder in enumerate(before) if folder in system), len(before))
    del sys.path[at:]
    site.addsitedir(str(packages))
    sys.path += before[at:]
