"""The pip build of ROS, started from a shell in which a stand-in for Humble is sourced."""

import os
import select
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import pytest

from instructmove_ros.utils.pip_ros import CHOSEN_DOMAIN
from support.commands import COMMAND
from support.domains import claim_domain

pytestmark = pytest.mark.skipif(
    not find_spec("ros_wheels_bootstrapper"), reason="the pip build of ROS is not installed"
)

USERS_SCRIPT = """
import sys, rclpy
from sensor_msgs.msg import JointState

rclpy.init()
node, heard = rclpy.create_node("mine"), rclpy.Future()
node.create_subscription(JointState, sys.argv[1], heard.set_result, 1)
rclpy.spin_until_future_complete(node, heard, timeout_sec=float(sys.argv[2]))
print(heard.done() and heard.result().name[0])
"""


@pytest.fixture
def lab():
    """The lab's domain, and loopback sockets on the ports where its first nodes would listen."""
    domain, claim = claim_domain()
    with claim, ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(5)]
        for port, each in enumerate(sockets[1:], 7410 + 250 * domain):
            each.bind(("127.0.0.1", port))
        sockets[0].bind(("127.0.0.1", 0))  # Its discovery server.
        yield domain, sockets


def humble_shell(folder, domain, sockets):
    """Nothing in it works, so a process fails if it loads or starts any of it."""
    packages = folder / "local/lib/python3.10/dist-packages"
    port = sockets[0].getsockname()[1]
    files = {
        packages / "rclpy/__init__.py": "raise ImportError('for Python 3.10')",
        folder / "share/ament_index/resource_index/packages/robot_state_publisher": "",
        folder / "lib/robot_state_publisher/robot_state_publisher": "#!/bin/sh\nexit 1",
        folder / "profile.xml": "not XML",
        **{folder / f"lib/lib{name}.so": "" for name in ("rcl", "rmw", "rmw_fastrtps_cpp")},
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    ours = (CHOSEN_DOMAIN, "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    return {name: value for name, value in os.environ.items() if name not in ours} | {
        "ROS_DISTRO": "humble",
        "AMENT_PREFIX_PATH": str(folder),
        "PYTHONPATH": f"{packages}:{os.environ.get('PYTHONPATH', '')}",
        "LD_LIBRARY_PATH": str(folder / "lib"),
        "ROS_DOMAIN_ID": str(domain),
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}",
        "RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(folder / "profile.xml"),
    }


def users_script(shell, topic, seconds):
    command = [sys.executable, "-c", USERS_SCRIPT, topic, str(seconds)]
    done = subprocess.run(command, env=shell, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def launched(shell, namespace, log):
    command = [*COMMAND, "launch", "robot", f"namespace:={namespace}", "resolution:=96x72"]
    with log.open("w") as out, subprocess.Popen(command, env=shell, stdout=out, stderr=out) as run:
        try:
            yield
        finally:
            run.terminate()
            run.wait(60)


def test_a_launch_and_a_users_script_find_each_other_and_send_the_lab_nothing(lab, tmp_path):
    domain, sockets = lab
    shell, namespace = humble_shell(tmp_path, domain, sockets), f"test_{uuid.uuid4().hex}"
    with launched(shell, namespace, tmp_path / "log"):
        assert users_script(shell, f"/{namespace}/left/joint_states", 60) == "left_joint1"
    assert not select.select(sockets, [], [], 0)[0]
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert f"ROS_DOMAIN_ID={215 + domain % 18}" in line

    # These sockets do hear a node that is in their domain.
    users_script(os.environ | {"ROS_DOMAIN_ID": str(domain), CHOSEN_DOMAIN: ""}, "nothing", 0.5)
    assert select.select(sockets, [], [], 0)[0]
