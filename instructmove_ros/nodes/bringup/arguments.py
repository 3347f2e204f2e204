"""Launch arguments. The nodes take the same ones as parameters."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from instructmove_ros.config import BACKENDS, Buses, CamerasConfig, Config, load_config
from instructmove_ros.data.results_folder import new_folder
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.evaluation.collection_config import LEADERS, CollectionConfig
from instructmove_ros.evaluation.plan.design import MAY_CHANGE, Plan
from instructmove_ros.evaluation.policy_probe import first_seed
from instructmove_ros.evaluation.run import Run
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.randomization import KINDS
from instructmove_ros.tasks.robofollow.cells import IN_BRIEF, TRAIN, round_size
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.tasks.seeds import EVALUATION_SEED
from instructmove_ros.tasks.user_instructions import read_instructions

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


DISCOVERY = Argument("discovery", "localhost", "Who may find the nodes: localhost or subnet.")
OUT = Argument("out", "", "The run folder. By default, a new one under runs/.")
ROBOT = Argument("robot", "dual_piperx", "dual_piperx, or on sim also franka.")
TRACKING = Argument(
    "tracking", "", "Where object poses come from: truth, or rgbd, as always on real."
)

RIG_ARGUMENTS = (
    Argument("backend", "sim", "What stands behind the topics: sim, emulated or real."),
    Argument("config", "", "A rig configuration file; see config/rig.yaml."),
    Argument("resolution", "", "WIDTHxHEIGHT. By default the config's, or on sim the policy's."),
    Argument("camera_rate", "", "Hz, on emulated and real. By default, the config's."),
    Argument("planner", "", "builtin or moveit. By default, the config's."),
    Argument("namespace", "", "Puts every node and topic under this name."),
)
ARM = Argument("arm", "left", "left or right.")

BACKEND_ARGUMENTS = (
    *RIG_ARGUMENTS,
    Argument("lockstep", "false", "On sim, step an episode only when both arms have a command."),
    Argument(
        "task", "pick_category", f"One of {', '.join((*TASKS, *IN_BRIEF))}; several with commas."
    ),
    Argument("split", "seen", "seen, unseen_instance or unseen_category."),
    Argument("seed", "0", "Of the first scene."),
    Argument("objects", "built-in", "built-in, an inventory or a library's folder; with commas."),
    Argument("randomize", "", f"On sim: all, or any of {', '.join(KINDS)}; with commas."),
    ROBOT,
)

SIM_ARGUMENTS = (
    *BACKEND_ARGUMENTS,
    Argument("paced", "false", "Out of lockstep too, let no step of an episode go unanswered."),
)

BOARD = Argument("board", "false", "On emulated, lay out the calibration board instead of objects.")
EMULATOR_ARGUMENTS = (
    *BACKEND_ARGUMENTS,
    BOARD,
    Argument("leaders", "false", "Emulate the leader arms too."),
)

NAME = Argument("name", "", "What results call the policy.")
POLICY_ARGUMENTS = (
    Argument("policy_args", "", "For a class or a checkpoint: KEY=VALUE, several with spaces."),
    Argument("manifest", "", "The export that the policy was trained on, or its manifest."),
    Argument("layout", "", "The server's keys: a preset or a file. By default, the protocol's."),
    Argument("execution", "sync", "sync waits for each chunk; async asks ahead and blends."),
    Argument("horizon", "", "Rows to play before asking again. By default all, or half in async."),
    Argument("latency", "0", "Seconds to charge for each answer, or measured."),
    Argument("timeout", "15", "Seconds to wait for an answer; ten times that for the first."),
    Argument("max_age", "", "Seconds after which an answer is discarded. By default, 1 in async."),
    Argument("preflight", "", "strict, warn or off. By default, warn on sim and else strict."),
)

TRIAL_ARGUMENTS = (
    *(argument for argument in BACKEND_ARGUMENTS if argument.name not in ("lockstep", "seed")),
    Argument("seed", "", f"Of the first scene. By default, {EVALUATION_SEED}."),
    Argument("training_scenes", "false", "Allow scenes that the policy was trained on."),
    Argument("lockstep", "", "By default true on sim, unless trials are guided or tracked."),
    TRACKING,
    Argument("guided", "", "Whether an operator checks each scene and verdict, as always on real."),
    Argument("plan", "", "A trial plan, whose share for this backend is run."),
    Argument("language", "given", "given, swapped, generic, empty or absent."),
    Argument("wording", "seen", "seen, unseen, caption or unseen_caption."),
    Argument("baseline", "true", "Also play each scene with the blind policy, for the report."),
    Argument("policy", "expert", "A built-in, lerobot:PATH, a URL, or package.module:Class."),
    NAME,
    *POLICY_ARGUMENTS,
    Argument("episodes", "", "Trials for each task. By default, 10."),
    Argument("rounds", "", "In place of episodes: how often each RoboFollow task is asked."),
    Argument("time_limit", "", "Seconds for each trial. By default 20, or 30 for RoboFollow."),
    Argument("record", "true", "Keep each trial's recording and video."),
    OUT,
)
_SET_BY_PLAN = (
    *(*Conditions.model_fields, "task", "seed", "episodes", "rounds", "policy", "name"),
    *(argument.name for argument in POLICY_ARGUMENTS if argument.name not in MAY_CHANGE),
)

TELEOP_ARGUMENTS = (
    *(argument for argument in BACKEND_ARGUMENTS if argument.name not in ("lockstep", "robot")),
    TRACKING,
    Argument(
        "leader", "", "piper, keyboard or scripted. By default, piper on real, else keyboard."
    ),
    Argument("guided", "", "Whether the scripted leader waits for an operator, as always on real."),
    Argument("instructions", "", "A file of your own instructions, to use instead of the task's."),
    Argument("episodes", "200", "How many to keep, in all."),
    Argument("time_limit", "120", "Seconds after which a take ends by itself, and is kept."),
    OUT,
)


def out_folder(values: Mapping[str, str], kind: str) -> Path:
    if values["out"]:
        return Path(values["out"]).expanduser()
    # Graphs that are launched together start within the same second.
    return new_folder("-".join(filter(None, (kind, *values["namespace"].split("/")))))


def parse_collection(values: Mapping[str, str]) -> CollectionConfig:
    run, file = parse_run(values), values["instructions"]
    leader = choose(
        "leader", values["leader"] or ("piper" if run.backend == "real" else "keyboard"), LEADERS
    )
    tracked_expert, guided = leader == "scripted" and run.tracking != "truth", is_guided(values)
    if leader == "scripted" and file:
        raise InstructMoveError("the scripted leader needs a task; leave out instructions:=")
    if leader == "scripted" and guided and not tracked_expert:
        raise InstructMoveError("the scripted leader is guided by the tracker; set tracking:=rgbd")
    if run.config.arms.wiring == "shared_bus" and (leader == "keyboard" or tracked_expert):
        raise InstructMoveError(
            "arms that share a bus follow only their own leaders; set leader:=piper"
        )
    if len(run.tasks) > 1 and not file and (cell := next(filter(round_size, run.tasks), None)):
        # The seeds are dealt out among the tasks, and a cell's labels follow the seed.
        raise InstructMoveError(
            f"among other tasks, {cell} would get only some of its instructions; "
            f"collect one cell at a time, or {TRAIN}"
        )
    return CollectionConfig(
        **run.model_dump(include=set(CollectionConfig.model_fields)),
        leader=leader,
        guided=guided,
        instructions=read_instructions(Path(file).expanduser()) if file else (),
    )


def backend_of(values: Mapping[str, str]) -> str:
    if not values["backend"]:
        raise InstructMoveError("no backend is named; set backend:= to sim, emulated or real")
    return choose("backend", values["backend"], BACKENDS)


def parse_config(values: Mapping[str, str]) -> Config:
    """The settings that hold for these `RIG_ARGUMENTS`."""
    path = Path(values["config"]).expanduser() if values["config"] else None
    backend = backend_of(values)
    config = load_config(path, backend, live=True)
    given = {"resolution": values["resolution"], "rate": values["camera_rate"] * (backend != "sim")}
    cameras = CamerasConfig.checked(
        dict(config.cameras) | {k: v for k, v in given.items() if v}, ""
    )
    arms = config.arms
    if backend == "emulated":
        # Emulated buses are named for their graph, so that several rigs can run side by side.
        graph = (
            f"{os.getuid()} {os.environ.get('ROS_DOMAIN_ID', '0')} {values['namespace'].strip('/')}"
        )
        buses = {name: f"{name}-{zlib.crc32(graph.encode()):08x}" for name, _ in arms.buses}
        arms = arms.model_copy(update={"buses": Buses(**buses)})
    planner = choose("planner", values.get("planner") or config.planner, ("builtin", "moveit"))
    return config.model_copy(update={"cameras": cameras, "arms": arms, "planner": planner})


def switch(values: Mapping[str, str], name: str) -> bool:
    return _SWITCH[choose(f"value for {name}", values[name], _SWITCH)]


def tracking_of(values: Mapping[str, str]) -> str:
    real = backend_of(values) == "real"
    tracking = choose("tracking", values["tracking"] or "rgbd" * real or "truth", ("truth", "rgbd"))
    if real and tracking == "truth":
        raise InstructMoveError("the real rig has no ground truth; leave out tracking:=")
    return tracking


def is_guided(values: Mapping[str, str]) -> bool:
    real = backend_of(values) == "real"
    guided = switch(values, "guided") if values["guided"] else real
    if real and not guided:
        raise InstructMoveError("a real scene needs an operator to lay it out; leave out guided:=")
    return guided


def _in_lockstep(values: Mapping[str, str]) -> bool:
    """Neither an operator nor the tracker can work while time stands still."""
    possible = not is_guided(values) and tracking_of(values) == "truth"
    wanted = switch(values, "lockstep") if values["lockstep"] else possible
    if wanted and not possible and backend_of(values) == "sim":
        raise InstructMoveError(
            "tracking:=rgbd and guided:=true need time to pass; leave out lockstep:=true"
        )
    return wanted and backend_of(values) == "sim"


def startup_timeout(values: Mapping[str, str]) -> float:
    """Seconds to wait for an arm to be heard. An emulated one is itself still starting."""
    return 90.0 if backend_of(values) == "emulated" else 3.0


def _parse_policy(values: Mapping[str, str]) -> PolicyOptions:
    given = {argument.name: values[argument.name] or None for argument in POLICY_ARGUMENTS}
    usual = "warn" if backend_of(values) == "sim" else "strict"
    own = {
        "preflight": given["preflight"] or usual,
        "training_scenes": switch(values, "training_scenes"),
    }
    return PolicyOptions.checked(given | own, "")


def parse_run(given: Mapping[str, str]) -> Run:
    values = {argument.name: argument.default for argument in TRIAL_ARGUMENTS} | dict(given)

    backend, config = backend_of(values), parse_config(values)
    settings = {
        "mode": "lockstep" if _in_lockstep(values) else "real_time",
        "backend": backend,
        "tracking": tracking_of(values),
        "tasks": values["task"],
        "options": _parse_policy(values),
        "baseline": switch(values, "baseline"),
        "record": switch(values, "record"),
        "resolution": config.cameras.resolution,
        "config": config,
        **{name: values[name] for name in (*Conditions.model_fields, "policy", "name")},
        "seed": values["seed"] or EVALUATION_SEED,
        **{name: values[name] or None for name in ("episodes", "rounds", "time_limit")},
    }
    run = Run.checked(settings, "")
    if backend != "sim" and (run.randomize or run.robot != Conditions().robot):
        raise InstructMoveError("randomize:= and robot:=franka need backend:=sim")
    return _under_plan(run, values) if values["plan"] else run


def _under_plan(run: Run, values: Mapping[str, str]) -> Run:
    for name, default, _ in TRIAL_ARGUMENTS:
        if name in _SET_BY_PLAN and values[name] != default:
            raise InstructMoveError(f"a plan has its own {name}; leave out {name}:=")
    seed = first_seed(Path(values["out"]).expanduser()) if values["out"] else EVALUATION_SEED
    return run.under(Plan.read(Path(values["plan"]).expanduser(), seed))
