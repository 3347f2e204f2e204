"""Live graphs, watched and driven by plain rclpy with its own message classes."""

import json
import os
import signal
import subprocess
import sys
import uuid
from collections import defaultdict
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest
import rclpy
from conftest import COMMAND, instructmove, results_in, spec_for
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from processes import eventually, survivors
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from instructmove_ros import interface
from instructmove_ros.episodes.inspection import inspect
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.trials.rescore import rescore

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextmanager
def launched(*arguments):
    command = [*COMMAND, "launch", *map(str, arguments), "resolution:=96x72"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(60)


class Client:
    def __init__(self):
        self.namespace = f"test_{uuid.uuid4().hex}"
        self.node = rclpy.create_node("client", namespace=self.namespace)
        self.heard = defaultdict(list)

    def until(self, condition):
        return eventually(condition, pause=lambda: rclpy.spin_once(self.node, timeout_sec=0.05))

    def latest(self, topic, kind, qos=100):
        if topic not in self.heard:
            self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.until(lambda: self.heard[topic])[-1]

    def publisher(self, topic, kind, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def call(self, service):
        client = self.node.create_client(Trigger, service)
        self.until(client.service_is_ready)
        future = client.call_async(Trigger.Request())
        return self.until(future.result)

    def joint(self, index):
        return self.latest("left/joint_states", JointState).position[index]

    def keep_sending(self, publisher, message, steps):
        for _ in range(steps):
            publisher.publish(message)
            count = len(self.heard["left/joint_states"])
            self.until(lambda count=count: len(self.heard["left/joint_states"]) > count)


@pytest.fixture
def client():
    rclpy.init()
    client = Client()
    yield client
    client.node.destroy_node()
    rclpy.shutdown()


def test_the_backend_publishes_every_topic(client):
    spec = spec_for("pick_category", 0)
    with launched("robot", f"namespace:={client.namespace}"):
        for arm, start in (("left", spec.start[:7]), ("right", spec.start[7:])):
            state = client.latest(f"{arm}/joint_states", JointState)
            assert state.name == [*(f"{arm}_joint{n}" for n in range(1, 7)), f"{arm}_gripper"]
            assert list(state.position) == pytest.approx(start, abs=1e-3)
        for camera in ("overhead", "left_wrist", "right_wrist"):
            color = client.latest(f"cameras/{camera}/color/image_raw", Image)
            depth = client.latest(f"cameras/{camera}/aligned_depth_to_color/image_raw", Image)
            info = client.latest(f"cameras/{camera}/color/camera_info", CameraInfo)
            assert (color.encoding, color.width, color.height, len(color.data)) == (
                "rgb8",
                96,
                72,
                96 * 72 * 3,
            )
            assert (depth.encoding, info.width, info.k[2]) == ("16UC1", 96, 47.5)
            assert 300 < np.median(np.frombuffer(depth.data, "<u2")) < 1000
            assert color.header.frame_id == info.header.frame_id == f"{camera}_color_optical_frame"
            assert client.latest(f"cameras/{camera}/pose", PoseStamped).header.frame_id == "world"
        markers = client.latest("objects", MarkerArray).markers
        assert [marker.ns for marker in markers] == [item.id for item in spec.objects]
        assert markers[0].pose.position.y == pytest.approx(spec.objects[0].position[1], abs=1e-3)
        assert client.latest("/clock", Clock).clock.sec >= 1
        assert client.latest("/diagnostics", DiagnosticArray).status[0].name.endswith("/sim_bridge")


def test_commands_pass_the_limiter_and_the_services_work(client, robot):
    with launched("robot", f"namespace:={client.namespace}"):
        commands, start = client.publisher("left/joint_command", JointState), client.joint(0)
        client.latest("/diagnostics", DiagnosticArray)
        client.keep_sending(commands, JointState(name=["left_joint1"], position=[float("nan")]), 5)
        client.until(
            lambda: any("finite" in m.status[0].message for m in client.heard["/diagnostics"])
        )

        assert client.call("stop").success
        client.keep_sending(commands, JointState(name=["left_joint1"], position=[1.0]), 10)
        assert not client.call("home").success
        assert client.joint(0) == pytest.approx(start, abs=1e-3)

        assert client.call("resume").success
        far = JointState(name=["left_joint1"], position=[99.0])
        client.until(lambda: client.keep_sending(commands, far, 1) or client.joint(0) > 2.617)
        states = client.heard["left/joint_states"]
        assert max(state.position[0] for state in states) < 2.62
        assert max(state.velocity[0] for state in states) < 2.7

        assert client.call("home").success
        client.until(lambda: abs(client.joint(0) - robot.home[0]) < 1e-3)


def test_in_lockstep_time_waits_for_both_arms(client):
    with launched("robot", "lockstep:=true", f"namespace:={client.namespace}"):
        arms = [client.publisher(f"{arm}/joint_command", JointState) for arm in ("left", "right")]
        specs, spec = client.publisher("episode/spec", String, LATCHED), spec_for("place_a2b", 0)
        client.latest("objects", MarkerArray)
        specs.publish(String(data="{not json"))
        specs.publish(String(data=spec.model_dump_json()))

        def frames():
            return [m for m in client.heard["objects"] if m.markers[0].ns == spec.objects[0].id]

        def health_reports(count):
            client.latest("/diagnostics", DiagnosticArray)
            wanted = len(client.heard["/diagnostics"]) + count
            client.until(lambda: len(client.heard["/diagnostics"]) >= wanted)

        client.until(frames)
        arms[0].publish(JointState())
        health_reports(2)
        assert len(frames()) == 1
        arms[1].publish(JointState())
        health_reports(2)
        assert len(frames()) == 2


@pytest.mark.parametrize("policy", ["expert", "faulty"])
def test_a_lockstep_graph_gives_exactly_what_a_batch_does(tmp_path, policy):
    settings = {
        "task": "place_a2b",
        "policy": policy,
        "seed": 2,
        "episodes": 2,
        "resolution": "96x72",
    }
    instructmove(
        "launch",
        "evaluate",
        *(f"{k}:={v}" for k, v in settings.items()),
        'out:=a: "1e3"',
        cwd=tmp_path,
    )
    instructmove(
        "evaluate",
        *(f"--{k}={v}" for k, v in settings.items()),
        "--record",
        "--out=batch",
        cwd=tmp_path,
    )
    live, batch = tmp_path / 'a: "1e3"', tmp_path / "batch"
    assert results_in(live) == results_in(batch)
    for result in results_in(live):
        ours, theirs = (Episode(folder / result["episode"]) for folder in (live, batch))
        assert ours.spec == theirs.spec
        assert [s.state.tolist() for s in ours.snapshots()] == [
            s.state.tolist() for s in theirs.snapshots()
        ]
        assert inspect(ours.path).counts == inspect(theirs.path).counts
        assert json.loads(rescore(ours).model_dump_json()) == result
        pictures = (
            [data[16:] for _, data in e.messages([interface.compressed_color("overhead")])]
            for e in (ours, theirs)
        )
        assert next(pictures) == next(pictures)


def test_a_trial_in_real_time_is_judged_alike_live_and_from_its_file(tmp_path):
    instructmove(
        "launch",
        "evaluate",
        "lockstep:=false",
        "episodes:=1",
        "resolution:=64x48",
        f"out:={tmp_path}",
    )
    (result,) = results_in(tmp_path)
    assert result["success"]
    assert json.loads(rescore(Episode(tmp_path / result["episode"])).model_dump_json()) == result


@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("launcher", signal.SIGINT),
        ("launcher", signal.SIGKILL),
        ("sim_bridge", signal.SIGKILL),
        ("recorder", signal.SIGTERM),
    ],
)
def test_ctrl_c_or_a_dead_process_ends_the_whole_graph(tmp_path, victim, number):
    with launched("evaluate", "episodes:=50", f"out:={tmp_path}") as process:
        eventually(lambda: (tmp_path / "episodes/pick_category-000001.mcap.partial").exists())
        nodes = psutil.Process(process.pid).children()
        next((node for node in nodes if victim in node.cmdline()[3]), process).send_signal(number)
        output = process.communicate(timeout=60)[0]
    assert len(nodes) == 3
    assert survivors(nodes) == []
    assert process.returncode != 0
    assert "Traceback" not in output
    assert "Run the same command again to resume" in output
    assert victim == "launcher" or f"the {victim} node ended" in output
    assert inspect(tmp_path / results_in(tmp_path)[0]["episode"]).problems == []
    for unfinished in tmp_path.glob("episodes/*.partial"):
        assert Episode(unfinished).spec.task == "pick_category"


