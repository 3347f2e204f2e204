"""The launch arguments, and how they are parsed. The nodes take the same ones as parameters.

Those of only `teleop` or `deploy` are in the modules beside this one.
"""

import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from instructmove_ros import user_options
from instructmove_ros.backends import Backend
from instructmove_ros.config import Config, load_config, robot_of
from instructmove_ros.config.arms import Buses
from instructmove_ros.data.results_folder import new_folder
from instructmove_ros.errors import InstructMoveError, choose
from instructmove_ros.evaluation.pictures import Pictures
from instructmove_ros.evaluation.plan.design import MAY_CHANGE, Plan
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.stored_settings import first_seed
from instructmove_ros.evaluation.trained_pictures import default_image_size
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.tasks.sampling import Conditions
from instructmove_ros.tasks.workspace import workspace_of
from instructmove_ros.user_options import EVALUATION_SEED, ROBOT, TRACKING, Option

_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")

DISCOVERY = Option("discovery", "localhost", "Who may find the nodes: localhost or subnet.")
OUT = Option("out", "", "The run folder. By default, a new one under runs/.")
ARM = Option("arm", "", "Such as left or right. By default, the robot's first.")
FOLLOWER = Option("follower", "false", "Read the follower and not its leader, and enable nothing.")
BOARD = Option("board", "false", "On emulated, lay out the calibration board instead of objects.")
WATCHER_ARGUMENTS = (
    Option("watch_hands", "true", "Stop autonomous motion for a hand, or if none would be seen."),
    Option("check_joints", "true", "Fault an arm that the cameras see out of place."),
)
INJECT = Option("inject", "", "On emulated, faults to start with, such as 'left slip, right trip'.")
CONFIRMED = Option("confirmed", "false", "Whether the user has agreed that real arms move at once.")
PICTURES = Option("pictures", "", "From a launch: those of its policy or its folder, as JSON.")

RIG_ARGUMENTS = (
    user_options.BACKEND,
    user_options.CONFIG,
    ROBOT,
    user_options.RESOLUTION,
    PICTURES,
    Option("camera_rate", "", "Hz, on emulated and real. By default, the config's."),
    user_options.PLANNER,
    Option("namespace", "", "Puts every node and topic under this name."),
)
_SCENES = (user_options.TASK, user_options.SPLIT, user_options.OBJECTS, user_options.RANDOMIZE)
SCENE_ARGUMENTS = (*RIG_ARGUMENTS, *_SCENES, user_options.SEED._replace(default="0"))
BACKEND_ARGUMENTS = (
    *SCENE_ARGUMENTS,
    Option("lockstep", "false", "On sim, step an episode only when every arm has a command."),
)
SIM_ARGUMENTS = (
    *BACKEND_ARGUMENTS,
    Option("paced", "false", "Out of lockstep too, let no step of an episode go unanswered."),
)
EMULATOR_ARGUMENTS = (
    *BACKEND_ARGUMENTS,
    BOARD,
    Option("leaders", "false", "Emulate the leader arms too."),
)
TRACKING_CHECK_ARGUMENTS = (
    *RIG_ARGUMENTS,
    OUT,
    Option("spec", "", "From `instructmove doctor`: the scene, as JSON."),
    Option("wait", "0", "Seconds to wait for the objects."),
    Option("seconds", "10", "For how long to watch them."),
)
POLICY_ARGUMENTS = (user_options.POLICY_ARGS, *user_options.PLAYING)
TRIAL_ARGUMENTS = (
    *RIG_ARGUMENTS,
    *_SCENES,
    user_options.SEED,
    user_options.TRAINING_SCENES,
    Option("lockstep", "", "By default true on sim, unless trials are guided or tracked."),
    TRACKING,
    Option("guided", "", "Whether an operator checks each scene and verdict, as always on real."),
    Option("plan", "", "A trial plan, whose share for this backend is run."),
    user_options.LANGUAGE,
    user_options.WORDING,
    user_options.BASELINE,
    user_options.POLICY,
    user_options.NAME,
    *POLICY_ARGUMENTS,
    user_options.EPISODES,
    user_options.ROUNDS,
    user_options.TIME_LIMIT,
    user_options.RECORD._replace(default="true"),
    OUT,
)
_SET_BY_PLAN = (
    *(*Conditions.model_fields, "task", "seed", "episodes", "rounds", "policy", "name"),
    *(argument.name for argument in POLICY_ARGUMENTS if argument.name not in MAY_CHANGE),
)


def defaults(arguments: Iterable[Option]) -> dict[str, str]:
    return {argument.name: argument.default for argument in arguments}


def out_folder(values: Mapping[str, str], kind: str) -> Path:
    if out := parse_path(values, "out"):
        return out
    # Graphs that are launched together start within the same second.
    return new_folder("-".join(filter(None, (kind, *values["namespace"].split("/")))))


def backend_of(values: Mapping[str, str]) -> Backend:
    if not values["backend"]:
        raise InstructMoveError("no backend is named; set backend:= to sim, emulated or real")
    return Backend.named(values["backend"])


def parse_config(values: Mapping[str, str]) -> Config:
    """The settings that hold for these `RIG_ARGUMENTS`."""
    config, pictures = _given_config(values), _pictures(values)
    return pictures.in_config(config, backend_of(values), live=True) if pictures else config


def _pictures(values: Mapping[str, str]) -> Pictures | None:
    text = values.get(PICTURES.name)
    return Pictures.checked(text, PICTURES.name) if text else None


