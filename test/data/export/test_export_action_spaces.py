"""An export in each action space: its columns, its statistics, and what its trainers are told."""

import ast
import json
import runpy

import h5py
import numpy as np
import pytest
from action_spaces import round_trip
from scipy.spatial.transform import Rotation

from instructmove_ros.config import Config, robot_of
from instructmove_ros.data.export.exporter import ExportOptions
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.action_spaces import ACTION_SPACES, to_targets
from instructmove_ros.robot.catalog import load_robot
from support.commands import command
from support.export_sources import columns_in, record
from support.exports import as_hdf5, constant, run, written

OTHERS = "joint_deltas", "hand_poses", "hand_deltas"
SECONDS = np.arange(46) / 30


def target(arm, t):
    """It creeps too slowly to count as motion, and then every joint moves and the gripper shuts."""
    share = t / 50 + np.clip(t - 1, 0, 0.3)
    return np.append(arm.home[:-1] - share / 2, arm.max_opening * (1 - 3 * max(share - 0.03, 0)))


def demonstrate(folder, seed=0, seconds=SECONDS, **fields):
    """The arm is one step behind its targets."""
    state = lambda arm, t: target(arm, t - 1 / 30)  # noqa: E731
    streams = {"joints": seconds, "frames": seconds, "size": (16, 16)}
    return record(folder, seed, state=state, command=target, **streams, **fields)


@pytest.fixture(scope="module")
def franka(tmp_path_factory):
    """Its hand's actions are narrower than its state."""
    return demonstrate(tmp_path_factory.mktemp("franka"), robot="franka")


@pytest.mark.parametrize(
    ("space", "format", "rate", "gripper", "names"),
    [
        ("joint_deltas", "lerobot-v3.0", 10, "open_fraction", ["panda_delta_joint1"]),
        ("hand_poses", "lerobot-v2.1", 50, "closed_fraction", ["panda_x", "panda_y"]),
        ("hand_deltas", "lerobot-v2.1", 15, "closed_fraction", ["panda_delta_x"]),
    ],
)
def test_the_actions_lead_from_the_start_to_the_same_hand_poses(
    franka, tmp_path, space, format, rate, gripper, names
):
    robot = load_robot("franka")
    (arm,) = robot.arms.values()
    run(tmp_path / "joints", franka, "--rate", rate, format=format)
    options = "--action-space", space, "--rate", rate, "--gripper", gripper
    said, _ = run(out := tmp_path / "out", franka, *options, format=format)
    plain, found = (columns_in(next(f.glob("data/*/*"))) for f in (tmp_path / "joints", out))
    manifest, actions = Manifest.read(out), found["action"]
    assert (manifest.action_space, "Trimmed" in said) == (space, True)
    played = to_targets(manifest.from_policy(actions, space), target(arm, -1 / 30), robot, space)
    assert arm.grasp_frame(played.joints) == pytest.approx(
        arm.grasp_frame(plain["action"]), abs=1e-3
    )
    assert played.joints[:, -1] == pytest.approx(plain["action"][:, -1], abs=1e-6)
    assert manifest.from_policy(found["observation.state"]) == pytest.approx(
        plain["observation.state"], abs=1e-6
    )
    assert found["observation.hands"][:, -1].tolist() == found["observation.state"][:, -1].tolist()
    assert (manifest.action.low, manifest.action.high) == (
        tuple(actions.min(0)),
        tuple(actions.max(0)),
    )

    features = json.loads((out / "meta/info.json").read_text())["features"]
    for key in ("action", "observation.state", "observation.hands"):
        assert features[key]["shape"] == [len(features[key]["names"])] == [found[key].shape[1]]
    assert features["action"]["names"][: len(names)] == names


@pytest.mark.slow
@pytest.mark.parametrize("space", ACTION_SPACES)
def test_a_demonstration_succeeds_again_when_its_export_is_played(demonstration, tmp_path, space):
    """A sample of `benchmarks/action_spaces.py`."""
    (demos := tmp_path / "demos").symlink_to(demonstration[0])
    scene = "--task", "place_a2b", "--episodes", 1, "--seed", 0, "--preflight", "off"
    exporting = "--cameras", "overhead", "--size", "32x24", "--gripper", "closed_fraction"
    (result,) = round_trip(demos, space, (*scene, "--quality", "fast"), exporting, command)
    assert result["success"]
    assert result["timing"].get("action_space", "joints") == space


