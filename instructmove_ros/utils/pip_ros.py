"""Keeps the pip build of ROS 2 Jazzy apart from another ROS on the same machine, such as Humble.

Neither can load the other's libraries, and Jazzy's discovery messages can crash Humble's nodes.
`make setup` has every Python of `.venv` run this as it starts, so it imports nothing of ours.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

CHOSEN_DOMAIN = "_INSTRUCTMOVE_DOMAIN"
"""The domain that this process or a parent has moved to. A child must not move again."""

_DISTRO = "jazzy"
_INSTALLATIONS = Path("/opt/ros")
# Labs use 0 to 101. These are the other domains whose ports Linux does not hand out at random.
_OWN_DOMAINS = range(215, 233)
_PREFIX_PATHS = ("AMENT_PREFIX_PATH", "COLCON_PREFIX_PATH")
# A discovery server, or a peer in a profile, would lead to the lab's nodes from any domain.
_LABS_SETTINGS = (
    "ROS_DISTRO",
    "ROS_LOCALHOST_ONLY",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_STATIC_PEERS",
    "ROS_SECURITY_ENABLE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
)


def isolate() -> None:
    """Changes the variables of this process and its children, if their ROS is the pip build."""
    distro = os.environ.get("ROS_DISTRO")
    if not find_spec("ros_wheels_bootstrapper") or (distro == _DISTRO and _uses_sourced_ros()):
        return
    sourced = bool(distro) and distro != _DISTRO
    if sourced:
        _forget_sourced_paths()
    if not Path(sys.prefix, "lib", f"lib{os.environ.get('RMW_IMPLEMENTATION')}.so").exists():
        os.environ.pop("RMW_IMPLEMENTATION", None)
    beside_another = sourced or (CHOSEN_DOMAIN not in os.environ and _another_is_installed())
    if beside_another:
        for name in _LABS_SETTINGS:
            os.environ.pop(name, None)
    # Humble may be in a container, where it cannot be seen. So the default domain is never used.
    domain = os.environ.get("ROS_DOMAIN_ID", "").strip()
    if not domain or (beside_another and domain.isdecimal()):
        own = _OWN_DOMAINS[int(domain or 0) % len(_OWN_DOMAINS)]
        os.environ["ROS_DOMAIN_ID"] = os.environ[CHOSEN_DOMAIN] = str(own)


def moved_domain() -> str | None:
    """The present domain, if it is not the one that the user's shell has."""
    chosen = os.environ.get(CHOSEN_DOMAIN)
    return chosen if chosen == os.environ.get("ROS_DOMAIN_ID") else None


def _uses_sourced_ros() -> bool:
    return any(Path(folder, "rclpy").is_dir() for folder in _entries("PYTHONPATH"))


def _another_is_installed() -> bool:
    # Every ROS 2 has an ament index, and no ROS 1 does.
    return any(path.parts[-3] != _DISTRO for path in _INSTALLATIONS.glob("*/share/ament_index"))


def _forget_sourced_paths() -> None:
    """Takes the sourced installation, and the workspaces built on it, off every search path."""
    prefixes = [str(_INSTALLATIONS), *(each for name in _PREFIX_PATHS for each in _entries(name))]

    def is_kept(entry: str) -> bool:
        path = Path(entry)
        return path.is_relative_to(sys.prefix) or not any(map(path.is_relative_to, prefixes))

    dropped = {Path(entry) for entry in _entries("PYTHONPATH") if not is_kept(entry)}
    sys.path[:] = [entry for entry in sys.path if Path(entry) not in dropped]
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", *_PREFIX_PATHS):
        if kept := os.pathsep.join(filter(is_kept, _entries(name))):
            os.environ[name] = kept
        else:
            os.environ.pop(name, None)


def _entries(variable: str) -> list[str]:
    return [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