def _given_config(values: Mapping[str, str]) -> Config:
    """The configuration as the user gave it, before a policy's or a folder's pictures apply."""
    backend, plan = backend_of(values), parse_path(values, "plan")
    robot = Plan.read(plan).robot if plan else values["robot"] or None
    config = load_config(parse_path(values, "config"), backend, live=True, robot=robot)
    rate = values["camera_rate"] if backend.has_drivers else ""
    given = {k: v for k, v in (("resolution", values["resolution"]), ("rate", rate)) if v}
    cameras = config.cameras.changed(**given)
    arms = config.arms
    if backend.emulates_devices:
        # Emulated buses are named for their graph, so that several rigs can run side by side.
        domain = os.environ.get("ROS_DOMAIN_ID", "0")
        graph = f"{os.getuid()} {domain} {values['namespace'].strip('/')}"
        buses = {
            role: f"{bus[:40]}-{zlib.crc32(f'{graph} {bus}'.encode()):08x}"
            for role, bus in arms.buses
        }
        arms = arms.model_copy(update={"buses": Buses(**buses)})
    planner = choose("planner", values.get("planner") or config.planner, ("builtin", "moveit"))
    return config.model_copy(update={"cameras": cameras, "arms": arms, "planner": planner})


def parse_arm(values: Mapping[str, str], config: Config) -> Arm:
    arms = robot_of(config).arms
    return arms[choose("arm", values[ARM.name] or next(iter(arms)), arms)]


def parse_bool(values: Mapping[str, str], name: str) -> bool:
    """The value of an argument that is true or false."""
    return choose(f"value for {name}", values[name], (*_YES, *_NO)) in _YES


def parse_path(values: Mapping[str, str], name: str) -> Path | None:
    """The file or folder that an argument names, if it is given."""
    return Path(values[name]).expanduser() if values.get(name) else None


def require_confirmation(values: Mapping[str, str]) -> None:
    """For a node that moves the arms as it starts, and has no terminal to ask in."""
    if backend_of(values).moves_real_arms and not parse_bool(values, CONFIRMED.name):
        raise InstructMoveError(
            "this node would move the robot at once; use the instructmove command, which asks "
            "first, or keep clear and set confirmed:=true"
        )


def tracking_of(values: Mapping[str, str]) -> str:
    knows_truth = backend_of(values).simulates_objects
    usual = "truth" if knows_truth else "rgbd"
    tracking = choose("tracking", values["tracking"] or usual, ("truth", "rgbd"))
    if tracking == "truth" and not knows_truth:
        raise InstructMoveError("the real rig has no ground truth; leave out tracking:=")
    return tracking


def is_guided(values: Mapping[str, str]) -> bool:
    needed = not backend_of(values).simulates_objects
    guided = parse_bool(values, "guided") if values["guided"] else needed
    if needed and not guided:
        raise InstructMoveError("a real scene needs an operator to lay it out; leave out guided:=")
    return guided


def _in_lockstep(values: Mapping[str, str]) -> bool:
    """Whether time waits for each command. An operator or the tracker cannot work then."""
    possible = not is_guided(values) and tracking_of(values) == "truth"
    wanted = parse_bool(values, "lockstep") if values["lockstep"] else possible
    if wanted and not possible and backend_of(values).simulates_time:
        raise InstructMoveError(
            "tracking:=rgbd and guided:=true need time to pass; leave out lockstep:=true"
        )
    return wanted and backend_of(values).simulates_time


def startup_timeout(values: Mapping[str, str]) -> float:
    """Seconds to wait for an arm's first feedback. An emulated one is itself still starting."""
    return 90.0 if backend_of(values).emulates_devices else 3.0


def _parse_policy(values: Mapping[str, str]) -> PolicyOptions:
    given = {argument.name: values[argument.name] or None for argument in POLICY_ARGUMENTS}
    usual = "strict" if backend_of(values).has_drivers else "warn"
    given["preflight"] = given["preflight"] or usual
    training_scenes = parse_bool(values, "training_scenes")
    return PolicyOptions.checked(given | {"training_scenes": training_scenes}, "")


def parse_run(given: Mapping[str, str]) -> Run:
    """The run that these arguments describe. Any that a launch lacks has a trial's default."""
    values = defaults(TRIAL_ARGUMENTS) | dict(given)

    backend, config = backend_of(values), _given_config(values)
    size = config.cameras.resolution
    settings = {
        "mode": "lockstep" if _in_lockstep(values) else "real_time",
        "backend": backend,
        "tracking": tracking_of(values),
        "tasks": values["task"],
        "options": _parse_policy(values),
        "baseline": parse_bool(values, "baseline"),
        "record": parse_bool(values, "record"),
        "resolution": size,
        "image_size": None if values["resolution"] else default_image_size(size),
        "config": config,
        **{name: values.get(name) for name in (*Conditions.model_fields, "policy", "name")},
        "workspace": workspace_of(config),
        "robot": config.robot,
        "seed": values["seed"] or EVALUATION_SEED,
        **{name: values[name] or None for name in ("episodes", "rounds", "time_limit")},
    }
    run = Run.checked(settings, "")
    if backend.has_drivers and run.randomize:
        raise InstructMoveError("randomize:= needs backend:=sim")
    if plan := parse_path(values, "plan"):
        run = _under_plan(run, plan, values)
    return pictures.applied_to(run) if (pictures := _pictures(values)) else run


def _under_plan(run: Run, plan: Path, values: Mapping[str, str]) -> Run:
    for name, default in defaults(TRIAL_ARGUMENTS).items():
        if name in _SET_BY_PLAN and values[name] != default:
            raise InstructMoveError(f"a plan has its own {name}; leave out {name}:=")
    seed = first_seed(out) if (out := parse_path(values, "out")) else EVALUATION_SEED
    return run.under(Plan.read(plan, seed))
