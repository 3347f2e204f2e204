import ast
import hashlib
import json
import re
import runpy
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import msgpack
import numpy as np
import pytest
import yaml
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from instructmove_ros.data import images
from instructmove_ros.data.manifest import METADATA_KEY, Manifest, SeedRange
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.policies.policy import Observation
from instructmove_ros.policies.remote import remote_client
from instructmove_ros.policies.remote.openpi import FINGERPRINT_KEY
from support.exports import MANIFEST, constant, written

MOSAIC = np.random.default_rng(0).integers(256, size=(3, 384, 320), dtype=np.uint8)
STATE = np.array([1.0] * 13 + [0.5], np.float32)


V30 = {"README.md", "recipes/widen_statistics.py"}
V21 = V30 | {"meta/modality.json", "recipes/openpi_recipe.py", "recipes/groot_config.py"}
MOTUS = {"recipes/motus.json", "recipes/motus_setup.py", "recipes/motus_server.py"}


@pytest.mark.parametrize(
    ("format", "mosaic", "expected"),
    [
        ("lerobot-v2.1", True, V21 | MOTUS),
        ("lerobot-v2.1", False, V21),
        ("lerobot-v3.0", True, V30),
        ("aloha-hdf5", False, {"README.md"}),
    ],
)
def test_a_format_gets_only_the_recipes_that_read_it(tmp_path, format, mosaic, expected):
    files = written(tmp_path, format=format, mosaic=mosaic)
    assert set(files) == expected
    assert set(re.findall(r"recipes/\w+\.py", files["README.md"])) == {
        path for path in expected if path.endswith(".py")
    }
    assert not any("import instructmove" in text for text in files.values())
    assert not any("from instructmove" in text for text in files.values())


@pytest.mark.parametrize(
    ("robot", "slices"),
    [
        (
            "dual_piperx",
            {
                "left_arm": (0, 6),
                "left_gripper": (6, 7),
                "right_arm": (7, 13),
                "right_gripper": (13, 14),
            },
        ),
        ("franka", {"arm": (0, 7), "gripper": (7, 8)}),
    ],
)
def test_every_trainer_is_told_the_same_robot(tmp_path, robot, slices):
    manifest = Manifest(robot=robot, gripper="closed_fraction")
    files = written(tmp_path, manifest)
    openpi, groot = files["recipes/openpi_recipe.py"], files["recipes/groot_config.py"]
    joints = [name.endswith("arm") for name, span in slices.items() for _ in range(*span)]
    assert list(constant(openpi, "DELTA_MASK")) == joints
    assert constant(openpi, "WIDTH") == len(joints)
    assert Manifest.checked(constant(openpi, "MANIFEST"), "openpi") == manifest

    modality = json.loads(files["meta/modality.json"])
    for part in ("state", "action"):
        assert {name: (at["start"], at["end"]) for name, at in modality[part].items()} == slices
    assert list(constant(groot, "GROUPS").items()) == [
        (name, "relative" if name.endswith("arm") else "absolute") for name in slices
    ]
    cameras = ["cam_high", "cam_left_wrist", "cam_right_wrist"]
    assert list(modality["video"]) == constant(groot, "CAMERAS") == cameras
    assert constant(openpi, "CAMERAS") == cameras
    assert [f"annotation.{key}" for key in modality["annotation"]] == [constant(groot, "LANGUAGE")]

    motus = json.loads(files["recipes/motus.json"])
    (statistics,) = motus["statistics"].values()
    assert motus["config"]["common"]["action_dim"] == len(statistics["min"]) == len(joints)
    assert (statistics["min"][-1], statistics["max"][-1]) == pytest.approx((0, 1))


@pytest.mark.parametrize(
    ("tasks", "options"),
    [
        ({"pick_spatial", "pick_category"}, "pick_category,pick_spatial --seed 100000 --episodes"),
        ({"robofollow/train"}, "robofollow --seed 100000 --rounds"),
        ({"roboorchard", "$(echo x)"}, "place_a2b --seed 100000 --episodes"),
    ],
)
def test_the_readme_evaluates_the_exported_tasks_on_new_seeds(tmp_path, tasks, options):
    readme = written(tmp_path, tasks=tasks)["README.md"]
    assert readme.count(f"--task {options}") == readme.count("instructmove evaluate") == 3
    assert len(set(re.findall(r"--out (\S+)", readme))) == 3


def test_the_readme_evaluates_beyond_every_exported_seed(tmp_path):
    manifest = Manifest(seeds=SeedRange.spanning([("place_a2b", "seen", 100_009)]))
    readme = written(tmp_path, manifest, format="lerobot-v3.0")["README.md"]
    assert set(re.findall(r"--seed[ =](\d+)", readme)) == {"100010"}


