"""A simulation that cannot keep up with the clock still obeys the latest command."""

import subprocess
import sys

import pytest
from sensor_msgs.msg import JointState

pytestmark = pytest.mark.real_time

SLOW = """
import time
from sim_bridge import backend, node
step = backend.SimBackend.step
backend.SimBackend.step = lambda self: (time.sleep(0.04), step(self))
node.main()
"""


def test_commands_do_not_queue_up_behind_slow_steps(client):
    arguments = "--ros-args", "-r", f"__ns:=/{client.namespace}", "-p", "resolution:=32x24"
    with subprocess.Popen([sys.executable, "-c", SLOW, *arguments]) as process:
        try:
            start = client.joint(0)
            publisher = client.publisher("left/joint_command", JointState, 30)
            received = client.received["left/joint_states"]
            # Twice as many as it has steps, as from a leader. Only the last ones ask for motion.
            for step in range(60):
                target = start + 0.3 * (step >= 45)
                command = JointState(
                    header=received[-1].header, name=["left_joint1"], position=[target]
                )
                publisher.publish(command)
                client.keep_sending(publisher, command, 1)
            assert client.joint(0) == pytest.approx(start + 0.3, abs=0.03)
        finally:
            process.terminate()
            process.wait(60)
