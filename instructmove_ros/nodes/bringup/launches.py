"""Which processes each launch starts. `ros2 launch` and `instructmove launch` both read this."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config, robot_of
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError, PolicyError, choose
from instructmove_ros.evaluation.plan.blinding import hide_policy
from instructmove_ros.evaluation.policy_probe import QUICK_TIMEOUT, PolicyProbe, with_timeout
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.stored_settings import (
    collected_pictures,
    first_seed,
    stored_objects,
)
from instructmove_ros.nodes.bringup.arguments import (
    ARM,
    BACKEND_ARGUMENTS,
    BOARD,
    DISCOVERY,
    EMULATOR_ARGUMENTS,
    INJECT,
    OUT,
    PICTURES,
    RIG_ARGUMENTS,
    SCENE_ARGUMENTS,
    SIM_ARGUMENTS,
    TRIAL_ARGUMENTS,
    WATCHER_ARGUMENTS,
    backend_of,
    defaults,
    is_guided,
    out_folder,
    parse_bool,
    parse_config,
    parse_path,
    parse_run,
)
from instructmove_ros.nodes.bringup.deploy_arguments import DEPLOY_ARGUMENTS, parse_deployment
from instructmove_ros.nodes.bringup.ineffective import refuse_ineffective
from instructmove_ros.nodes.bringup.move_group import with_move_group
from instructmove_ros.nodes.bringup.process import Process, node
from instructmove_ros.nodes.bringup.teleop_arguments import (
    LEADER,
    TELEOP_ARGUMENTS,
    parse_collection,
)
from instructmove_ros.nodes.bringup.viewers import VIEWER_ARGUMENTS, viewers
from instructmove_ros.planning.planners import require_planner
from instructmove_ros.policies.loading import is_server
from instructmove_ros.rig.depth_needs import require_tracking, require_watching
from instructmove_ros.user_options import TRACKING, Option

_FOR_THE_LAUNCHER = (*VIEWER_ARGUMENTS, *WATCHER_ARGUMENTS, DISCOVERY, INJECT)
_LEADER_NODES = {"keyboard": "keyboard", "gamepad": "keyboard", "scripted": "scripted"}
_SIMULATORS = {
    Backend.SIM: ("sim_bridge", "sim_bridge.node", SIM_ARGUMENTS),
    Backend.EMULATED: ("emulator", "sim_bridge.emulated.node", (*EMULATOR_ARGUMENTS, INJECT)),
}


@dataclass(frozen=True)
class Launch:
    """A launch's arguments, and the function that makes its processes of their values."""

    arguments: tuple[Option, ...]
    build: Callable[[dict[str, str]], list[Process]]

    def parse(self, words: Iterable[str]) -> dict[str, str]:
        """The arguments that were given as `key:=value`."""
        names, given = [argument.name for argument in self.arguments], {}
        for word in words:
            key, separator, value = word.partition(":=")
            if not separator:
                raise InstructMoveError(
                    f"write {word!r} as key:=value; keys are: {', '.join(names)}"
                )
            given[choose("launch argument", key, names)] = value
        return given

    def values(self, given: Mapping[str, str]) -> dict[str, str]:
        """The value of every argument, with the backend and the namespace in their one spelling."""
        values = defaults(self.arguments) | dict(given)
        namespace = values["namespace"].strip().strip("/")
        if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
            raise InstructMoveError(
                "a namespace is made of letters, digits and underscores, such as rig_1"
            )
        return values | {"backend": backend_of(values), "namespace": namespace}

    def processes(self, given: Mapping[str, str]) -> list[Process]:
        """Its processes. It checks every argument first, so that a mistake starts nothing."""
        values = self.values(given)
        refuse_ineffective(values, defaults(self.arguments))
        return self.build(values)


