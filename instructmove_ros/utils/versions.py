"""The versions of the software that makes a result."""

from functools import cache
from importlib.metadata import version

from instructmove_ros import __version__


@cache
def versions() -> dict[str, str]:
    return {"instructmove_ros": __version__, "mujoco": version("mujoco")}