def test_hands_are_where_the_recordings_own_rig_had_them(tmp_path):
    base = {
        "position": (0.05, 0.4, 0.02),
        "quaternion": Rotation.from_rotvec((0, 0, -0.3)).as_quat().tolist(),
    }
    config = Config.model_validate({"poses": {"left_base": base}})
    found = as_hdf5(demonstrate(tmp_path, config=config), action_space="hand_poses")
    frames = robot_of(config).arms["left"].grasp_frame(found["qpos"][:, :7].astype(float))
    usual = load_robot("dual_piperx").arms["left"].grasp_frame(found["qpos"][0, :7])
    assert np.linalg.norm(frames[0, :3, 3] - usual[:3, 3]) > 0.02
    assert found["hands"][:, :3] == pytest.approx(frames[:, :3, 3], abs=1e-6)
    turns = Rotation.from_rotvec(found["hands"][:, 3:6]).as_matrix()
    assert turns == pytest.approx(frames[:, :3, :3], abs=1e-5)
    assert found["action"][:-1] == pytest.approx(found["hands"][1:], abs=1e-5)
    assert found["action_space"] == "hand_poses"


def test_padding_holds_still_and_a_live_arms_lag_is_no_step(tmp_path):
    demonstrate(tmp_path / "run", 0, SECONDS[30:37], facts={"mode": "live"}, policy="teleop/piper")
    demonstrate(tmp_path / "run", 1)
    run(tmp_path / "out", tmp_path / "run", "--action-space", "joint_deltas")
    with h5py.File(tmp_path / "out/episode_0.hdf5") as file:
        actions, length = file["action"][()], file.attrs["length"]
    assert actions[:length, 0] == pytest.approx([0] + [-0.017] * (length - 1), abs=1e-6)
    assert len(actions) > length
    assert not actions[length:, :6].any()
    assert (actions[length:, 6] == actions[length - 1, 6]).all()


def test_openpi_does_not_learn_an_episodes_last_step_over_and_over(tmp_path):
    def recipe(space):
        manifest = Manifest(robot="franka", action_space=space)
        return written(tmp_path / space, manifest, mosaic=False)["recipes/openpi_recipe.py"]

    name, source, scope = "still_after_the_end", recipe("hand_deltas"), {"np": np}
    (function,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == name)
    exec(ast.unparse(function), scope)
    sample = {"action": np.full((3, 7), 0.01, np.float32), "action_is_pad": [False, True, True]}
    chunk = scope[name](sample)["action"]
    assert chunk.sum(axis=0) == pytest.approx([0.01] * 6 + [0.03])
    assert f"repacking = [{name}, " in source
    assert name not in recipe("hand_poses")


def test_widening_does_not_drown_deltas(franka, tmp_path):
    run(out := tmp_path / "out", franka, "--action-space", "hand_deltas", format="lerobot-v2.1")
    actions = columns_in(next(out.glob("data/*/*")))["action"]
    stats = json.loads((out / "meta/stats.json").read_text())["action"]
    assert actions.std(0)[:3].max() < 0.01
    assert stats["std"] == pytest.approx(np.maximum(actions.std(0), [0.01 / 30] * 6 + [0.01]))

    resting = {"std": [0] * 7, "q01": [0] * 7, "q99": [0] * 7}
    (file := tmp_path / "norm_stats.json").write_text(json.dumps({"actions": resting}))
    runpy.run_path(str(out / "recipes/widen_statistics.py"))["widen_file"](file)
    assert json.loads(file.read_text())["actions"]["q99"] == pytest.approx([0.02 / 30] * 6 + [0.02])


@pytest.mark.parametrize("space", OTHERS)
def test_no_trainer_takes_the_joints_state_from_another_spaces_actions(tmp_path, space):
    manifest, width = Manifest(robot="franka", action_space=space), 7 + (space == "joint_deltas")
    files = written(tmp_path / "v2", manifest, mosaic=False)
    openpi, groot = files["recipes/openpi_recipe.py"], files["recipes/groot_config.py"]
    assert (
        constant(openpi, "DELTA_MASK") == (False,) * constant(openpi, "WIDTH") == (False,) * width
    )
    assert Manifest.checked(constant(openpi, "MANIFEST"), "openpi").action_space == space
    assert constant(groot, "GROUPS") == {"arm": "absolute", "gripper": "absolute"}
    assert "relative_stats" not in groot
    modality = json.loads(files["meta/modality.json"])
    assert [modality[part]["gripper"]["end"] for part in ("state", "action")] == [8, width]

    readme = written(tmp_path / "v3", manifest, format="lerobot-v3.0")["README.md"]
    assert "use_relative_actions=false" in readme
    assert "-relative" not in readme
    with pytest.raises(InstructMoveError, match=f"Motus .* cannot learn {space}"):
        ExportOptions("lerobot-v2.1", action_space=space, mosaic=True)
