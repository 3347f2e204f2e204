"""The variables that every node runs with. They are read by rclpy and NumPy as those start."""

import os

from instructmove_ros import clock
from instructmove_ros.errors import choose
from instructmove_ros.utils.paths import share_path


def node_environment(discovery: str) -> dict[str, str]:
    profile = os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE") or share_path("config/fastdds.xml")
    # A sourced ROS sets SUBNET for everyone, which would let a colleague's nodes move the arms.
    discovery = choose("discovery range", discovery, ("localhost", "subnet"))
    # Each of these would override the range. An empty one counts as unset.
    overrides = ["ROS_LOCALHOST_ONLY"]
    if discovery == "localhost":
        overrides += ["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"]
    return {
        **{name: "" for name in overrides if name in os.environ},
        "ROS_AUTOMATIC_DISCOVERY_RANGE": discovery.upper(),
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
        clock.OFFSET_VARIABLE: str(clock.OFFSET),
        "PYTHONUNBUFFERED": "1",
        # Printing an instruction must not end a node in a locale that lacks its letters.
        "PYTHONIOENCODING": os.environ.get("PYTHONIOENCODING") or ":backslashreplace",
        "OPENBLAS_NUM_THREADS": "1",
    }
