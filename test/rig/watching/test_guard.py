"""The real drivers on emulated arms, behind the guard."""

from collections import defaultdict

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import transform
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.watching.guard import MotionGuard
from instructmove_ros.rig.watching.reports import HAND, WatcherReports, obstacles_message
from support.trajectories import trajectory


class Guarded:
    """The left arm. `hazard` is what the watcher says, or None if it is dead."""

    def __init__(self, bench):
        self.bench, self.hazard, self.boxes = bench, "", []
        self.driver, self.incoming = bench.start(), defaultdict(list)
        reports = WatcherReports(lambda topic: self.incoming.pop(topic, ()), bench.config)
        self.guard = MotionGuard(self.driver, reports, bench.config.limits.command_timeout)

    def run(self, seconds, each=lambda: None):
        """Returns how far any joint moved."""

        def step():
            stamp = round((1000 + self.bench.now) * 1e9)
            if self.hazard is not None:
                self.incoming[interface.HAZARD] = [messages.header(stamp, self.hazard)]
                if len(self.bench.states) % 20 == 0:
                    self.incoming[interface.OBSTACLES] = [obstacles_message(stamp, self.boxes)]
            self.guard.update(self.bench.now, stamp)
            each()

        before = self.bench.snapshot.state
        return np.abs(self.bench.run(seconds, step) - before)[:6].max()

    def turn(self, frame=""):
        try:
            self.guard.command(["left_joint1"], [2], 0, frame)
        except InstructMoveError as error:
            self.refused = str(error)

    def start(self, motion):
        """Returns what must be done in each period to keep it going."""
        if motion == "trajectory":
            self.guard.follow(TrajectoryGoal(self.driver.arm, trajectory([1], [4], [1])), 0)
        elif motion != "commands":
            getattr(self.guard, motion)()
        return self.turn if motion == "commands" else lambda: None


@pytest.fixture
def arm(bench):
    arm = Guarded(bench(rate=50))
    arm.run(0.5)
    return arm


@pytest.mark.parametrize("hazard", [HAND, None])
@pytest.mark.parametrize("motion", ["commands", "trajectory", "home", "park"])
def test_each_autonomous_motion_stops_and_does_not_go_on_by_itself(arm, motion, hazard):
    if motion in ("home", "park"):
        arm.run(1, lambda: arm.turn("operator"))
    keep_going = arm.start(motion)
    arm.run(0.1 if motion == "commands" else 0.8, keep_going)
    arm.hazard = hazard
    assert arm.run(0.1 if hazard else 0.6, keep_going) > 0.01
    health = arm.guard.health()
    assert health.values["holding"]
    assert (hazard or "the watcher is silent") in health.summary
    arm.hazard = ""
    arm.run(0.4, keep_going)
    assert arm.run(1, keep_going) < 0.005
    arm.guard.resume()
    assert arm.run(0.3) < 0.02
    assert arm.guard.refusal is None


@pytest.mark.parametrize("hazard", [HAND, None])
def test_an_operator_drives_whatever_the_watcher_says_and_nothing_else_starts(arm, hazard):
    arm.hazard = hazard
    assert arm.run(0.8, lambda: arm.turn("operator")) > 0.5
    for motion in ("home", "park", "trajectory"):
        with pytest.raises(InstructMoveError, match="a hand"):
            arm.start(motion)
    assert arm.guard.refusal is None
    arm.turn()
    arm.hazard = ""
    arm.run(0.5, arm.turn)
    assert arm.run(0.5, arm.turn) < 0.005


@pytest.mark.parametrize("hazard", [HAND, None])
def test_a_second_call_parks_in_spite_of_the_watcher_but_a_double_click_does_not(arm, hazard):
    arm.run(0.5, lambda: arm.turn("operator"))
    arm.hazard = hazard
    for seconds in (0.6, 0.2):
        arm.run(seconds)
        with pytest.raises(InstructMoveError, match="call park again within 15 s"):
            arm.guard.park()
    arm.run(1.1)
    assert arm.guard.park() == "moving"
    arm.run(6)
    assert arm.guard.refusal == "stopped"
    assert np.abs(arm.bench.snapshot.state[:6]).max() < 0.04


def test_a_park_in_spite_of_a_dead_camera_still_stops_for_a_hand(arm):
    arm.run(0.5, lambda: arm.turn("operator"))
    arm.hazard = "the camera is covered"
    arm.run(0.1)
    with pytest.raises(InstructMoveError):
        arm.guard.park()
    arm.run(1.1)
    arm.guard.park()
    arm.hazard = HAND
    arm.run(0.1)
    assert HAND in arm.guard.refusal


def test_nothing_starts_before_the_watchers_first_view_and_that_needs_no_resume(bench):
    arm = Guarded(bench(rate=50))
    arm.hazard = None
    assert arm.run(1, arm.turn) < 0.05
    assert arm.guard.health().values["holding"]
    arm.hazard = ""
    assert arm.run(0.5, arm.turn) > 0.3


