"""Whole teleoperation graphs."""

import json
import signal

import numpy as np
import psutil
import pytest
from rcl_interfaces.msg import Log
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.evaluation.rescore import rescore
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from support.commands import instructmove, results_in
from support.emulation import emulated_config, running_arms
from support.live import LATCHED, launched
from support.processes import eventually, survivors
from support.trajectories import trajectory

pytestmark = pytest.mark.real_time


def status(client):
    return json.loads(client.latest("collection/status", String, LATCHED).data)


def begin_take(client):
    client.until(
        lambda: status(client)["state"] == "ready" and client.call("collection/next").success
    )
    client.until(lambda: "keep" in status(client)["actions"])


def test_the_scripted_leader_collects_two_real_picks_on_the_emulated_rig(tmp_path):
    done = instructmove(
        "launch",
        "teleop",
        "backend:=emulated",
        "leader:=scripted",
        "episodes:=2",
        "resolution:=96x72",
        f"out:={tmp_path}",
    )
    assert "emulating arms at 50 Hz" in done.stderr
    results = results_in(tmp_path)
    assert len(results) == len(list(tmp_path.rglob("*.mcap"))) == 2
    for result in results:
        episode = EpisodeReader(tmp_path / result["episode"])
        heights = [
            snapshot.objects[episode.spec.goal.pick].position[2] for snapshot in episode.snapshots()
        ]
        assert heights[-1] > heights[0] + 0.08
        assert (result["success"], result["backend"], result["stop_reason"]) == (
            True,
            "emulated",
            "kept",
        )
        assert json.loads(rescore(episode).model_dump_json()) == result
        assert inspect(episode.path).counts["left/leader/joint_states"] > 30
    assert (tmp_path / "report.html").read_text().count("<video") == 2


def test_a_fault_holds_both_arms_and_sets_the_take_aside(client, tmp_path):
    (tmp_path / "list.txt").write_text("wave hello\n")
    arguments = [
        "backend:=emulated",
        "leader:=piper",
        f"instructions:={tmp_path / 'list.txt'}",
        "episodes:=1",
    ]
    with launched(
        "teleop", *arguments, f"out:={tmp_path / 'run'}", f"namespace:={client.namespace}"
    ) as process:
        begin_take(client)
        assert "choose from" in client.inject("left gremlins").reason
        assert client.inject("left bus_off").successful
        client.until(lambda: status(client)["discarded"] == 1)
        assert status(client)["outcome"]["why"].startswith("from the left arm: ")
        client.until(lambda: client.health("left_arm").level == b"\x02")
        client.until(lambda: client.health("right_arm").message == "stopped")

        client.inject("left bus_on")
        client.latest("left/joint_states", JointState)
        assert not client.call("collection/start").success
        assert client.call("resume").success
        begin_take(client)
        client.inject("left_wrist unplug")
        client.until(lambda: status(client)["discarded"] == 2)
        client.latest("cameras/overhead/color/image_raw", Image)
        client.inject("left_wrist plug")

        begin_take(client)
        assert status(client)["instruction"] == "wave hello"
        assert client.call("collection/keep").success
        assert process.wait(120) == 0
    (result,) = results_in(tmp_path / "run")
    assert (result["instruction"], result["take"], result["strict"]) == ("wave hello", 3, {})


def test_keys_drive_the_simulation_and_a_killed_collection_resumes(client, tmp_path, robot):
    arguments = ["teleop", "episodes:=2", f"out:={tmp_path}", f"namespace:={client.namespace}"]
    left = robot.arms["left"]

    def reach():
        return left.grasp_frame(np.array(client.latest("left/joint_states", JointState).position))[
            0, 3
        ]

    def driven_arm():
        return {v.key: v.value for v in client.health("keyboard_leader").values}["driven_arm"]

    with launched(*arguments) as process:
        keys = client.publisher("operator/keys", String)
        begin_take(client)
        start = reach()
        client.until(lambda: keys.publish(String(data="w z")) or reach() > start + 0.05)
        assert client.joint(6) < 0.09
        client.until(lambda: keys.publish(String(data="2")) or driven_arm() == "right")
        client.call("collection/next")
        begin_take(client)
        client.until(lambda: status(client)["seconds"] > 2.5)
        recorded = status(client)["seconds"]
        nodes = psutil.Process(process.pid).children()
        for victim in (*nodes, process):
            victim.send_signal(signal.SIGKILL)
        assert survivors(nodes) == []

    assert inspect(tmp_path / "episodes/pick_category-000000.mcap").problems == []
    instructmove("recover", tmp_path)
    found = inspect(tmp_path / "episodes/pick_category-000001.recovered.mcap")
    assert found.duration > recorded - 1
    assert "is incomplete: it was recovered after a crash" in found.problems

    client.received["collection/status"].clear()
    with launched(*arguments) as process:
        begin_take(client)
        client.call("collection/keep")
        assert process.wait(120) == 0
    assert [(r["seed"], r["take"]) for r in results_in(tmp_path)] == [(0, 1), (1, 2)]
    episode = EpisodeReader(tmp_path / results_in(tmp_path)[0]["episode"])
    topic = interface.joint_command("left")
    commands = np.array(
        [messages.decode(topic, data).position for _, data in episode.messages([topic])]
    )
    assert np.ptp(commands[:, 1]) > 0.05