@pytest.mark.parametrize("script", ["openpi_recipe.py", "motus_server.py"])
def test_a_recipes_server_tells_its_weights(tmp_path, script):
    source = written(tmp_path)[f"recipes/{script}"]
    (function,) = (n for n in ast.parse(source).body if getattr(n, "name", "") == "fingerprint")
    names = {"Path": Path, "hashlib": hashlib, "__file__": tmp_path / "recipes" / script}
    exec(ast.unparse(function), names)

    def told(file, content):
        (tmp_path / "step" / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "step" / file).write_text(content)
        return Fingerprint(**names["fingerprint"](tmp_path / "step")[FINGERPRINT_KEY])

    first = told("params/a", "1")
    assert first.is_conclusive
    assert told("train_state/a", "2") == first != told("params/a", "3")
    assert source.count("fingerprint(") == 2


def test_openpi_learns_each_episodes_prompt_and_our_own_joint_signs(tmp_path):
    source = written(tmp_path)["recipes/openpi_recipe.py"]
    keywords = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.keyword))
    settings = {node.arg: ast.unparse(node.value) for node in keywords}
    assert settings["prompt_from_task"] == "True"
    assert '"prompt": "prompt"' in source
    assert "default_prompt" not in settings
    assert settings["adapt_to_pi"] == "False"
    assert settings["num_train_steps"] == "5000"
    assert settings["policy_metadata"] == f"{{{METADATA_KEY!r}: MANIFEST}}"


@pytest.mark.parametrize(
    "name", ['it\'s "$(echo x)" `echo y` {{ 1 }} ${z} \\', "-é:\n```\n# b", "not-utf8-\udcff"]
)
def test_the_folders_name_stays_text(tmp_path, name):
    plain, odd = written(tmp_path / "plain"), written(tmp_path / "odd", name=name)
    lines = zip(plain.pop("README.md").splitlines(), odd.pop("README.md").splitlines(), strict=True)
    (line,) = (theirs for ours, theirs in lines if ours != theirs)
    assert odd == plain
    shown = subprocess.check_output(["bash", "-c", f'{line}; printf %s "$DATA"'], cwd="/usr")
    assert shown == f"/usr/{name}".encode(errors="surrogateescape")


def test_motus_setup_adapts_a_checkout_and_loses_nothing(tmp_path):
    data, checkout = tmp_path / "a: '${b}", tmp_path / "Motus"
    recipe = json.loads(written(data)["recipes/motus.json"])
    (data / "meta/info.json").write_text('{"features": {"action": {}}}')
    base = {"common": {"action_dim": 3}, "training": {"batch_size": 8}}
    for path, text in {
        "configs/robotwin.yaml": yaml.safe_dump({**base, "model": {"wan": {}, "vlm": {}}}),
        "data/utils/stat.json": '{"theirs": {"min": [0], "max": [1]}}',
    }.items():
        (checkout / path).parent.mkdir(parents=True)
        (checkout / path).write_text(text)

    def set_up(folder):
        command = [sys.executable, data / "recipes/motus_setup.py"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)

    assert set_up(checkout).returncode == 0
    config = yaml.safe_load((checkout / "configs/instructmove.yaml").read_text())
    assert config["dataset"]["dataset_dir"] == f"{tmp_path}/a: '\\${{b}}"
    assert config["common"]["action_dim"] == 14
    assert config["training"] == {"batch_size": 8, "max_steps": 5000}
    assert config["instructmove"] == {"vlm_reads_instruction": False}
    statistics = json.loads((checkout / "data/utils/stat.json").read_text())
    assert statistics == {"theirs": {"min": [0], "max": [1]}, **recipe["statistics"]}
    ours = statistics[config["dataset"]["params"]["embodiment_type"]]
    assert ours == {"min": [-1] * 13 + [0.495], "max": [3] * 13 + [0.505]}
    assert "--out" in set_up(checkout).stderr
    assert "Motus's checkout" in set_up(tmp_path).stderr


@pytest.fixture(scope="module")
def motus(tmp_path_factory):
    """The generated server's names, and its recipe."""
    folder = tmp_path_factory.mktemp("motus")
    recipe = json.loads(written(folder)["recipes/motus.json"])
    return SimpleNamespace(**runpy.run_path(str(folder / "recipes/motus_server.py")), recipe=recipe)


