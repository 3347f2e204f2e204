"""Whole deployment graphs."""

import json
import re
from contextlib import ExitStack

import numpy as np
import pyarrow.parquet
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.world_state import world_state_of
from support.commands import instructmove, results_in
from support.console import ask
from support.live import LATCHED, launched
from support.policy_servers import free_port, serving

pytestmark = pytest.mark.real_time


def status(client):
    fields = json.loads(client.latest("deployment/status", String, LATCHED).data)
    return fields | fields["deployed"]


def turn(state, instruction):
    rows = np.tile(state, (20, 1))
    rows[:, 0] += np.arange(1, 21) * (0.005 if instruction == "turn left" else -0.005)
    return rows


def test_a_dry_run_follows_instructions_from_everywhere_and_sends_nothing(
    client, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    record = client.node.create_publisher(String, "episode/instruction", LATCHED)
    record.publish(String(data="left over from yesterday"))
    arguments = ["dry_run:=true", "episodes:=3", "timeout:=60"]
    arguments += [f"namespace:={client.namespace}"]
    with (
        serving("openpi", turn) as url,
        launched("deploy", f"policy:={url}", *arguments, cold=True) as graph,
    ):
        page = graph.stdout.readline().removeprefix("Operator page: ").strip()
        requests = client.publisher("instruction", String)
        client.until(lambda: status(client)["state"] == "ready")
        start = client.joint(0)

        def runs(words):
            return (status(client)["state"], status(client)["instruction"]) == ("running", words)

        client.until(
            lambda: json.loads(ask(page, "POST", "instruction", body=b"wave").body)["success"]
        )
        client.until(lambda: runs("wave") and status(client)["commands"])
        repeater = client.node.create_timer(0.2, lambda: requests.publish(String(data="turn left")))
        client.until(
            lambda: client.latest("dry_run/left/command", JointState).position[0] > start + 0.05
        )
        assert client.node.count_publishers(f"/{client.namespace}/left/joint_command") == 0
        assert client.joint(0) == pytest.approx(start, abs=0.002)

        assert client.call("stop").success
        assert client.call("resume").success
        client.until(lambda: (status(client)["state"], status(client)["kept"]) == ("ready", 2))
        assert client.call("deployment/next_scene").success
        client.until(
            lambda: abs(client.joint(0) - start) > 0.005 and "run" in status(client)["actions"]
        )
        repeater.cancel()
        record.publish(String(data="rest"))
        client.until(lambda: runs("rest"))
        assert client.call("deployment/finish").success
        assert graph.wait(120) == 0
        log = graph.stdout.read()
    assert re.findall(r'started: "(.*)"', log) == ["wave", "turn left", "rest"]
    assert "not sent, at" in log
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def exported(demonstration, tmp_path):
    """The demonstration's spec, and its actions as an export has them."""
    folder, file = demonstration
    instructmove("export", folder, "--format", "lerobot-v2.1", "--out", tmp_path / "export")
    (table,) = (tmp_path / "export/data").rglob("*.parquet")
    return EpisodeReader(file).spec, np.array(
        pyarrow.parquet.read_table(table)["action"].to_pylist()
    )


def test_an_export_succeeds_again_on_the_emulated_rig_and_a_lost_server_leaves_it_holding(
    client, exported, tmp_path, robot
):
    (spec, actions), port, out = exported, free_port(), tmp_path / "run"

    def policy(state, instruction):
        if instruction != spec.instruction:
            return turn(state, instruction)
        # The emulated arms start at home, and the demonstration a little way from it.
        return np.vstack([np.linspace(state, actions[0], 15), actions, *[actions[-1]] * 300])

    def sent():
        client.latest("left/joint_command", JointState)
        return np.array([message.position for message in client.received["left/joint_command"]])

    arguments = ["backend:=emulated", "task:=place_a2b", "leader:=piper", "episodes:=3"]
    arguments += [f"policy:=openpi://127.0.0.1:{port}", f"instruction:={spec.instruction}"]
    with (
        ExitStack() as server,
        launched("deploy", *arguments, f"out:={out}", f"namespace:={client.namespace}") as graph,
    ):
        server.enter_context(serving("openpi", policy, port=port))
        requests = client.publisher("instruction", String)
        client.until(lambda: len(sent()) > len(actions) + 60)

        requests.publish(String(data="turn left"))
        client.until(lambda: sent()[-1, 0] > actions[-1, 0] + 0.13)
        server.close()
        client.until(lambda: status(client)["kept"] == 2)
        client.until(lambda: f"127.0.0.1:{port}" in client.health("deployer").message)
        count = len(sent())
        client.until(lambda: abs(client.joint(0) - sent()[-1, 0]) < 0.01)

        server.enter_context(serving("openpi", policy, port=port))
        assert (len(sent()), status(client)["control"]) == (count, "none")
        requests.publish(String(data="turn right"))
        client.until(lambda: status(client)["control"] == "policy" and len(sent()) > count + 5)
        assert client.call("deployment/take_over").success
        client.until(lambda: client.latest("control", String, LATCHED).data == "operator")
        client.until(lambda: "hand_back" in status(client)["actions"])
        assert client.call("deployment/hand_back").success
        client.until(lambda: status(client)["control"] == "policy")
        assert client.inject("left_wrist stall").successful
        assert graph.wait(120) == 2
        assert re.search("Error: the last run was cut short: .*left_wrist", graph.stdout.read())

    results = results_in(out)
    assert [result["stop_reason"] for result in results] == ["kept", "error", "fault"]
    replay, _, shared = (EpisodeReader(out / result["episode"]) for result in results)
    moments = [world_state_of(robot, snapshot, replay.start) for snapshot in replay.snapshots()]
    assert judge(spec, moments).success
    assert results[0]["timing"]["chunks"] == 1

    seconds, control = zip(*inspect(shared.path).control, strict=True)
    marks = [messages.decode(t, data).data for t, data in shared.messages([interface.CONTROL])]
    assert list(control) == marks[:4] == ["policy", "operator", "none", "policy"]
    angles = [
        messages.decode(topic, data).position[:6]
        for topic, data in shared.messages([interface.joint_command("left")])
        if seconds[1] <= (messages.stamp_of(topic, data) - shared.start) / 1e9 <= seconds[3]
    ]
    # The leader is at home, where the follower is not. It creeps there.
    assert np.ptp(angles, axis=0).max() > 0.05
    assert np.abs(np.diff(angles, axis=0)).max() < 0.06
