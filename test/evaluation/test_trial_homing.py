"""Homing between trials."""

import pytest

from instructmove_ros.backends import Backend
from instructmove_ros.config import load_config
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.trial_homing import TrialHoming
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.health import WARN
from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.prompts import OperatorPrompts
from support.fake_graph import FakeGraph

REASON = "the right arm finds no clear path; move it clear first"


class StuckArms(FakeGraph):
    def pause(self):
        self.now += 0.1
        self.publish_rig(self.robot.home + 0.5)
        self.report("right_arm", WARN, REASON, holding=False)
        return super().pause()

    def call(self, service, answered):
        self.report("right_arm", WARN, "homing", holding=True)
        answered(True, "moving")


def test_a_run_that_ends_away_from_home_repeats_the_arms_reason(robot):
    monitor = RigMonitor(
        StuckArms(), robot, load_config(None), Backend.EMULATED, commands_arms=True
    )
    homing = TrialHoming(monitor, CommandMux(monitor), OperatorPrompts(guided=False))
    with pytest.raises(InstructMoveError, match=f"did not get home; {REASON}; see"):
        monitor.run(homing.run(agreed=True))


def test_a_rig_that_flickers_does_not_keep_an_unanswered_question_open_for_ever(robot):
    class Flickering(StuckArms):
        def pause(self):
            self.now += 9.9
            self.subscribers = 0 if round(self.now) % 600 < 10 else 2
            assert self.now < 2 * 3600
            return super().pause()

    monitor = RigMonitor(Flickering(), robot, load_config(None), Backend.REAL, commands_arms=True)
    homing = TrialHoming(monitor, CommandMux(monitor), OperatorPrompts(guided=True))
    with pytest.raises(InstructMoveError, match="the operator has not gone on"):
        monitor.run(homing.run())
