"""No setting is accepted and then ignored.

Each is listed here with where it applies. For a new one, make it take effect or be refused on every
backend and in every job, and then add it.
"""

import inspect
import json
import re
from contextlib import closing

import click
import pytest
import yaml
from click.testing import CliRunner
from pydantic import BaseModel

from instructmove_ros.cli.main import instructmove
from instructmove_ros.config import Config, load_config
from instructmove_ros.config.camera_source import CameraSource
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.nodes.bringup.ineffective import refuse_ineffective
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.tasks.sampling import Conditions
from sim_bridge import ineffective
from sim_bridge.gym.env import InstructMoveEnv
from support.paths import ROOT, SAMPLES

DOWN = {"position": (0.3, 0, 0.9), "quaternion": (0.7071, -0.7071, 0, 0)}
LENS = {"width": 64, "height": 48, "fx": 30, "fy": 30, "cx": 31, "cy": 24}
CARRIED = {"cameras": {"palm": {"model": "d405", "arm": "left"}}}

SIMULATED = {
    "robot": {"robot": "piperx"},
    "cameras.resolution": {"cameras": {"resolution": "848x480"}},
    "cameras.NAME.model": {"cameras": {"left_wrist": "d435"}},
    "cameras.NAME.field_of_view": {
        "cameras": {"left_wrist": {"model": "webcam", "field_of_view": 90}}
    },
    "cameras.NAME.arm": CARRIED | {"poses": {"palm": {"position": (0, 0.08, 0)}}},
    "poses.NAME": {"poses": {"overhead": DOWN}},
    "poses.lenses": {"poses": {"lenses": {"left_wrist": LENS}}},
    "poses.scenery": {"poses": {"scenery": str(SAMPLES / "scenery")}},
    "limits.joint_speed": {"limits": {"joint_speed": 0.3}},
    "limits.joint_acceleration": {"limits": {"joint_acceleration": 3}},
    "limits.gripper_speed": {"limits": {"gripper_speed": 0.05}},
    "simulation.quality": {"simulation": {"quality": "fast"}},
    "simulation.sensors": {"simulation": {"sensors": "modelled"}},
}
"""A file that sets each key, and changes what a simulated policy sees."""

READ_BY = {
    "instructmove_ros/rig/drivers": "arms.interface arms.buses arms.control arms.rate "
    "arms.feedback_timeout arms.gripper_effort arms.leader_opening arms.leaders "
    "cameras.rate "
    "cameras.NAME.serial cameras.NAME.topics cameras.NAME.device cameras.NAME.topic",
    "instructmove_ros/nodes": "arms.wiring planner",
    "instructmove_ros/rig": "cameras.allow_unwatched poses.residual operator.next_keys "
    "operator.port poses.delays "
    "operator.redo_keys operator.discard_keys",
    "instructmove_ros/data/recording": "cameras.compress_depth",
    "instructmove_ros/robot": "limits.table_margin limits.arm_margin limits.command_timeout",
    "instructmove_ros/config": "cameras.NAME.depth simulation.planner simulation.camera_rate "
    "emulation.arm_rate emulation.feedback_timeout emulation.image_timeout emulation.camera_rate "
    "emulation.resolution",
    "sim_bridge": "simulation.vendor_meshes emulation.quality emulation.firmware emulation.poses",
    "teleop": "operator.gestures",
}
"""The other keys, by the code that obeys them, whose own tests show that it does."""

SCENES = "task split seed episodes rounds robot objects wording randomize time-limit "
PLAYING = "policy name language policy-arg manifest layout execution horizon latency timeout "
PLAYING += "max-age preflight training-scenes "
POOL = "workers shard ray gpus patience "
BATCH = POOL + "out resolution quality config "
TRIALS = PLAYING + BATCH + "record baseline replicas per-server batch "
OPTIONS = {
    "calibrate": "pdf config robot backend out square resolution inject scenery planner yes",
    "commission": "config robot backend out inject yes planner",
    "demo": "out config",
    "doctor": "config robot out name-buses json tracking backend objects task seed seconds wait "
    "inject drawing",
    "entropy": "task episodes json",
    "evaluate": SCENES + TRIALS + "plan",
    "export": POOL + "format out task split verdict include keep-idle size cameras crop rate "
    "action-space corrections-only wording "
    "cap weight gripper mosaic depth max-gap instructions",
    "generate": SCENES + BATCH + "motion camera-rate",
    "inspect": "foxglove",
    "judge": "tracking masks masks-model masks-rate json",
    "launch": "show-args",
    "objects check": "objects each workers robot",
    "objects import": "into category color shape material mass container split scale up name "
    "labels splits labeller labeller-model robot convex replace",
    "objects list": "objects json robot config",
    "objects markers": "objects out",
    "objects sheet": "objects each workers out",
    "override": "reason",
    "plan": SCENES + PLAYING + "backend config file out",
    "protocol": TRIALS + "file robot training motion objects",
    "recover": "",
    "replay": "backend speed no-objects config planner tracking resolution namespace viewer "
    "objects rviz yes",
    "report": "out",
    "restore": "",
    "review": "audit port",
    "scenes": SCENES + "language config out check",
    "serve": "policy-arg host port robot config manifest depth clients batch",
    "wording": "task split objects",
}
RIG = "backend config robot resolution camera_rate planner namespace task split objects randomize "
RIG += "seed rviz rviz_config viewer watch_hands check_joints discovery inject "
POLICY = "policy name policy_args manifest layout execution horizon latency timeout max_age "
POLICY += "preflight episodes time_limit record out "
ARGUMENTS = {
    "robot": RIG + "lockstep tracking board",
    "teleop": RIG + "tracking leader guided wording instructions episodes time_limit out",
    "evaluate": RIG + POLICY + "training_scenes lockstep tracking guided plan language wording "
    "baseline rounds",
    "deploy": RIG + POLICY + "instruction dry_run leader",
}
KEYWORDS = "task resolution cameras quality render_mode config manifest robot workspace split "
KEYWORDS += "objects language wording randomize time_limit action_space"