def test_a_second_backend_on_the_same_topics_is_refused(client, tmp_path):
    with launched("robot", f"namespace:={client.namespace}"):
        client.joint(0)
        arguments = [f"namespace:={client.namespace}", f"out:={tmp_path}", "resolution:=96x72"]
        assert (
            "another node also publishes"
            in instructmove("launch", "evaluate", *arguments, status=2).stderr
        )


@pytest.mark.skipif(
    find_spec("launch_ros") is None, reason="`ros2 launch` needs launch_ros, which pip's ROS lacks"
)
def test_the_launch_files_run_under_ros2_launch(client, tmp_path):
    def ros2(name, *arguments, **options):
        path = Path(__file__).parents[1] / "launch" / f"{name}.launch.py"
        main = "import sys; from ros2cli.cli import main; sys.exit(main())"
        command = [sys.executable, "-P", "-c", main, "launch", str(path), *arguments]
        environment = {"AMENT_PREFIX_PATH": sys.prefix, **os.environ, "ROS_HOME": str(tmp_path)}
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True, **options
        )

    with ros2(
        "evaluate", "episodes:=1", "resolution:=96x72", f"out:={tmp_path / 'run'}"
    ) as process:
        process.communicate(timeout=200)
    assert process.returncode == 0
    assert results_in(tmp_path / "run")[0]["success"]

    with ros2("robot", "polcy:=idle") as process:
        assert "unknown launch argument 'polcy'; choose from" in process.communicate(timeout=60)[0]
    assert process.returncode != 0

    with ros2("robot", f"namespace:={client.namespace}", "resolution:=96x72") as process:
        try:
            client.joint(0)
            nodes = psutil.Process(process.pid).children()
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
    assert survivors(nodes) == []
