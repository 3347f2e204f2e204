"""The rig's configuration file. `config/rig.yaml` lists every key with its default."""

from instructmove_ros.config.loading import BACKENDS, load_config, robot_of
from instructmove_ros.config.sections import Config, Poses, Simulation, parse_resolution

__all__ = [
    "BACKENDS",
    "Config",
    "Poses",
    "Simulation",
    "load_config",
    "parse_resolution",
    "robot_of",
]
