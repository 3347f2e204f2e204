"""Live graphs, watched and driven by plain rclpy with its own message classes."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from itertools import pairwise

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from instructmove_ros import interface
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.evaluation.rescore import rescore
from instructmove_ros.nodes.bringup.process import installed
from instructmove_ros.nodes.bringup.viewers import STATE_PUBLISHER
from support.commands import instructmove, results_in
from support.live import LATCHED, launched
from support.paths import ROOT
from support.processes import eventually, survivors
from support.scenes import spec_for
from support.trajectories import trajectory


def test_in_lockstep_time_waits_for_both_arms_and_a_trajectory_is_refused(client):
    with launched("robot", "lockstep:=true", f"namespace:={client.namespace}"):
        arms = [client.publisher(f"{arm}/joint_command", JointState) for arm in ("left", "right")]
        specs, spec = client.publisher("episode/spec", String, LATCHED), spec_for("place_a2b", 0)
        client.latest("objects", MarkerArray)
        specs.publish(String(data="{not json"))
        specs.publish(String(data=spec.model_dump_json()))

        def frames():
            return [m for m in client.received["objects"] if m.markers[0].ns == spec.objects[0].id]

        def health_reports(count):
            wanted = len(client.received["/diagnostics"]) + count
            client.until(lambda: len(client.received["/diagnostics"]) >= wanted)

        client.until(frames)
        client.latest("/diagnostics", DiagnosticArray)
        client.publisher("left/joint_trajectory", JointTrajectory).publish(
            trajectory([1], [1], [0])
        )
        reports, refusal = client.received["/diagnostics"], "refused: time moves on only with"
        client.until(lambda: any(refusal in report.status[0].message for report in reports))
        arms[0].publish(JointState())
        health_reports(2)
        assert len(frames()) == 1
        arms[1].publish(JointState())
        health_reports(2)
        assert len(frames()) == 2


@pytest.mark.parametrize(("policy", "episodes"), [("expert", 2), ("faulty", 1)])
def test_a_lockstep_graph_gives_exactly_what_a_batch_does(tmp_path, policy, episodes):
    settings = {
        "task": "place_a2b",
        "policy": policy,
        "seed": 2,
        "episodes": episodes,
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
        ours, theirs = (EpisodeReader(folder / result["episode"]) for folder in (live, batch))
        assert ours.spec == theirs.spec
        assert [s.state.tolist() for s in ours.snapshots()] == [
            s.state.tolist() for s in theirs.snapshots()
        ]
        assert inspect(ours.path).counts == inspect(theirs.path).counts
        assert json.loads(rescore(ours).model_dump_json()) == result
        images = (
            [data[16:] for _, data in e.messages([interface.compressed_color("overhead")])]
            for e in (ours, theirs)
        )
        assert next(images) == next(images)


@pytest.mark.real_time
def test_a_trial_in_real_time_waits_for_a_starved_evaluator_and_is_judged_as_its_file(tmp_path):
    arguments = ["lockstep:=false", "episodes:=1", "baseline:=false", f"out:={tmp_path}"]
    with launched("evaluate", *arguments, cold=True) as process:
        eventually(lambda: (tmp_path / "episodes").exists())
        nodes = psutil.Process(process.pid).children()
        evaluator = next(node for node in nodes if "evaluator" in node.cmdline()[3])
        evaluator.suspend()
        time.sleep(1.5)
        evaluator.resume()
        assert process.wait(120) == 0
    (result,) = results_in(tmp_path)
    episode = EpisodeReader(tmp_path / result["episode"])
    commanded = [stamp for _, stamp, _ in episode.stamped([interface.joint_command("left")])]
    assert max(later - stamp for stamp, later in pairwise(commanded)) < 0.5e9
    assert result["success"]
    assert json.loads(rescore(episode).model_dump_json()) == result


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
    with launched("evaluate", "episodes:=50", f"out:={tmp_path}", cold=True) as process:
        eventually(lambda: (tmp_path / "episodes/pick_category-100001.mcap.partial").exists())
        nodes = psutil.Process(process.pid).children()
        next((node for node in nodes if victim in node.cmdline()[3]), process).send_signal(number)
        output = process.communicate(timeout=60)[0]
    assert len(nodes) == 3 + bool(installed(STATE_PUBLISHER, STATE_PUBLISHER))
    assert survivors(nodes) == []
    assert process.returncode != 0
    assert "Traceback" not in output
    assert "Run the same command again to resume" in output
    assert victim == "launcher" or f"the {victim} node ended" in output
    assert inspect(tmp_path / results_in(tmp_path)[0]["episode"]).problems == []
    for unfinished in tmp_path.glob("episodes/*.partial"):
        assert EpisodeReader(unfinished).spec.task == "pick_category"


def test_a_driver_of_any_name_reports_as_the_arm_that_the_rig_watches(client):
    command = [sys.executable, "-m", "instructmove_ros.nodes.arm", "--ros-args"]
    command += ["-r", f"__ns:=/{client.namespace}", "-p", f"namespace:={client.namespace}"]
    with subprocess.Popen([*command, "-p", "backend:=emulated", "-p", "arm:=right"]) as driver:
        try:
            assert client.health("right_arm").message == "enabling"
        finally:
            driver.terminate()


def test_a_second_backend_on_the_same_topics_is_refused(client, tmp_path):
    with launched("robot", f"namespace:={client.namespace}", cold=True):
        client.joint(0)
        arguments = [f"namespace:={client.namespace}", f"out:={tmp_path}", "resolution:=96x72"]
        done = instructmove("launch", "evaluate", *arguments, status=2, warm_nodes=True)
        assert "another node also publishes" in done.stderr


@pytest.mark.real_time
@pytest.mark.skipif(find_spec("launch_ros") is None, reason="launch_ros is not installed")
def test_the_launch_files_run_under_ros2_launch(client, tmp_path):
    def ros2(name, *arguments, **options):
        path = ROOT / "launch" / f"{name}.launch.py"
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

    with ros2(
        "teleop",
        "leader:=scripted",
        "episodes:=1",
        "resolution:=96x72",
        f"out:={tmp_path / 'takes'}",
    ) as process:
        process.communicate(timeout=200)
    assert process.returncode == 0
    assert results_in(tmp_path / "takes")[0]["success"]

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