def _robot(values: dict[str, str], *, leaders: bool = False, tracker: bool = True) -> list[Process]:
    run = parse_run(values)
    require_planner(run.config.planner)
    for argument in WATCHER_ARGUMENTS:
        parse_bool(values, argument.name)
    if values["inject"] and not run.backend.emulates_devices:
        raise InstructMoveError("only emulated devices take faults; leave out inject:=")
    nodes = _drivers(run, values) if run.backend.has_drivers else []
    if run.backend.simulates_objects:
        name, module, arguments = _SIMULATORS[run.backend]
        simulator = node(name, module, arguments, values | {"leaders": str(leaders)})
        if run.tracking != "truth":  # That leaves `objects` to the tracker.
            simulator = simulator.remapped(interface.OBJECTS, interface.TRUE_OBJECTS.name)
        nodes.insert(0, simulator)
    if tracker and run.tracking == "rgbd":
        own = "collect with instructions:=FILE, or deploy"
        require_tracking(
            run.config, "set tracking:=truth" if run.backend.simulates_objects else own
        )
        module = "instructmove_ros.nodes.tracker"
        nodes.append(node("tracker", module, RIG_ARGUMENTS, values))
    return nodes + with_move_group(viewers(run, values), run, values)


def _bare_robot(values: dict[str, str]) -> list[Process]:
    """The `robot` launch. It starts even a rig that cannot track, to be calibrated or parked."""
    can_track = robot_of(parse_config(values)).table_camera is not None
    return _robot(values, tracker=can_track or bool(values["tracking"]))


def _drivers(run: Run, values: dict[str, str]) -> list[Process]:
    shared_bus = run.config.arms.wiring == "shared_bus"
    nodes = [node("rig", "instructmove_ros.nodes.rig", RIG_ARGUMENTS, values)]
    nodes += _for_each_arm("arm", "listener" if shared_bus else "arm", values)
    # The emulator runs the camera driver itself.
    if not run.backend.emulates_devices:
        nodes.append(node("cameras", "instructmove_ros.nodes.cameras", RIG_ARGUMENTS, values))
    if not shared_bus:
        require_watching(run.config)
        # Without it nothing moves by itself, but the arms can still be parked.
        arguments = (*RIG_ARGUMENTS, *WATCHER_ARGUMENTS)
        watcher = node("watcher", "instructmove_ros.nodes.watcher", arguments, values)
        nodes.append(replace(watcher, needed=False))
    return nodes


def _for_each_arm(role: str, module: str, values: dict[str, str]) -> list[Process]:
    module, arguments = f"instructmove_ros.nodes.{module}", (*RIG_ARGUMENTS, ARM)
    arms = robot_of(parse_config(values)).arms
    return [node(f"{arm}_{role}", module, arguments, values | {"arm": arm}) for arm in arms]


def _evaluate(values: dict[str, str]) -> list[Process]:
    _refuse_shared_bus(values)
    out = out_folder(values, "evaluate")
    if not (values["seed"] or values["plan"]):
        values = values | {"seed": str(first_seed(out))}
    run = parse_run(values)
    with hide_policy(run.folder_in(out), run):
        values = _with_policys_pictures(values, run, out)
    if not run.plan:
        values = values | {"objects": ",".join(stored_objects(run, out))}
    run = parse_run(values)
    RunFolder(out, run.as_stored())
    values = values | {"out": str(out)}
    if run.plan and len(run.plan.backends) > 1 and not run.backend.moves_real_arms:
        # So that the shares can run side by side. The real rig keeps its usual names.
        values["namespace"] = values["namespace"] or run.backend
    evaluator = node("evaluator", "instructmove_ros.nodes.evaluator", TRIAL_ARGUMENTS, values)
    others = values | _for_other_nodes(run, out)
    nodes = _robot(others)
    if is_guided(values):
        nodes.append(_console(others, review=run.record))
    nodes.append(replace(evaluator, finishes=True))
    return [*nodes, _recorder(others)] if run.record else nodes


def _for_other_nodes(run: Run, out: Path) -> dict[str, str]:
    """The run's settings as the other nodes' arguments, since only the evaluator reads a plan."""
    return {
        "plan": "",
        "out": str(run.folder_in(out)),
        "task": ",".join(run.tasks),
        "objects": ",".join(run.objects),
        "randomize": ",".join(run.randomize),
        **{name: str(getattr(run, name)) for name in ("seed", "split", "robot")},
        "lockstep": str(run.mode == "lockstep"),
        # Unpaced, a simulation would run on while a starved evaluator's commands grew too old.
        "paced": str(run.mode == "real_time"),
    }


