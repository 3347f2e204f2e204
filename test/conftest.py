import gc
import os
import signal

import pytest

os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Or every process that a test starts would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"

pytest.register_assert_rewrite("support")

from instructmove_ros.config import Config
from instructmove_ros.robot.catalog import load_robot

# isort: split
# Chooses the OpenGL backend before any test imports MuJoCo. Under `colcon test`, its dependencies
# are found only once instructmove_ros has been imported.
import pytest_timeout

from sim_bridge.backend import SimBackend
from support.commands import instructmove, results_in
from support.domains import claim_domain
from support.scenes import spec_for
from support.warm_start import cache_templates

pytest_plugins = ["support.scheduling", "support.skips", "support.tiers"]

_domain, _claim = claim_domain()
os.environ["ROS_DOMAIN_ID"] = str(_domain)

# A shell starts background jobs with Ctrl-C ignored, which every child would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(pluginmanager):
    """The Makefile loads no plugin by itself, and colcon's pytest cannot see our environment's."""
    if not pluginmanager.is_registered(pytest_timeout):
        pluginmanager.register(pytest_timeout, "timeout")


def pytest_collection_finish():
    cache_templates()
    gc.freeze()  # Or every full collection would search all the modules and tests.


@pytest.fixture(scope="session")
def robot():
    return load_robot("dual_piperx")


@pytest.fixture(scope="session")
def demonstration(tmp_path_factory):
    """The run folder of one generated `place_a2b` episode, and that episode's file.

    It is plain, so that playing its actions back retraces its states.
    """
    folder = tmp_path_factory.mktemp("demonstration")
    instructmove(
        "generate",
        "--task",
        "place_a2b",
        "--episodes",
        1,
        "--resolution",
        "160x120",
        "--motion",
        "plain",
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
    """Makes emulated arms with the given settings. They are ideal unless told otherwise."""
    from support.emulation import Bench, emulated_config

    benches = []

    def make(*, ideal=True, **settings):
        benches.append(Bench(emulated_config(**settings), ideal=ideal))
        return benches[-1]

    yield make
    for each in benches:
        each.close()


@pytest.fixture
def backend(robot):
    backend = SimBackend(robot, Config(), (32, 32), spec_for("pick_category", 0))
    yield backend
    backend.close()
