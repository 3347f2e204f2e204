import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from functools import cache

import pytest
import warm_start

os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Or every process that a test starts would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Away from the default domain, where a real rig may be listening, and apart from other workers.
os.environ["ROS_DOMAIN_ID"] = str(70 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 30)

from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.tasks.sampling import make_spec

# isort: split
# Chooses the OpenGL backend before any test imports MuJoCo. Under `colcon test`, its dependencies
# are found only once instructmove_ros has been imported.
from sim_bridge.runner import Runner

pytest_plugins = ["real_time"]

# A shell starts background jobs with Ctrl-C ignored, which every child would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

COMMAND = [sys.executable, "-P", "-m", warm_start.MAIN]

_OF_THE_EXTRAS = {"coacd", "fast_simplification", "mcap_ros2", "PIL", "pypdfium2", "rclpy"}


class _Module(pytest.Module):
    """Skips a module that imports a missing extra, which would otherwise end the whole run."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            cause = error.__cause__
            if isinstance(cause, ModuleNotFoundError) and cause.name in _OF_THE_EXTRAS:
                pytest.skip(f"{self.name} needs {cause.name}; run: make setup")
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return _Module.from_parent(parent, path=module_path)


def instructmove(*arguments, status=0, **options):
    """Any option of `subprocess.run` but `cwd` and `input`, such as `env`, makes it start cold."""
    arguments = list(map(str, arguments))
    if options.keys() <= {"cwd", "input"}:
        done = warm_start.run(arguments, **options)
    else:
        options |= {"capture_output": True, "text": True, "timeout": warm_start.TIMEOUT}
        done = subprocess.run([*COMMAND, *arguments], **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_batch(run, out):
    """In this process, so that a test's patches hold."""
    Runner(nullcontext(1), None, (), None, 1, resolution_is_typed=True).run({out: run})


def results_in(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


spec_for = cache(make_spec)


@pytest.fixture(scope="session")
def robot():
    return load_robot()


@pytest.fixture(scope="session")
def demonstration(tmp_path_factory):
    """The run folder of one generated `place_a2b` episode, and that episode's file."""
    folder = tmp_path_factory.mktemp("demonstration")
    instructmove(
        "generate",
        "--task",
        "place_a2b",
        "--episodes",
        1,
        "--resolution",
        "160x120",
        "--out",
        folder,
    )
    return folder, folder / results_in(folder)[0]["episode"]


@pytest.fixture
def client():
    import rclpy
    from live import Client

    rclpy.init()
    client = Client()
    yield client
    client.node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def bench():
    """Makes emulated arms with the given settings."""
    from emulation import Bench, emulated_config

    benches = []

    def make(**settings):
        benches.append(Bench(emulated_config(**settings)))
        return benches[-1]

    yield make
    for each in benches:
        each.close()
