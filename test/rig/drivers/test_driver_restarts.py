"""Arm drivers that stall or restart. `benchmarks/endurance` has them live."""

import numpy as np
import pytest

from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from support.emulation import assert_within_limits, turning
from support.trajectories import trajectory
from teleop.leaders.engagement import Engagement

WIDTH = 0.05


def stall(rig, seconds):
    followers, rig.followers = rig.followers, {}
    rig.run(seconds)
    rig.followers = followers


def gripping(bench):
    rig = bench(rate=50)
    rig.arms.scene.model.joint("left_finger_joint1").range[0] = WIDTH / 2
    left = rig.start()
    rig.run(0.8, lambda: left.command(["left_gripper"], [0.0]))
    return rig


def weakest_grip(rig, seconds, each=lambda: None):
    """In newtons, by the physics."""
    forces = []
    rig.run(seconds, lambda: (each(), forces.append(-rig.arms.scene.data.actuator_force[6])))
    return min(forces)


def test_a_driver_that_was_held_up_goes_on_from_rest(bench):
    rig = bench()
    left = rig.start()
    rig.run(0.25, turning(left, 2))
    stall(rig, 0.1)
    sent = len(rig.sent_targets())
    assert rig.run(1.2, turning(left, 2))[0] == pytest.approx(2, abs=1e-3)
    before, after = np.split(rig.sent_targets(), [sent])
    assert (before[-1, 0] - before[-2, 0]) * 200 > 2
    assert_within_limits(np.vstack([before[[-1, -1]], after]))


def test_a_trajectory_keeps_to_its_path_when_its_driver_is_held_up(bench, robot):
    rig = bench()
    left, start = rig.start(), robot.home[[0, 5]]
    end = start + np.array([1.5, 0.5])
    left.follow(goal := TrajectoryGoal(left.arm, trajectory([1, 6], [1.1], [end], [[0, 0]])))
    rig.run(0.55)
    stall(rig, 0.1)
    rig.until(lambda: goal.outcome)
    assert goal.outcome.message == "arrived"
    first, last = (rig.sent_targets()[:, [0, 5]] - start).T
    assert np.abs(first / 3 - last).max() < 0.01


def test_a_grip_outlasts_its_driver(bench):
    rig = gripping(bench)
    for follower in rig.followers.values():
        follower.bus.close()
    rig.start()
    assert weakest_grip(rig, 0.3) == pytest.approx(20)


def test_a_gripper_resumes_from_the_last_target_that_reached_it(bench):
    rig = bench(rate=50)
    left = rig.start()

    def close():
        left.command(["left_gripper"], [0.0])

    rig.run(0.16, close)
    rig.arms.inject("left", "bus_off")
    rig.until(lambda: left.fault or close())
    rig.arms.inject("left", "bus_on")
    rig.run(3)
    opening = rig.snapshot.state[6]
    assert 0.01 < opening < 0.095
    left.resume()
    rig.run(1.5)
    assert not left.refusal
    assert rig.snapshot.state[6] == pytest.approx(opening, abs=5e-4)


@pytest.mark.parametrize("leader_opening", [0.0, 0.1])
def test_engaging_again_keeps_a_grip_unless_the_leader_is_open(bench, leader_opening):
    rig = gripping(bench)
    left = rig.followers["left"]
    engagement, leader = Engagement(left.arm), np.append(left.arm.home[:-1], leader_opening)

    def lead():
        command = engagement.follow(leader, left.bus.measured.position, rig.now)
        left.command(left.arm.joint_names, command)

    assert (weakest_grip(rig, 1.3, lead) == pytest.approx(20)) == (leader_opening < WIDTH)
    assert rig.snapshot.state[6] == pytest.approx(max(leader_opening, WIDTH), abs=0.005)


@pytest.mark.parametrize(("period", "trips"), [(0.1, False), (0.02, True)])
def test_the_emulator_trips_on_a_leap_but_not_on_its_own_lateness(bench, robot, period, trips):
    rig = bench(rate=50)
    left = rig.start()
    left.bus.move(robot.home[:7] + 0.5 * np.eye(7)[0], follow=True, effort=1)
    for seconds in (period, *[0.02] * 20):
        rig.arms.step(seconds, round((1000 + rig.now) * 1e9))
    assert bool(rig.arms.firmware["left"].condition) == trips
