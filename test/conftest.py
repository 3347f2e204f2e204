import os
import signal

import pytest

os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Or every process that a test starts would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Away from the default domain, where a real rig may be listening, and apart from other workers.
os.environ["ROS_DOMAIN_ID"] = str(70 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 30)

pytest.register_assert_rewrite("support")

from instructmove_ros.config import Config
from instructmove_ros.robot.embodiment import load_robot

# isort: split
# Chooses the OpenGL backend before any test imports MuJoCo. Under `colcon test`, its dependencies
# are found only once instructmove_ros has been imported.
from sim_bridge.backend import SimBackend
from support.commands import instructmove, results_in
from support.scenes import spec_for

pytest_plugins = ["support.real_time"]

# A shell starts background jobs with Ctrl-C ignored, which every child would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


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

    from support.live import Client

    rclpy.init()
    client = Client()
    yield client
    client.node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def bench():
    """Makes emulated arms with the given settings."""
    from support.emulation import Bench, emulated_config

    benches = []

    def make(**settings):
        benches.append(Bench(emulated_config(**settings)))
        return benches[-1]

    yield make
    for each in benches:
        each.close()


@pytest.fixture
def backend(robot):
    backend = SimBackend(robot, Config(), (32, 32), spec_for("pick_category", 0))
    yield backend
    backend.close()
