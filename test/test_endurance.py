"""Stalls, restarts and full disks, one at a time. `benchmarks/endurance` has them live."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import spec_for
from test_arm_driver import assert_within_limits, turning
from trajectories import trajectory

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live import homing
from instructmove_ros.evaluation.live.rig_client import Watch
from instructmove_ros.evaluation.run import Run
from instructmove_ros.nodes.evaluator import Evaluator
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.rig.health import OK, WARN, HealthBoard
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
    assert goal.outcome.words == "arrived"
    first, last = (rig.sent_targets()[:, [0, 5]] - start).T
    assert np.abs(first / 3 - last).max() < 0.01


def test_a_grip_outlasts_its_driver(bench):
    rig = gripping(bench)
    for follower in rig.followers.values():
        follower.link.close()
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
        command = engagement.follow(leader, left.link.measured.position, rig.now)
        left.command(left.arm.joint_names, command)

    assert (weakest_grip(rig, 1.3, lead) == pytest.approx(20)) == (leader_opening < WIDTH)
    assert rig.snapshot.state[6] == pytest.approx(max(leader_opening, WIDTH), abs=0.005)


def test_the_judge_misses_nothing_while_a_policy_blocks_for_five_seconds(robot):
    waiting = {}
    graph = SimpleNamespace(
        board=HealthBoard("/"),
        pause=lambda: (0.0, 0),
        receive=lambda topic, depth: waiting.pop(topic, [])[-depth:],
    )
    watch = Watch(graph, Run(tasks="pick_category", mode="real_time", backend="real"), robot, ())
    stamps, scene = range(5_000_000, 5_000_000_001, 5_000_000), spec_for("pick_category", 0).objects
    for name, arm in robot.arms.items():
        states = [messages.joints(stamp, arm.joint_names, arm.home) for stamp in stamps]
        waiting[interface.joint_states(name)] = states
    poses = {item.id: item.pose for item in scene}
    waiting[interface.OBJECTS] = [messages.objects(stamp, scene, poses) for stamp in stamps[::10]]
    watch.tick()
    assert len(watch.snapshots()) == 100


def test_a_run_that_ends_away_from_home_repeats_the_arms_reason(robot, monkeypatch):
    monkeypatch.setattr(homing, "_state", lambda _: robot.home + 0.5)
    board, reason = HealthBoard("/"), "the right arm finds no clear path; move it clear first"
    for node, level, summary in (("left_arm", OK, "running"), ("right_arm", WARN, reason)):
        board.update(messages.diagnostics(0, f"/{node}", level, summary, {"holding": False}), 0)
    watch = SimpleNamespace(
        graph=SimpleNamespace(board=board, go_home=lambda answered: answered(True, "moving")),
        run=SimpleNamespace(backend="real"),
        robot=robot,
        now=0,
        until=lambda *_: None,
    )
    with pytest.raises(InstructMoveError, match=f"did not get home; {reason}; see"):
        homing.make_ready(watch, SimpleNamespace(guided=False, show=print), cleared=True)


@pytest.mark.parametrize(("free", "starts"), [(1 << 30, False), (3 << 30, True)])
def test_no_recorded_trial_starts_on_a_disk_that_is_nearly_full(
    tmp_path, monkeypatch, free, starts
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    node = SimpleNamespace(
        _run=Run(tasks="pick_category", mode="real_time", backend="real", record=True),
        _out=tmp_path,
        _commands=[],
        _home=SimpleNamespace(ready=True),
        _has_rival=lambda: False,
    )
    expected = None if starts else f"less than 2 GB is free in {tmp_path}; make room"
    assert Evaluator.obstacle(node) == expected