FILES = {
    "moveit.yaml": {"planner": "moveit"},
    "slow.yaml": {"cameras": {"rate": 15}},
    "meshes.yaml": {"simulation": {"vendor_meshes": "."}},
    "lost.yaml": {"poses": {"scenery": {"folder": "gone", "digest": "a" * 16}}},
    "real.yaml": {
        "arms": {"interface": "virtual"},
        "cameras": {n: {"serial": len(n) * "1"} for n in ("overhead", "left_wrist", "right_wrist")},
    },
    "own.txt": "wave",
    "plan.yaml": {
        "tasks": "pick_category",
        "policies": [{"policy": "expert", "horizon": 5}, {"policy": "a.b:C", "horizon": 8}],
    },
}
REAL = "backend:=real config:=real.yaml"
REFUSED = {
    "generate --out o --config moveit.yaml": "needs a live graph",
    "evaluate --out o --config slow.yaml": "cameras.rate is 15",
    "generate --out o --camera-rate 20": "does not divide",
    "generate --out o --config meshes.yaml --robot franka": "do not fit franka",
    "generate --out o --config lost.yaml": "cannot read the scenery",
    "generate --out o --gpus 1": "is for a cluster",
    "evaluate --out o --quality shadowed": "nothing is drawn",
    "evaluate --out o --latency 0.2": "has no latency",
    "evaluate --out o --policy blind,idle --horizon 5": "has no horizon",
    "evaluate --out o --plan plan.yaml": "has no horizon",
    "plan --out o --policy expert,blind --latency 0.2": "has no latency",
    "plan --file plan.yaml": "has no horizon",
    "evaluate --out o --policy a.b:C --layout aloha": "a server's keys",
    "protocol --out o --record": "--record is for trials",
    "protocol --out o --language empty": "--language is for trials",
    "entropy own.txt --episodes 3": "--episodes is for --task",
    "scenes --check --out o": "changes nothing that --check",
    "scenes --check --task robofollow": "is no family",
    "replay own.txt --no-objects --objects a": "cannot go with --no-objects",
    "judge own.txt --masks-rate 2": "--masks-rate is for masks",
    "replay own.txt --no-objects --tracking rgbd": "tracks nothing",
    "robot camera_rate:=15": "draws at every step",
    "robot config:=slow.yaml": "cameras.rate is 15",
    "robot board:=true": "only the emulated rig",
    "robot backend:=emulated board:=true seed:=3": "takes the place of the scene",
    "robot backend:=emulated lockstep:=true": "only the simulation's time",
    "robot backend:=emulated randomize:=light": "needs backend:=sim",
    "robot inject:=left_slip": "only emulated devices",
    f"robot {REAL} task:=place_a2b": "lays out no scene",
    f"deploy {REAL} seed:=4": "lays out no scene",
    f"teleop {REAL} instructions:=own.txt split:=unseen_instance": "come with no scene",
    "teleop instructions:=own.txt wording:=unseen": "used as they are written",
    "teleop guided:=false": "only the scripted leader",
    "evaluate horizon:=4": "has no horizon",
    "evaluate plan:=plan.yaml": "has no horizon",
    "deploy dry_run:=true out:=o": "a dry run records nothing",
    "deploy record:=false out:=o": "writes nothing",
    "deploy execution:=async": "has no execution",
}
"""Where an option or an argument would do nothing, and what the user is told."""


