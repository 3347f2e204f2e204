"""Commands on a Ray cluster of several nodes. `benchmarks/chaos.py` has the longer trials."""

import os
import socket
import sys

import pytest
import ray_cluster
from conftest import COMMAND, instructmove, results_in
from processes import eventually
from ray_cluster import ADDRESS, is_recording, signal_all
from test_shards import contents

pytest.importorskip("ray")

POLICY = """
import os

class Placed:
    cameras = ()

    def act(self, observation):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "0"
        return [observation.state]
"""


def test_a_cluster_that_loses_a_node_makes_the_same_files_as_one_machine(tmp_path):
    if reason := ray_cluster.why_not():
        pytest.skip(f"no network namespace can be made: {reason}")
    generate = ["generate", "--episodes", 2, "--resolution", "32x32", "--out"]
    export = ["export", tmp_path / "ray", "--format", "lerobot-v3.0", "--out"]
    evaluate = ["evaluate", "--policy", "mine:Placed", "--episodes", 1, "--time-limit", 1]
    evaluate += ["--no-baseline", "--gpus", 1, "--out", "trials"]
    (tmp_path / "mine.py").write_text(POLICY)
    with ray_cluster.cluster() as cluster:

        def start(*arguments):
            return cluster.start(*COMMAND, *arguments, "--ray", ADDRESS, cwd=tmp_path)

        def finish(process):
            said = process.communicate(timeout=300)[0]
            assert process.returncode == 0, said

        cluster.add_node(gpus=1)
        doomed = cluster.add_node()
        driver = start(*generate, "ray")
        eventually(lambda: is_recording(doomed) or driver.poll() is not None)
        assert driver.poll() is None, driver.communicate()[0]
        signal_all(doomed)
        instructmove(*generate, tmp_path / "local")
        finish(driver)
        for process in [start(*export, "a/data"), start(*evaluate)]:
            finish(process)
    instructmove(*export, tmp_path / "b/data")
    assert len(contents(tmp_path / "ray")) == 10
    assert contents(tmp_path / "ray") == contents(tmp_path / "local")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert [result["policy"] for result in results_in(tmp_path / "trials")] == ["mine:Placed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ray local", "takes the HOST:PORT"),
        ("--ray ray://127.0.0.1:{port}", "takes the HOST:PORT"),
        ("--ray 127.0.0.1:{port}", "no Ray cluster at 127.0.0.1:"),
        ("--gpus 1", "add --ray"),
        ("--ray 127.0.0.1:{port} --gpus 1.5", "or a whole number"),
    ],
)
def test_a_mistake_is_found_before_ray_is_asked(tmp_path, options, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        words = options.format(port=closed.getsockname()[1]).split()
        done = instructmove("generate", *words, "--out", tmp_path, status=2)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert not any(tmp_path.iterdir())


def test_only_the_flag_needs_ray(tmp_path):
    (tmp_path / "ray.py").write_text("raise ModuleNotFoundError(name='ray')")
    without = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = ["evaluate", "--policy", "idle", "--episodes", 1, "--no-baseline", "--out", "run"]
    done = instructmove(*command, "--ray", "auto", status=2, cwd=tmp_path, env=without)
    assert "pip install 'instructmove_ros[ray]'" in done.stderr
    instructmove(*command, "--shard", "1/1", cwd=tmp_path, env=without)