def _deploy(values: dict[str, str]) -> list[Process]:
    deployment, out = parse_deployment(values), out_folder(values, "deploy")
    _refuse_shared_bus(values)
    if deployment.record:
        ResultsFolder(out, deployment.settings)
    with suppress(PolicyError):  # The page says so, and a server may yet be started.
        run = parse_run(values | {"episodes": "1"})
        run = with_timeout(run, QUICK_TIMEOUT) if is_server(run.policy) else run
        values = _with_policys_pictures(values, run, None)
    values = values | {"out": str(out), "lockstep": "false"}
    leader_arms = deployment.leader == "piper"
    nodes = _robot(values | {"episodes": "1"}, leaders=leader_arms, tracker=False)
    nodes += _for_each_arm("leader", "listener", values) if leader_arms else []
    nodes += [_recorder(values)] if deployment.record else []
    deployer = node("deployer", "teleop.nodes.deployer", DEPLOY_ARGUMENTS, values)
    return [*nodes, _console(values, review=deployment.record), replace(deployer, finishes=True)]


def _with_policys_pictures(values: dict[str, str], run: Run, out: Path | None) -> dict[str, str]:
    """Hands the nodes the pictures of the folder or the policy, at any size that the user set."""
    path = parse_path(values, "config")
    cameras = load_config(path, run.backend, live=True, robot=run.robot).cameras
    sized = bool(values["resolution"]) or "resolution" in cameras.model_fields_set
    return values | {PICTURES.name: PolicyProbe().pictures(run, out, sized=sized).model_dump_json()}


def _refuse_shared_bus(values: dict[str, str]) -> None:
    if parse_config(values).arms.wiring == "shared_bus":
        raise InstructMoveError(
            "a policy cannot command arms that share a bus with their leaders; change the wiring"
        )


def _teleop(values: dict[str, str]) -> list[Process]:
    collection, out = parse_collection(values), out_folder(values, "teleop")
    ResultsFolder(out, collection.settings)
    values = values | {PICTURES.name: collected_pictures(parse_run(values), out).model_dump_json()}
    values = values | {"out": str(out), "lockstep": "false"}
    leader = None if collection.expert_drives else collection.leader  # The collector plays it.
    emulated = collection.backend.emulates_devices
    leader_arms = leader == "piper" or (leader == "scripted" and emulated)
    # On the real rig, instructions of the user's own come with no objects to track.
    tracker = collection.backend.simulates_objects or not collection.instructions
    nodes = _robot(values, leaders=leader_arms, tracker=tracker)
    if leader and not collection.shared_bus:
        nodes.append(node("teleop", "teleop.nodes.coupling", (*RIG_ARGUMENTS, LEADER), values))
        nodes += _for_each_arm("leader", "listener", values) if leader_arms else []
    if leader and (module := _LEADER_NODES.get(leader)):
        arguments = SCENE_ARGUMENTS if leader == "scripted" else RIG_ARGUMENTS
        nodes.append(node(f"{leader}_leader", f"teleop.nodes.{module}", arguments, values))
    collector = node("collector", "teleop.nodes.collector", TELEOP_ARGUMENTS, values)
    return [*nodes, _recorder(values), _console(values), replace(collector, finishes=True)]


def _console(values: dict[str, str], *, review: bool = True) -> Process:
    values = values if review else values | {"out": ""}
    return node("console", "instructmove_ros.nodes.console", (*RIG_ARGUMENTS, OUT), values)


def _recorder(values: dict[str, str]) -> Process:
    arguments = (*RIG_ARGUMENTS, TRACKING, OUT)
    return node("recorder", "instructmove_ros.nodes.recorder", arguments, values)


def _for_users(*arguments: Option) -> tuple[Option, ...]:
    return tuple(each for each in (*arguments, *_FOR_THE_LAUNCHER) if each != PICTURES)


LAUNCHES = {
    "robot": Launch(_for_users(*BACKEND_ARGUMENTS, TRACKING, BOARD), _bare_robot),
    "teleop": Launch(_for_users(*TELEOP_ARGUMENTS), _teleop),
    "evaluate": Launch(_for_users(*TRIAL_ARGUMENTS), _evaluate),
    "deploy": Launch(_for_users(*DEPLOY_ARGUMENTS), _deploy),
}