def keys_of(model, prefix=""):
    for name, field in model.model_fields.items():
        is_section = isinstance(field.default, BaseModel) and not prefix
        yield from keys_of(type(field.default), f"{name}.") if is_section else [prefix + name]


def options_of(command, *path):
    if not isinstance(command, click.Group):
        flags = (max(each.opts, key=len) for each in command.params)
        return {" ".join(path): {flag[2:] for flag in flags if flag.startswith("--")}}
    context, found = click.Context(command), {}
    for name in command.list_commands(context):
        found |= options_of(command.get_command(context, name), *path, name)
    return found


def words(table):
    return {name: set(text.split()) for name, text in table.items()}


def test_every_setting_is_listed():
    keys = {*keys_of(Config), *keys_of(CameraSource, "cameras.NAME."), "poses.NAME"}
    listed = SIMULATED.keys() | set(" ".join(READ_BY.values()).split())
    assert keys - {"format", "poses.format"} == listed
    assert options_of(instructmove) == words(OPTIONS)
    arguments = {name: {each.name for each in own.arguments} for name, own in LAUNCHES.items()}
    assert arguments == words(ARGUMENTS)
    keywords = {*inspect.signature(InstructMoveEnv).parameters, *Conditions.model_fields}
    assert keywords - {"conditions"} == set(KEYWORDS.split())


@pytest.mark.parametrize("folder", READ_BY)
def test_each_key_is_read(folder):
    source = "".join(path.read_text() for path in (ROOT / folder).rglob("*.py"))
    for key in READ_BY[folder].split():
        assert re.search(rf"\.{key.rpartition('.')[2]}\b", source), key


def seen(folder, settings):
    (folder / "rig.yaml").write_text(json.dumps(settings))
    with closing(InstructMoveEnv(config=folder / "rig.yaml")) as env:
        env.reset(seed=0)
        env.step(env.action_space.low)
        observation = env.step(env.action_space.low)[0]
    return b"".join(
        each.tobytes() for each in (observation["state"], *observation["images"].values())
    )


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    first, again = (seen(tmp_path_factory.mktemp("usual"), {}) for _ in range(2))
    assert first == again
    return first


@pytest.mark.parametrize("key", SIMULATED)
def test_a_key_changes_the_simulation(tmp_path, usual, key):
    assert bool(seen(tmp_path, SIMULATED[key]) != usual)


def start(name, *words):
    if ":=" in words[0]:
        return LAUNCHES[name].processes(LAUNCHES[name].parse(words))
    keys = {"standalone_mode": False, "catch_exceptions": False}
    return CliRunner().invoke(instructmove, [name, *words], **keys)


@pytest.mark.parametrize(("line", "cause"), REFUSED.items())
def test_what_would_do_nothing_is_refused(tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises((InstructMoveError, click.UsageError), match=cause):
        start(*line.split())
    assert {path.name for path in tmp_path.iterdir()} == FILES.keys()


def test_a_plan_keeps_what_one_of_its_policies_uses_or_a_share_began_with(tmp_path):
    start("plan", "--policy", "expert,a.b:C", "--horizon", "5")
    (tmp_path / "plan.yaml").write_text(json.dumps(FILES["plan.yaml"] | {"backends": "sim,real"}))
    run = Run(tasks="pick_category").under(Plan.read(tmp_path / "plan.yaml"))
    with RunFolder(tmp_path / "run", run).opened():
        ineffective.refuse_ineffective({tmp_path / "run": run}, None)
    given = {"plan": str(tmp_path / "plan.yaml"), "out": str(tmp_path / "run"), "backend": "real"}
    values = LAUNCHES["evaluate"].values(given)
    refuse_ineffective(values, LAUNCHES["evaluate"].values({}))


def test_one_file_serves_the_rig_and_the_simulation(tmp_path):
    rig = {"planner": "moveit", "cameras": {"rate": 10, "resolution": "1280x720"}}
    rig |= {"arms": {"rate": 40}, "simulation": {"planner": "builtin", "camera_rate": 30}}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig))
    found = {}
    for backend in ("sim", "emulated", "real"):
        own = load_config(tmp_path / "rig.yaml", backend)
        found[backend] = own.planner, own.arms.rate, own.cameras.rate, own.cameras.resolution
    assert found == {
        "sim": ("builtin", 30, 30, (1280, 720)),
        "emulated": ("moveit", 40, 10, (320, 180)),
        "real": ("moveit", 40, 10, (1280, 720)),
    }


def test_gymnasium_refuses_what_it_cannot_obey(tmp_path):
    (tmp_path / "rig.yaml").write_text(json.dumps(FILES["slow.yaml"]))
    with pytest.raises(InstructMoveError, match=r"cameras\.rate is 15"):
        InstructMoveEnv(config=tmp_path / "rig.yaml")
