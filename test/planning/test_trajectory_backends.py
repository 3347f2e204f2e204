"""Trajectories in the simulation and in the arm driver, against all else that moves an arm."""

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.planning.execution.trajectory_goal import (
    ErrorCode,
    TrajectoryError,
    TrajectoryGoal,
)
from instructmove_ros.rig.drivers.follower import Follower
from support.emulation import assert_within_limits
from support.recordings import START, Take
from support.scenes import spec_for
from support.stepping import step
from support.trajectories import trajectory


def swing(robot, to=1.0, seconds=1.5, **options):
    return TrajectoryGoal(robot.arms["left"], trajectory([1], [seconds], [to], [0], **options))


def test_in_simulation_each_interruption_ends_a_trajectory_for_good(backend, robot):
    interruptions = {
        "stop was called": backend.stop,
        "joint_command has taken over": lambda: backend.command("left", 0, ["left_joint6"], [0.1]),
        "a new scene": lambda: backend.load(spec_for("pick_category", 0)),
        "home was called": backend.home,
    }
    for reason, interrupt in interruptions.items():
        backend.follow("left", goal := swing(robot))
        backend.command("right", 0, ["right_joint6"], [0.1])
        step(backend, 10)
        assert goal.outcome is None
        interrupt()
        assert (goal.outcome.code, reason in goal.outcome.message) == (ErrorCode.INVALID_GOAL, True)
        if backend.stopped or backend.homing:
            with pytest.raises(TrajectoryError, match="the robot is"):
                backend.follow("left", swing(robot))
        backend.resume()
        assert step(backend, 45)[0] < 0.3


def test_in_simulation_stamps_are_simulated_time(backend, robot):
    backend.follow("left", goal := swing(robot, stamp=backend.world.stamp + 10**9))
    assert step(backend, 29)[0] == pytest.approx(backend.spec.state[0], abs=1e-4)
    assert step(backend, 60)[0] == pytest.approx(1, abs=1e-3)
    assert goal.outcome.message == "arrived"
    with pytest.raises(TrajectoryError, match=r"1\.0 s old"):
        backend.follow("left", swing(robot, stamp=goal.stamp + 10**9))


def test_in_simulation_a_stuck_arm_ends_its_trajectory(backend, robot):
    backend.world.simulation.model.joint("left_joint1").range[1] = 0
    backend.follow("left", goal := swing(robot))
    step(backend, 60)
    assert goal.outcome == (
        ErrorCode.PATH_TOLERANCE_VIOLATED,
        "abandoned: left_joint1 is not following",
    )
    assert backend.world.limiter.arms["left"].position[0] < 0.3


def test_the_driver_follows_within_limits_and_never_returns_to_an_older_command(bench, robot):
    rig = bench(rate=50)
    left = rig.start()
    rig.run(0.1, lambda: left.command(["left_joint1"], [-0.3]))
    left.follow(goal := swing(robot, seconds=0.9))
    rig.until(lambda: goal.outcome)
    assert goal.outcome.message == "arrived"
    assert rig.run(0.3, lambda: left.command(["left_joint6"], [0.1]))[0] == pytest.approx(
        1, abs=1e-3
    )

    left.follow(goal := swing(robot, to=0))
    rig.run(0.4)
    left.command(["left_joint6"], [0.0])
    assert "taken over" in goal.outcome.message
    assert rig.run(0.8)[0] > 0.7
    assert_within_limits(rig.sent_targets(), rate=50)


@pytest.mark.parametrize("reason", ["tripped", "until the right arm is heard", "not following"])
def test_the_driver_gives_up_a_trajectory_at_any_trouble_and_does_not_take_it_up_again(
    bench, robot, reason
):
    rig = bench(rate=50)
    left = rig.start()
    left.follow(goal := swing(robot))
    joint = rig.arms.scene.model.joint("left_joint1")
    if reason == "tripped":
        rig.arms.inject("left", "trip")
    elif reason == "not following":
        joint.range[1] = -0.2
    else:
        rig.arms.inject("right", "bus_off")
    rig.until(lambda: goal.outcome)
    assert goal.outcome.code
    assert reason in goal.outcome.message
    joint.range[1] = 2
    rig.arms.inject("right", "bus_on")
    assert rig.run(1.5)[0] < 0.2


def test_the_other_arm_ends_a_trajectory_that_would_run_into_it(bench, robot):
    rig, reach = bench(rate=50), np.array([-0.9, 2.0, -1.2, 0.8])
    rig.start()
    goals = []
    for name, driver in rig.followers.items():
        pose = reach * [1 if name == "left" else -1, 1, 1, 1]
        goals.append(
            TrajectoryGoal(driver.arm, trajectory(driver.arm.joint_names[:4], [1.5], [pose]))
        )
        driver.follow(goals[-1])
    rig.until(lambda: all(goal.outcome for goal in goals))
    assert "abandoned: the arm is held back by the other arm" in [g.outcome.message for g in goals]


def test_a_driver_that_has_not_heard_its_arm_refuses(bench, robot):
    rig = bench(rate=50)
    rig.followers = {"left": Follower("left", rig.config, rig.clock)}
    with pytest.raises(TrajectoryError, match="the arm cannot move: enabling"):
        rig.followers["left"].follow(swing(robot))


def test_a_recording_keeps_a_trajectorys_targets_as_its_commands(tmp_path, robot):
    take, topic = Take(tmp_path / "a.mcap"), interface.trajectory_command("left")
    data = messages.joints(START, robot.arms["left"].joint_names, robot.home[:7])
    assert topic in take.recording.topics
    take.recording.add(topic, data)
    take.recording.count_missed(topic, 2)
    take.feed(2)
    assert take.save()["lost"] == {"left/joint_command": 2}  # For which `replay` refuses it.
    stored = interface.joint_command("left")
    assert list(EpisodeReader(take.path).messages([stored])) == [(stored, data)]