@contextmanager
def serving(motus, predict, stride=1):
    config = {**motus.recipe["config"], "common": {"global_downsample_rate": stride}}
    with motus.listen(motus.Policy(motus.recipe, config), predict, port=0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, port = server.socket.getsockname()
        assert host == "127.0.0.1"
        yield f"{host}:{port}"


def array(values):
    header = {b"__ndarray__": True, b"dtype": values.dtype.str, b"shape": values.shape}
    return {**header, b"data": values.tobytes()}


def request(**changes):
    images = {"cam_concatenated": array(MOSAIC)}
    return msgpack.packb({"images": images, "state": array(STATE), "prompt": "go", **changes})


def ramp(frames):
    """A demonstration's actions, by the number of frames since the observation."""
    return np.column_stack([*[1 + 0.01 * frames] * 13, np.full(len(frames), 0.5)])


def trained_on_the_ramp(stride=1):
    """What Motus's loader would give as the target: from one stride on, scaled to 0..1."""
    low, span = np.array([-1] * 13 + [0.495]), np.array([4] * 13 + [0.01])
    return (ramp(stride * np.arange(1, 17)) - low) / span


@pytest.mark.parametrize("stride", [1, 3])
def test_motus_is_served_in_the_datasets_units_and_frames(motus, stride):
    seen = []

    def predict(*inputs):
        seen.append(inputs)
        return trained_on_the_ramp(stride)

    with serving(motus, predict, stride) as address, connect(f"ws://{address}", proxy=None) as ws:
        handshake = msgpack.unpackb(ws.recv(5))
        for prompt in ("go", ""):
            ws.send(request(prompt=prompt))
            actions = msgpack.unpackb(ws.recv(5))["actions"]
    assert handshake == {METADATA_KEY: MANIFEST.model_dump_json(), "instructmove_layout": "motus"}
    assert [prompt for *_, prompt in seen] == ["go", ""]
    assert np.array_equal(seen[0][0], MOSAIC)
    assert seen[0][1] == pytest.approx([0.5] * 14)
    rows = np.frombuffer(actions[b"data"], actions[b"dtype"]).reshape(actions[b"shape"])
    assert rows == pytest.approx(ramp(np.arange(16 * stride + 1)), abs=1e-6)


def test_our_client_needs_only_the_motus_servers_address(motus, robot):
    views = np.random.default_rng(1).integers(256, size=(3, 48, 64, 3), dtype=np.uint8)
    cameras = dict(zip(("overhead", "left_wrist", "right_wrist"), views, strict=True))
    seen = []

    def predict(mosaic, *_):
        seen.append(mosaic)
        return trained_on_the_ramp()

    with serving(motus, predict) as at, closing(remote_client(f"openpi://{at}", robot)) as client:
        client.connect(5)
        client.reset(5)
        reply = client.infer(Observation(cameras, {}, STATE, "go"), 5)
    assert client.manifest == MANIFEST
    assert np.array_equal(seen[0].transpose(1, 2, 0), images.mosaic(*views))
    assert reply.actions == pytest.approx(ramp(np.arange(17)), abs=1e-6)


@pytest.mark.parametrize(
    ("message", "output", "cause"),
    [
        (request(images={"cam_high": array(MOSAIC)}), None, "cam_concatenated"),
        (request(images={"cam_concatenated": array(MOSAIC.T)}), None, "(3, 384, 320)"),
        (request(state=array(STATE[:8])), None, "14 finite"),
        (request(state=array(STATE * np.nan)), None, "14 finite"),
        (request(state={**array(STATE), b"dtype": "O"}), None, "must hold numbers"),
        (request(prompt=None), None, "prompt must be"),
        (msgpack.packb([]), None, "must be a map"),
        (request(), np.full((16, 14), np.nan), "NaN"),
        (request(), np.zeros((16, 8)), "(16, 8)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_motus_failure_is_a_text_frame_and_the_server_lives_on(motus, message, output, cause):
    with serving(motus, lambda *_: output) as address:
        with connect(f"ws://{address}", proxy=None) as ws:
            ws.recv(5)
            ws.send(message)
            assert cause in ws.recv(5)
            with pytest.raises(ConnectionClosedError, match="1011"):
                ws.recv(5)
        with build_opener(ProxyHandler({})).open(f"http://{address}/healthz", timeout=5) as health:
            assert health.read() == b"OK\n"


def test_the_motus_server_refuses_web_pages(motus):
    with serving(motus, None) as address, pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{address}", proxy=None, origin="http://localhost")


def test_the_motus_server_refuses_another_exports_config(motus, tmp_path):
    other = json.loads(written(tmp_path, Manifest())["recipes/motus.json"])
    with pytest.raises(ValueError, match="not this export's"):
        motus.Policy(motus.recipe, other["config"])
