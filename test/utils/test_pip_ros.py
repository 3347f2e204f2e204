"""Which domain and settings the pip build of ROS takes from a user's shell."""

import os
import sys

import pytest

from instructmove_ros.nodes.bringup.environment import node_environment
from instructmove_ros.utils import pip_ros


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    def isolate(*installed, pip_build=True, **variables):
        for distro in installed:
            (tmp_path / distro / "share/ament_index").mkdir(parents=True, exist_ok=True)
        monkeypatch.setattr(pip_ros, "_INSTALLATIONS", tmp_path)
        monkeypatch.setattr(pip_ros, "find_spec", lambda _: pip_build)
        monkeypatch.setattr(os, "environ", variables)
        pip_ros.isolate()
        once = dict(variables)
        pip_ros.isolate()  # As each child does.
        assert variables == once
        return variables

    monkeypatch.setattr(sys, "path", list(sys.path))
    return isolate


@pytest.mark.parametrize(
    ("installed", "shell", "domain"),
    [
        ((), {}, "215"),
        ((), {"ROS_DOMAIN_ID": ""}, "215"),
        ((), {"ROS_DOMAIN_ID": "0"}, "0"),
        (("jazzy",), {"ROS_DOMAIN_ID": "7"}, "7"),
        (("humble",), {"ROS_DOMAIN_ID": "7"}, "222"),
        ((), {"ROS_DOMAIN_ID": "30", "ROS_DISTRO": "humble"}, "227"),
        ((), {"ROS_DOMAIN_ID": "215", "ROS_DISTRO": "humble"}, "232"),
    ],
)
def test_the_domain_is_never_the_default_or_one_that_another_ros_uses(
    isolated, installed, shell, domain
):
    assert isolated(*installed, **shell)["ROS_DOMAIN_ID"] == domain
    assert (pip_ros.moved_domain() == domain) == (domain != shell.get("ROS_DOMAIN_ID"))


def test_an_installed_jazzy_keeps_every_setting(isolated, tmp_path):
    (tmp_path / "rclpy").mkdir()
    shell = {"ROS_DISTRO": "jazzy", "RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}
    assert isolated("humble", pip_build=False, **shell) == shell
    shell["PYTHONPATH"] = str(tmp_path)
    assert isolated("humble", **shell) == shell


def test_a_middleware_that_the_build_lacks_is_dropped(isolated):
    assert "RMW_IMPLEMENTATION" not in isolated(RMW_IMPLEMENTATION="rmw_absent_cpp")


def test_only_the_other_ros_and_its_workspaces_leave_the_search_paths(isolated):
    sys.path += ["/ws/install/a/lib/python3.10", "/my/policies"]
    shell = isolated(
        ROS_DISTRO="humble",
        AMENT_PREFIX_PATH="/ws/install/a:/ros/humble",
        PYTHONPATH="/ws/install/a/lib/python3.10:/my/policies",
        LD_LIBRARY_PATH="/ros/humble/lib:/usr/local/cuda/lib64",
    )
    assert (shell["PYTHONPATH"], shell["LD_LIBRARY_PATH"]) == (
        sys.path[-1],
        "/usr/local/cuda/lib64",
    )
    assert "/ws/install/a/lib/python3.10" not in sys.path
    assert "AMENT_PREFIX_PATH" not in shell


def test_no_variable_overrides_the_discovery_argument(monkeypatch):
    shell = {"ROS_LOCALHOST_ONLY": "1", "ROS_STATIC_PEERS": "a", "ROS_DISCOVERY_SERVER": "b"}
    monkeypatch.setattr(os, "environ", shell)
    for discovery, values in (("localhost", ["", "", ""]), ("subnet", ["", "a", "b"])):
        assert [(shell | node_environment(discovery))[name] for name in shell] == values