def test_the_real_rig_says_what_is_missing_and_starts_nothing_else(tmp_path):
    names = {
        name: f"absent_{index}"
        for index, name in enumerate(("left", "right", "left_leader", "right_leader"))
    }
    cameras = {
        name: {"topics": f"/elsewhere/{name}"} for name in ("overhead", "left_wrist", "right_wrist")
    }
    (tmp_path / "rig.yaml").write_text(json.dumps({"arms": {"buses": names}, "cameras": cameras}))
    done = instructmove(
        "launch",
        "robot",
        "backend:=real",
        f"config:={tmp_path / 'rig.yaml'}",
        status=2,
        warm_nodes=True,
    )
    assert "cannot open absent_" in done.stderr
    assert "doctor --name-buses" in done.stderr


def test_realsense_ros_stands_in_for_the_camera_driver(client, tmp_path):
    from geometry_msgs.msg import PoseStamped
    from sensor_msgs.msg import CameraInfo

    theirs = f"/{client.namespace}/realsense"
    cameras = {
        name: {"topics": f"{theirs}/{name}"} for name in ("overhead", "left_wrist", "right_wrist")
    }
    (tmp_path / "rig.yaml").write_text(json.dumps({"cameras": cameras}))
    values = {
        "backend": "real",
        "config": str(tmp_path / "rig.yaml"),
        "namespace": client.namespace,
    }
    processes = {p.name: p for p in LAUNCHES["robot"].processes(values) if p.needed}
    assert processes.keys() == {"rig", "left_arm", "right_arm", "cameras", "tracker"}
    rig, relay = (psutil.Popen(processes[name].command) for name in ("rig", "cameras"))
    with rig, relay:
        try:
            publisher, info = (
                client.publisher(f"{theirs}/overhead/color/camera_info", CameraInfo),
                CameraInfo(),
            )

            def publish():
                info.header.stamp = client.node.get_clock().now().to_msg()
                stamps.append(info.header.stamp)
                publisher.publish(info)

            stamps = []
            client.node.create_timer(0.1, publish)
            pose = client.latest("cameras/overhead/pose", PoseStamped)
        finally:
            rig.terminate()
            relay.terminate()
            eventually(lambda: None not in (rig.poll(), relay.poll()))
    assert pose.header.stamp in stamps
    assert pose.pose.position.z == pytest.approx(0.6036, abs=1e-4)


def test_the_shared_bus_kit_is_recorded_and_stop_says_that_it_cannot_veto(client, tmp_path):
    (tmp_path / "rig.yaml").write_text("arms: {wiring: shared_bus}")
    arguments = ["backend:=emulated", "leader:=piper", f"config:={tmp_path / 'rig.yaml'}"]
    arguments += ["episodes:=1", f"out:={tmp_path / 'run'}", f"namespace:={client.namespace}"]
    with launched("teleop", *arguments) as process:
        client.node.create_subscription(Log, "/rosout", client.received["/rosout"].append, 100)
        begin_take(client)
        answer = client.call("stop")
        assert not answer.success
        assert "can neither limit nor stop" in answer.message
        swing = trajectory([1], [1], [0])
        client.publisher("left/joint_trajectory", JointTrajectory).publish(swing)
        client.until(
            lambda: any("left/joint_trajectory: " in x.msg for x in client.received["/rosout"])
        )
        client.call("collection/keep")
        assert process.wait(120) == 0
    (result,) = results_in(tmp_path / "run")
    assert inspect(tmp_path / "run" / result["episode"]).counts["left/joint_command"] > 10


def test_leader_arms_drive_the_simulation(client, tmp_path, robot):
    config = emulated_config(feedback_timeout=2)
    (tmp_path / "rig.yaml").write_text(json.dumps({"arms": config.arms.model_dump()}))
    arguments = ["leader:=piper", f"config:={tmp_path / 'rig.yaml'}", f"out:={tmp_path / 'run'}"]
    with (
        running_arms(config) as arms,
        launched("teleop", *arguments, f"namespace:={client.namespace}"),
    ):
        arms.hands["left"][[0, 6]] = 0.3, 0.04
        client.until(lambda: status(client)["state"] == "ready" and client.joint(0) > 0.299)
        client.until(lambda: abs(client.joint(6) - 0.04) < 0.001)
        assert client.joint(1) == pytest.approx(robot.home[1], abs=0.002)
