"""Action spaces and the hands' poses, over each protocol."""

from contextlib import closing

import msgpack
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from instructmove_ros.errors import PolicyError
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.policies.options import PolicyOptions
from instructmove_ros.robot.action_spaces import action_names, hand_poses, to_actions
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.robot.snapshot import CameraImage
from support.executors import HOME, ROBOT, at
from support.policy_servers import (
    Raw,
    connected,
    hold,
    nd_encode,
    observation_for,
    orchard_pack,
    serving,
)

GOAL = HOME - 0.01
FRANKA = load_robot("franka")


def first_command(url, robot=ROBOT, **options):
    image = CameraImage(np.zeros((24, 32, 3), np.uint8))
    with closing(load_agent(url, robot, Limits(), options=PolicyOptions(**options))) as policy:
        policy.start("go")
        return policy.act(at(0, robot.home, **dict.fromkeys(robot.cameras, image)))


@pytest.mark.parametrize("protocol", ["openpi", "groot", "roboorchard", "robofollow"])
def test_an_undeclared_space_is_refused_and_the_suggested_manifest_plays_it(protocol, tmp_path):
    poses = hand_poses(GOAL[None], ROBOT)
    with serving(protocol, lambda *_: poses) as url:
        with pytest.raises(PolicyError, match="look like hand_poses") as refusal:
            first_command(url)
        (manifest := tmp_path / "m.json").write_text(str(refusal.value).partition("holds ")[2])
        assert first_command(url, manifest=manifest) == pytest.approx(GOAL, abs=1e-4)


def test_an_openpi_handshake_states_the_space_and_a_manifest_may_not_contradict_it(tmp_path):
    steps = to_actions(GOAL[None], HOME, ROBOT, "hand_deltas")
    (manifest := tmp_path / "m.json").write_text('{"action_space": "joints"}')
    metadata = {"instructmove_action_space": "hand_deltas"}
    with serving("openpi", lambda *_: steps, metadata=metadata) as url:
        assert first_command(url) == pytest.approx(GOAL, abs=1e-4)
        with pytest.raises(PolicyError, match=r"has action_space joints, and .* says hand_deltas"):
            first_command(url, manifest=manifest)


def test_a_layout_sends_the_hands(tmp_path):
    (layout := tmp_path / "layout.yaml").write_text("state: {all: state, hands: a, right_hand: b}")
    seen, poses = [], hand_poses(HOME[None], ROBOT)[0]
    with serving("openpi", hold, seen=seen) as url:
        first_command(url, layout=str(layout))
    assert seen[0]["a"] == pytest.approx(poses, abs=1e-6)
    assert seen[0]["b"] == pytest.approx(poses[7:13], abs=1e-6)


def in_groots_format(matrix, form):
    """As `gr00t/data/state_action/pose.py` has them."""
    turns = {
        "XYZ_ROTVEC": Rotation.from_matrix(matrix[:3, :3]).as_rotvec(),
        "XYZ_ROT6D": matrix[:2, :3].ravel(),
    }
    return np.append(matrix[:3, 3], turns[form]) if form in turns else matrix.ravel()


@pytest.mark.parametrize(
    ("kind", "form", "key"),
    [
        ("RELATIVE", "XYZ_ROT6D", "arm"),
        ("RELATIVE", "DEFAULT", "hand"),
        ("ABSOLUTE", "XYZ_ROTVEC", "hand"),
        ("DELTA", "XYZ_ROT6D", "hand"),
    ],
)
def test_groots_end_effector_actions_are_played(kind, form, key):
    arm, seen = FRANKA.arms["panda"], []
    start, goal = arm.grasp_frame(FRANKA.home), arm.grasp_frame(FRANKA.home - 0.02)
    answer = goal.copy()
    if kind == "DELTA":
        answer[:3, :3], answer[:3, 3] = goal[:3, :3] @ start[:3, :3].T, (goal - start)[:3, 3]
    actions = {key: in_groots_format(answer, form)[None, None], "gripper": np.full((1, 1, 1), 0.06)}
    reply = Raw(msgpack.packb([actions, {}], default=nd_encode))
    configs = [{"rep": kind, "type": "EEF", "format": form, "state_key": None}, {"type": "NON_EEF"}]
    server = {"groups": [*actions], "video": ["ext1_camera"], "seen": seen}
    changes = {"action": {"action_configs": configs}}
    with serving("groot", lambda *_: reply, changes=changes, **server) as url:
        assert arm.grasp_frame(first_command(url, FRANKA)) == pytest.approx(goal, abs=1e-4)
    sent = seen[-1]["data"]["observation"]["state"][key]
    assert sent[0, 0] == pytest.approx(in_groots_format(start, form), abs=1e-5)


def test_roboorchard_gets_the_poses_and_may_answer_by_an_exports_names():
    names, row, seen = action_names(ROBOT, "hand_poses"), hand_poses(HOME[None], ROBOT), []
    tensor = {"__tensor__": {"dtype": "float64", "shape": [1, 14]}, "__tensor_idx__": 0}
    command = {"__joint_command__": {"values": tensor, "joint_names": names[::-1]}}
    reply = Raw(orchard_pack({"actions": [command]}, [row[:, ::-1].tobytes()]))
    with serving("roboorchard", lambda *_: reply, seen=seen) as url, connected(url) as client:
        assert client.infer(observation_for(client), 10).actions == pytest.approx(row)
    sent = seen[-1]["obs_data"]["manipulators"]["right_arm"]
    [[*place, w, x, y, z]] = sent["ee_pose"]
    hand = ROBOT.arms["right"].grasp_frame(HOME[7:])
    assert place == pytest.approx(hand[:3, 3], abs=1e-6)
    assert Rotation.from_quat([x, y, z, w]).as_matrix() == pytest.approx(hand[:3, :3], abs=1e-5)
    assert sent["base_pose"][0, :3] == pytest.approx(ROBOT.arms["right"].chain.base[:3, 3])
