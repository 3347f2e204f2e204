"""What each client sends to a server that behaves, and makes of its answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import center_of_mass
from scipy.spatial.transform import Rotation

from instructmove_ros.data.images import letterbox, mosaic
from instructmove_ros.data.manifest import METADATA_KEY, Manifest
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.policies.remote import remote_client
from instructmove_ros.robot.catalog import load_robot
from support.policy_servers import (
    GROUPS,
    PROTOCOLS,
    connected,
    hold,
    observation_for,
    openpi_pack,
    openpi_unpack,
    orchard_pack,
    orchard_unpack,
    serving,
    websocket_server,
)
from support.processes import eventually

STATE = np.array([0.1, 0.2, -0.3, 0.4, 0.5, 0.6, 0.03, -0.1, 0.7, -0.8, 0.9, 1.0, 1.1, 0.08])


def exchange(protocol, layout="", **options):
    """The link, what it was given, and the requests that reached the server."""
    seen = []
    with serving(protocol, hold, seen=seen, **options) as url, connected(url, layout) as client:
        observation = observation_for(client)
        client.infer(observation, 10)
    return client, observation, seen


@pytest.mark.parametrize("instruction", ["pick up the crème brûlée", ""])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_state_and_words_go_out_and_a_chunk_comes_back(protocol, instruction, monkeypatch):
    for variable in ("http_proxy", "https_proxy", "ws_proxy", "all_proxy"):
        monkeypatch.setenv(variable, "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "")
    asked, chunk = [], STATE * np.linspace(1, 0.5, 16)[:, None]

    def policy(state, words):
        asked.append((state, words))
        return chunk

    with serving(protocol, policy) as url, connected(url) as client:
        client.reset(10)
        reply = client.infer(observation_for(client, STATE, instruction), 10)
    np.testing.assert_allclose(client.manifest.from_policy(reply.actions), chunk, atol=1e-6)
    np.testing.assert_allclose(asked[0][0], STATE, atol=1e-6)
    assert asked[0][1] == instruction
    assert reply.inference == (0.0125 if protocol == "openpi" else None)


def test_openpi_gets_alohas_keys_with_channels_first():
    client, observation, [request] = exchange("openpi", metadata={"reset_pose": [0] * 6})
    assert client.manifest == Manifest(image_size=(224, 224))
    assert request.keys() == {"images", "state", "prompt"}
    assert [*request["images"]] == ["cam_high", "cam_left_wrist", "cam_right_wrist"]
    for sent, camera in zip(request["images"].values(), client.cameras, strict=True):
        np.testing.assert_array_equal(np.moveaxis(sent, 0, 2), observation.images[camera])


def test_a_handshake_sets_the_manifest_and_the_cameras():
    manifest = Manifest(rate=15, gripper="closed_fraction", image_size=(64, 48))
    metadata = {METADATA_KEY: manifest.model_dump_json(), "instructmove_cameras": ["left_wrist"]}
    client, _, [request] = exchange("openpi", metadata=metadata)
    assert (client.manifest, client.cameras) == (manifest, ("left_wrist",))
    assert request["images"].keys() == {"cam_left_wrist"}


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({METADATA_KEY: '{"robot": "franka"}'}, "for franka, not dual_piperx; choose that robot"),
        ({METADATA_KEY: '{"units": "degrees"}'}, "units"),
        ({METADATA_KEY: np.zeros(3)}, METADATA_KEY),
        ({"instructmove_cameras": ["head"]}, "unknown camera 'head'"),
        ({"instructmove_cameras": 3}, "not a list"),
        ({"instructmove_layout": "layout.yaml"}, "unknown layout"),
    ],
)
def test_a_handshake_that_does_not_fit_is_refused(metadata, cause):
    with pytest.raises(PolicyError, match=f"handshake: .*{cause}"):
        exchange("openpi", metadata=metadata)


@pytest.mark.parametrize(
    ("layout", "metadata"), [("Motus", {}), ("", {"instructmove_layout": "motus"})]
)
def test_motus_gets_the_mosaic(layout, metadata):
    _, observation, [request] = exchange("openpi", layout, metadata=metadata)
    expected = mosaic(*(observation.images[c] for c in ("overhead", "left_wrist", "right_wrist")))
    assert request["images"].keys() == {"cam_concatenated"}
    np.testing.assert_array_equal(
        np.moveaxis(request["images"]["cam_concatenated"], 0, 2), expected
    )


def openpi_exchange(reply, layout, robot):
    seen = []

    def handle(connection):
        connection.send(openpi_pack({}))
        seen.append(openpi_unpack(connection.recv()))
        connection.send(openpi_pack(reply))

    with (
        websocket_server(handle) as port,
        connected(f"openpi://localhost:{port}", layout, robot) as client,
    ):
        return client, client.infer(observation_for(client), 10).actions, seen[0]


def test_droid_gets_flat_keys_and_a_gripper_that_is_0_when_open():
    client, _, request = openpi_exchange({"actions": np.zeros((15, 8))}, "droid", "franka")
    assert client.cameras == ("ext1", "wrist")
    assert request["observation/exterior_image_1_left"].shape == (224, 224, 3)
    assert request["observation/joint_position"].shape == (7,)
    assert request["observation/gripper_position"] == pytest.approx([0], abs=1e-6)


def test_a_layout_file_renames_nests_and_splits(tmp_path):
    (tmp_path / "layout.yaml").write_text(
        "cameras: {overhead: observation.images.Top}\nchannels: last\ninstruction: [Task, text]\n"
        "state: {right_arm: [Task, q]}\n"
        "actions: {right_gripper: d, left_arm: a, right_arm: c, left_gripper: b}\n"
    )
    reply = {key: STATE[None, span] for key, span in zip("abcd", GROUPS.values(), strict=True)}
    _, actions, request = openpi_exchange(reply, str(tmp_path / "layout.yaml"), "dual_piperx")
    assert request.keys() == {"observation.images.Top", "Task"}
    assert request["observation.images.Top"].shape == (224, 224, 3)
    np.testing.assert_allclose(
        request["Task"]["q"], load_robot("dual_piperx").home[7:13], atol=1e-6
    )
    np.testing.assert_array_equal(actions, [STATE])


def test_openpi_pings_are_answered_while_idle_and_each_episode_has_its_own_connection():
    answered = []

    def handle(connection):
        connection.send(openpi_pack({}))
        answered.append(connection.ping().wait(10))
        connection.recv()

    with websocket_server(handle) as port, connected(f"openpi://127.0.0.1:{port}") as client:
        eventually(lambda: answered, 10)
        client.reset(10)
        eventually(lambda: len(answered) == 2, 10)
    assert answered == [True, True]


@pytest.mark.parametrize("protocol", ["groot", "groot-npy"])
def test_groot_gets_only_the_keys_that_it_describes(protocol):
    groups = dict(
        zip(
            ("left_joint_pos", "left_gripper_pos", "right_joint_pos", "right_gripper_pos"),
            GROUPS.values(),
            strict=True,
        )
    )
    client, observation, seen = exchange(protocol, groups=groups, video=["right_hand_camera"])
    assert [request["endpoint"] for request in seen] == [
        "get_modality_config",
        "reset",
        "get_action",
    ]
    assert client.cameras == ("right_wrist",)
    [[[image]]] = seen[-1]["data"]["observation"]["video"].values()
    np.testing.assert_array_equal(image, observation.images["right_wrist"])


def test_groot_takes_other_keys_from_a_layout_file(tmp_path):
    (tmp_path / "layout.yaml").write_text("cameras: {overhead: Front}\nstate: Joints\n")
    options = {"groups": {"Joints": slice(0, 14)}, "video": ["Front"]}
    client, _, seen = exchange("groot", str(tmp_path / "layout.yaml"), **options)
    assert client.cameras == ("overhead",)
    assert seen[-1]["data"]["observation"]["state"]["Joints"].shape == (1, 1, 14)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"video": {"modality_keys": ["front"]}},
            r"\(front\) and ours are \(cam_high.*static_camera",
        ),
        ({"action": {"modality_keys": ["left_arm"]}}, r"action keys are \(left_arm\) and ours"),
        ({"video": {"delta_indices": [0, 15]}}, r"frames of video that cannot be given.*\[0, 15\]"),
        ({"action": {"delta_indices": [0, 2, 4]}}, "not of the next frames"),
        ({"action": {"action_configs": [{"type": "EEF"}]}}, "of different kinds"),
        ({"state": {"modality_keys": None}}, "state modality lacks its keys"),
    ],
)
def test_a_groot_policy_that_does_not_fit_is_refused_with_the_reason(changes, cause):
    with pytest.raises(PolicyError, match=cause):
        exchange("groot", changes=changes)


def test_a_key_comes_from_the_environment(monkeypatch):
    def screen(connection, request):
        if request.headers.get("Authorization") != "Api-Key sesame":
            return connection.respond(401, "")
        return None

    for protocol, options in (
        ("groot", {"token": "sesame"}),
        ("openpi", {"process_request": screen}),
    ):
        monkeypatch.setenv("INSTRUCTMOVE_POLICY_KEY", "sesame\n")
        assert exchange(protocol, **options)[2]
        monkeypatch.setenv("INSTRUCTMOVE_POLICY_KEY", "barley")
        with pytest.raises(PolicyError, match=r"denied.*INSTRUCTMOVE_POLICY_KEY$"):
            exchange(protocol, **options)


def test_robofollow_is_told_the_instruction_once_an_episode():
    seen = []
    with serving("robofollow", hold, seen=seen) as url, connected(url) as client:
        observation = observation_for(client)
        for _ in range(2):
            client.reset(10)
            client.infer(observation, 10)
            client.infer(observation, 10)
    episode = ["reset", "set_instruction", "predict", "predict"]
    assert [request["cmd"] for request in seen] == ["reset", *episode, *episode]
    assert seen[-1]["obs"]["joint_action"]["vector"][6] == pytest.approx(1)
    for key, camera in (("head", "overhead"), ("left", "left_wrist"), ("right", "right_wrist")):
        sent = seen[-1]["obs"]["observation"][f"{key}_camera"]["rgb"]
        assert sent.shape == (240, 320, 3)
        np.testing.assert_array_equal(sent, observation.images[camera])
    with pytest.raises(InstructMoveError, match="for two arms"):
        remote_client(url, load_robot("franka"))


@pytest.mark.parametrize("size", [None, (100, 100), (400, 120)])
def test_roboorchards_image_depth_intrinsics_and_pose_agree_on_a_point(robot, size):
    camera = robot.cameras["overhead"]
    intrinsics = camera.intrinsics((320, 180))
    image, depth = np.zeros((180, 320, 3), np.uint8), np.zeros((180, 320), np.uint16)
    image[30:61, 230:261], depth[30:61, 230:261] = 255, 750
    ray = np.linalg.solve(intrinsics.matrix, (245, 45, 1))
    point = (camera.mount.matrix @ (*0.75 * ray, 1))[:3]
    seen = []
    with serving("roboorchard", hold, seen=seen) as url, connected(url) as client:
        given = observation_for(client)
        given.images["overhead"], given.depths["overhead"] = letterbox(image, size), depth
        client.infer(replace(given, intrinsics={"overhead": intrinsics.matrix}), 10)
    sent = seen[-1]["obs_data"]["cameras"]["base"]
    turn = Rotation.from_quat(sent["pose"]["quat"][0, [1, 2, 3, 0]])
    pixel = sent["intrinsic_matrices"][0] @ turn.inv().apply(point - sent["pose"]["xyz"][0])
    assert pixel[2] == pytest.approx(sent["depth"].max())
    assert center_of_mass(sent["rgb"][0, ..., 0]) == pytest.approx(pixel[1::-1] / pixel[2], abs=0.1)
    assert center_of_mass(sent["depth"][0, ..., 0]) == pytest.approx(
        pixel[1::-1] / pixel[2], abs=0.5
    )


def test_roboorchard_may_answer_a_franka_by_action_term():
    seen = []

    def tensor(index, width):
        return {"__tensor__": {"dtype": "float64", "shape": [1, width]}, "__tensor_idx__": index}

    def handle(connection):
        action = {"robot_joint_position": tensor(0, 7), "robot_gripper_control": tensor(1, 2)}
        blobs = (STATE[:7].tobytes(), np.array([0.01, 0.01]).tobytes())
        for data in connection:
            seen.append(orchard_unpack(data))
            connection.send(orchard_pack({"ok": True, "actions": [action]}, blobs))

    with (
        websocket_server(handle) as port,
        connected(f"roboorchard://127.0.0.1:{port}", "", "franka") as client,
    ):
        actions = client.infer(observation_for(client), 10).actions
    np.testing.assert_allclose(actions, [[*STATE[:7], 0.02]])
    sent = seen[-1]["obs_data"]
    assert sent["cameras"].keys() == {"ext1_camera", "ext2_camera", "wrist_camera"}
    assert sent["manipulators"]["single_arm"]["joint_position"][0, 7:] == pytest.approx([0.04] * 2)
