"""A person reaches into the emulated rig, under the real drivers."""

import time

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from support.live import launched

pytestmark = pytest.mark.real_time


def test_a_hand_stops_a_moving_arm_for_good_and_a_dead_camera_does_not_prevent_parking(client):
    def hazard():
        return client.latest("watcher/hazard", Header).frame_id

    def sway(seconds, until=lambda: False):
        """Returns how far the arm moved."""
        angles, end = [], time.monotonic() + seconds
        while time.monotonic() < end and not until():
            target = 0.4 * np.sin(2 * time.monotonic())
            client.keep_sending(commands, JointState(name=["left_joint1"], position=[target]), 1)
            angles.append(client.joint(0))
        return np.ptp(angles or [0])

    with launched("robot", "backend:=emulated", f"namespace:={client.namespace}"):
        commands = client.publisher("left/joint_command", JointState)
        client.taking_commands("emulated")
        client.joint(0)
        assert sway(2) > 0.1
        assert hazard() == ""
        assert client.inject("person reach_in").successful
        sway(20, lambda: "a hand is in view" in client.health("left_arm").message)
        assert "a hand is in view" in client.call("home").message
        client.inject("person withdraw")
        sway(20, lambda: not hazard())
        assert sway(1.5) < 0.01

        client.inject("overhead stall")
        client.until(lambda: "sends no depth" in hazard())
        client.call("resume")
        assert "call park again" in client.call("park").message
        time.sleep(1.2)
        assert client.call("park").success
        client.until(lambda: client.health("left_arm").message == "stopped")
        assert abs(client.joint(0)) < 0.04
