"""Commands on a Ray cluster of several nodes. `benchmarks/chaos.py` has the longer trials."""

import os
import socket
import sys

import pytest

from support import ray_cluster
from support.commands import COMMAND, contents, instructmove
from support.processes import eventually
from support.ray_cluster import ADDRESS, is_recording, signal_all

pytest.importorskip("ray")


@pytest.mark.long
def test_a_cluster_that_loses_a_node_makes_the_same_files_as_one_machine(tmp_path):
    if reason := ray_cluster.why_not():
        pytest.skip(f"no network namespace can be made: {reason}")
    evaluate = ["evaluate", "--episodes", 2, "--time-limit", 1, "--no-baseline", "--record"]
    evaluate += ["--resolution", "16x16", "--out"]
    export = ["export", tmp_path / "ray", "--verdict", "all", "--include", "trials"]
    export += ["--format", "lerobot-v3.0", "--out"]
    with ray_cluster.cluster() as cluster:

        def start(*arguments):
            return cluster.start(*COMMAND, *arguments, "--ray", ADDRESS, cwd=tmp_path)

        def finish(process):
            said = process.communicate(timeout=300)[0]
            assert process.returncode == 0, said

        cluster.add_node()
        doomed = cluster.add_node(gpus=1)  # The only one that can take the work.
        driver = start(*evaluate, "ray", "--gpus", 1)
        eventually(lambda: is_recording(doomed) or driver.poll() is not None, 300)
        assert driver.poll() is None, driver.communicate()[0]
        signal_all(doomed)
        cluster.add_node(gpus=1)
        finish(driver)
        driver = start(*export, "a/data", "--workers", 1)
        instructmove(*evaluate, tmp_path / "local")
        instructmove(*export, tmp_path / "b/data")
        finish(driver)
    assert len(contents(tmp_path / "ray")) == 5 + 3 * 2
    assert contents(tmp_path / "ray") == contents(tmp_path / "local")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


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
    command = ["evaluate", "--episodes", 1, "--time-limit", 1, "--no-baseline", "--out", "run"]
    done = instructmove(*command, "--ray", "auto", status=2, cwd=tmp_path, env=without)
    assert "pip install 'instructmove_ros[ray]'" in done.stderr
    instructmove(*command, "--shard", "1/1", cwd=tmp_path, env=without)
