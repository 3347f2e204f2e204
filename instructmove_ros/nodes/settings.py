"""Launch arguments. The nodes take the same ones as parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from instructmove_ros.config import BACKENDS, Config, load_config, parse_resolution
from instructmove_ros.errors import choose
from instructmove_ros.tasks.families import DEFAULT_TIME_LIMIT
from instructmove_ros.trials.run import Run

_SWITCH = {
    "true": True,
    "false": False,
    "yes": True,
    "no": False,
    "on": True,
    "off": False,
    "1": True,
    "0": False,
}


class Argument(NamedTuple):
    name: str
    default: str
    description: str


NAMESPACE = Argument("namespace", "", "Puts every node and topic under this name.")
DISCOVERY = Argument("discovery", "localhost", "Who may find the nodes: localhost or subnet.")
CONFIG = Argument("config", "", "A rig configuration file; see config/rig.yaml.")
OUT = Argument("out", "", "The run folder. By default, a new one under runs/.")

RIG_ARGUMENTS = (
    Argument("backend", "sim", "What stands behind the topics: sim, emulated or real."),
    CONFIG,
    Argument("resolution", "", "Of every camera, as WIDTHxHEIGHT. By default, the config's."),
)

BACKEND_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Argument("lockstep", "false", "On sim, step an episode only when both arms have a command."),
    Argument("task", "pick_category", "pick_category or place_a2b; several with commas."),
    Argument("split", "seen", "seen, unseen_instance or unseen_category."),
    Argument("seed", "0", "Of the first scene."),
)

TRIAL_ARGUMENTS = (
    *(a._replace(default="true") if a.name == "lockstep" else a for a in BACKEND_ARGUMENTS),
    Argument("policy", "expert", "expert, blind, faulty, idle, or package.module:Class."),
    Argument("episodes", "10", "Trials for each task."),
    Argument("time_limit", f"{DEFAULT_TIME_LIMIT:g}", "Seconds for each trial."),
    Argument("record", "true", "Keep each trial's recording and video."),
    OUT,
)


def parse_config(values: Mapping[str, str]) -> Config:
    """The settings that hold for these `RIG_ARGUMENTS`."""
    path = Path(values["config"]).expanduser() if values["config"] else None
    config = load_config(path, choose("backend", values["backend"], BACKENDS))
    if not values["resolution"]:
        return config
    cameras = config.cameras.model_copy(
        update={"resolution": parse_resolution(values["resolution"])}
    )
    return config.model_copy(update={"cameras": cameras})


def parse_run(given: Mapping[str, str]) -> Run:
    values = {argument.name: argument.default for argument in TRIAL_ARGUMENTS} | dict(given)

    def switch(name: str) -> bool:
        return _SWITCH[choose(f"value for {name}", values[name], _SWITCH)]

    backend, config = choose("backend", values["backend"], BACKENDS), parse_config(values)
    settings = {
        "mode": "lockstep" if switch("lockstep") and backend == "sim" else "real_time",
        "backend": backend,
        "tasks": values["task"].split(","),
        "record": switch("record"),
        "resolution": config.cameras.resolution,
        "config": config,
        **{name: values[name] for name in ("split", "seed", "episodes", "policy", "time_limit")},
    }
    return Run.checked(settings, "")
