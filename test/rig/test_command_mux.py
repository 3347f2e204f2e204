"""The pose from which a session's commands go on after a pause."""

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.monitor import RigMonitor
from sim_bridge.emulated.joints import HEAVY_SAG
from support.fake_graph import FakeGraph


class Rig(FakeGraph):
    """It has been sent `command`, whose left gripper presses on something 40 mm wide."""

    def __init__(self):
        super().__init__()
        self.monitor = RigMonitor(
            self, self.robot, load_config(None), Backend.REAL, commands_arms=True
        )
        self.commands = CommandMux(self.monitor)
        self.command, self.state = self.robot.home, self.robot.home
        self.command[6], self.state[6] = 0.03, 0.04
        self.wait(0.1)
        self.commands.give("policy")
        self.commands.send("policy", self.command)
        self.commands.give("none")

    def wait(self, seconds):
        self.now += seconds
        self.publish_rig(self.state)
        self.monitor.tick()

    def follow_trajectory(self, setpoint):
        """Takes the left arm there, and says so as every backend does."""
        self.state[:7] = setpoint
        data = messages.joints(self.stamp, self.robot.arms["left"].joint_names, setpoint)
        self.incoming[interface.trajectory_command("left")].append(data)


def test_an_arm_whose_sag_is_not_yet_corrected_is_not_sent_down_to_where_it_hangs():
    rig = Rig()
    rig.state[1] += HEAVY_SAG
    rig.wait(2)
    assert rig.commands.hold_pose() == pytest.approx(rig.command)


def test_a_command_that_the_limiter_has_held_back_is_given_up():
    rig = Rig()
    rig.state[1] -= 0.2
    rig.wait(2)
    assert rig.commands.hold_pose()[:7] == pytest.approx([*rig.state[:6], 0.03])


@pytest.mark.parametrize("seconds", [0.5, 2])
@pytest.mark.parametrize(("turn", "opening"), [(0.03, 0.03), (0.3, 0.03), (0, 0.06)])
def test_no_trajectory_is_undone_however_small_or_soon(turn, opening, seconds):
    rig = Rig()
    setpoint = np.append(rig.command[:6] + turn, opening)
    rig.follow_trajectory(setpoint)
    rig.state[6] = max(opening, 0.04)
    rig.state[8] += 0.03  # The other arm only sags.
    for _ in range(2):
        rig.wait(seconds)
        assert rig.commands.hold_pose() == pytest.approx([*setpoint, *rig.command[7:]])


def test_a_command_overrules_the_trajectory_before_it():
    rig = Rig()
    rig.follow_trajectory(rig.command[:7] + 0.01)
    rig.commands.give("policy")
    rig.commands.send("policy", rig.command)
    rig.wait(2)
    assert rig.commands.hold_pose() == pytest.approx(rig.command)