def test_no_other_node_moves_the_arm_while_the_page_asks_someone_to_reach_in(arm):
    arm.guard.reaching_in = True
    assert arm.run(0.5, arm.turn) < 0.02
    assert arm.refused == "the operator is asked to reach in"
    for motion in ("home", "park", "trajectory"):
        with pytest.raises(InstructMoveError, match="asked to reach in"):
            arm.start(motion)
    assert arm.guard.refusal is None


def pillar(x, y):
    return Box(transform((x, y, 0.25)), np.array([0.06, 0.06, 0.5]))


def test_a_trajectory_through_something_that_the_camera_sees_is_refused(arm):
    arm.boxes = [pillar(0.19, 0.42)]
    arm.run(0.5)
    with pytest.raises(InstructMoveError, match="something 19 cm ahead and 42 cm left"):
        arm.start("trajectory")
    arm.guard.follow(TrajectoryGoal(arm.driver.arm, trajectory([1], [1], [-1])), 0)
    assert arm.run(1.5) > 0.6


def test_an_obstacle_that_is_not_there_cannot_keep_the_arm_from_being_parked(arm):
    arm.run(1, lambda: arm.turn("operator"))
    arm.boxes = [Box(transform((0.2, 0.3, 0.15)), np.array([0.15, 0.15, 0.3]))]
    arm.run(0.6)
    for _ in range(2):
        arm.guard.park()
        arm.run(0.3)
        assert "not parked: the left arm finds no clear path" in arm.guard.health().summary
        arm.guard.resume()
        arm.guard.command(["left_gripper"], [0.1], 0, "operator")  # As a leader goes on doing.
    with pytest.raises(InstructMoveError, match=r"no way has been found.*call park again"):
        arm.guard.park()
    arm.run(1.1)
    arm.guard.park()
    arm.run(6)
    assert arm.guard.health().summary == "stopped"


def test_homing_that_has_paused_for_long_does_not_go_on(arm):
    arm.run(1, lambda: arm.turn("operator"))
    arm.guard.home()
    arm.run(0.8)
    arm.driver.contested = True
    arm.run(2.1)
    arm.driver.contested = False
    assert arm.run(1) < 0.005
    assert "was held up on its way" in arm.guard.health().summary


def test_a_misplaced_arm_can_only_be_parked_until_its_power_has_been_off(arm):
    arm.run(0.2, arm.turn)
    arm.guard.distrust("a joint has slipped")
    arm.run(0.5)
    assert (arm.guard.state, arm.guard.health().level) == ("faulted", 2)
    arm.guard.resume()
    assert arm.run(0.3, lambda: arm.turn(interface.OPERATOR_FRAME)) < 1e-3
    for motion in ("home", "trajectory"):
        with pytest.raises(InstructMoveError, match="has slipped"):
            arm.start(motion)
    arm.guard.park()
    levels = set()
    arm.run(5, lambda: (arm.guard.distrust("it still has"), levels.add(arm.guard.health().level)))
    assert (arm.driver.state, arm.guard.state, levels) == ("parked", "faulted", {1})
    assert arm.guard.refusal == "a joint has slipped"
    for fault in ("power_off", "power_on"):
        arm.bench.arms.inject("left", fault)
        arm.run(0.3)
    arm.guard.resume()
    arm.run(1)
    assert arm.run(0.3, arm.turn) > 0.1


def test_an_arm_whose_gripper_keeps_its_fault_can_still_be_parked(arm):
    arm.bench.arms.inject("left", "gripper_hot")
    arm.run(0.2)
    assert "hot motor" in arm.driver.fault
    arm.guard.resume()
    assert arm.run(1.5, arm.turn) < 1e-3
    assert (arm.guard.state, arm.guard.health().level) == ("faulted", 2)
    arm.guard.park()
    arm.run(5)
    assert arm.guard.state == "parked"
    arm.bench.arms.firmware["left"].gripper_hot = False
    arm.guard.resume()
    arm.run(1)
    assert arm.run(0.3, arm.turn) > 0.1


@pytest.mark.parametrize("cause", ["stop", "hand", "reaching in", "holding"])
def test_sag_is_not_corrected_on_an_arm_that_is_said_to_be_still(arm, cause):
    arm.bench.arms.inject("left", "heavy_sag")
    if cause != "holding":
        while np.abs(arm.driver.sag).max() < 0.04:
            arm.run(0.02, lambda: arm.guard.command(["left_gripper"], [0.1], 0, "operator"))
    if cause == "stop":
        arm.driver.stop()
    arm.hazard, arm.guard.reaching_in = HAND if cause == "hand" else "", cause == "reaching in"
    arm.run(0.1)
    sag = arm.driver.sag
    arm.run(2)
    assert arm.driver.sag == pytest.approx(sag, abs=0.002)
    assert np.abs(sag).max() < 0.07
    assert arm.guard.state == ("stopped" if cause == "stop" else "holding")
