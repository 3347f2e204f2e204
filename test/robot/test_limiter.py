import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.robot.limiter import Limiter, Limits
from support.arm_poses import pointing_down, touching

LIMITS = Limits()
ARM_JOINTS = [*range(6), *range(7, 13)]


def drive(limiter, targets, period):
    outputs = []
    for index, target in enumerate(targets):
        if target is not None:
            limiter.command(target, index * period)
        outputs.append(limiter.step(index * period))
    return np.array(outputs)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [30, 200])
def test_wild_commands_never_break_a_limit(robot, rate):
    rng = np.random.default_rng(rate)
    # Both arms lunge into the middle of the table and through it, with some targets out of range.
    middle = np.array([-0.9, 2.0, -1.2, 0.8, 0, 0, 0.05, 0.9, 2.0, -1.2, 0.8, 0, 0, 0.05])
    wild = middle + rng.normal(0, 0.7, (1200 // rate + 10, 14))
    limiter = Limiter(robot, LIMITS, 1 / rate, robot.home)
    outputs = drive(limiter, np.repeat(wild, rate // 2, axis=0), 1 / rate)

    path = np.vstack([robot.home, robot.home, outputs])
    assert np.ptp(path[:, ARM_JOINTS], axis=0).min() > 0.5
    assert np.abs(np.diff(path, axis=0)[:, ARM_JOINTS]).max() * rate <= LIMITS.joint_speed + 1e-6
    assert np.abs(np.diff(path, axis=0)[:, [6, 13]]).max() * rate <= LIMITS.gripper_speed + 1e-6
    acceleration = np.abs(np.diff(path, 2, axis=0)[:, ARM_JOINTS]).max() * rate**2
    assert acceleration <= LIMITS.joint_acceleration + 1e-3
    for arm in robot.arms.values():
        assert (path[:, arm.span] >= arm.lower - 1e-9).all()
        assert (path[:, arm.span] <= arm.upper + 1e-9).all()
    assert touching(robot, outputs) == set()
    unguarded = touching(robot, wild)
    assert {"world" in pair for pair in unguarded} == {True, False}


def test_a_step_is_reached_exactly_without_overshoot(robot):
    target = robot.home
    target[0] += 1.0
    outputs = drive(Limiter(robot, LIMITS, 1 / 30, robot.home), [target] * 20, 1 / 30)
    assert (np.diff(outputs[:, 0]) >= 0).all()
    assert outputs[-1].tolist() == target.tolist()


def test_a_target_under_the_table_slides_along_it(robot):
    start = pointing_down(robot, "left", (0.3, 0.3, 0.05))
    limiter = Limiter(robot, LIMITS, 1 / 30, start)
    targets = [pointing_down(robot, "left", (0.3, y, 0.0)) for y in np.linspace(0.3, 0.15, 60)]
    outputs = drive(limiter, targets + targets[-1:] * 10, 1 / 30)
    position = robot.arms["left"].grasp_frame(outputs[-1, :7])[:3, 3]
    assert position == pytest.approx((0.3, 0.15, 0.012), abs=0.003)
    assert limiter.arms["left"].blocked_by == "the table"
    assert touching(robot, outputs) == set()


def test_an_arm_that_starts_too_low_may_rise_but_not_sink(robot):
    start = pointing_down(robot, "left", (0.3, 0.3, 0.005))
    for height, expected in ((0.1, 0.1), (-0.05, 0.012)):
        limiter = Limiter(robot, LIMITS, 1 / 30, start)
        outputs = drive(limiter, [pointing_down(robot, "left", (0.3, 0.3, height))] * 30, 1 / 30)
        heights = robot.arms["left"].grasp_frame(outputs[:, :7])[:, 2, 3]
        assert heights.min() >= 0.0049
        assert heights[-1] == pytest.approx(expected, abs=0.003)


def test_silence_stops_the_arm_and_keeps_the_grip(robot):
    target = robot.home
    target[0], target[6] = 2.5, 0.0
    outputs = drive(Limiter(robot, LIMITS, 1 / 30, robot.home), [target] + [None] * 40, 1 / 30)
    assert 0.5 < outputs[-1, 0] < 1.5
    assert (outputs[22:] == outputs[-1]).all()
    assert outputs[-1, 6] == 0


def test_a_joint_left_out_stays_put(robot):
    limiter = Limiter(robot, LIMITS, 1 / 30, robot.home)
    right = limiter.arms["right"]
    right.set_target(right.checked(["right_joint6"], [0.3]), 0)
    expected = robot.home
    expected[12] = 0.3
    assert drive(limiter, [None] * 14, 1 / 30)[-1].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("names", "positions", "message"),
    [
        (["left_joint1", "left_joint2"], [1.0, np.nan], "finite"),
        (["left_joint1", "right_joint1"], [1.0, 1.0], "choose from: left_joint1"),
        (["left_joint1", "left_joint2"], [1.0], "one position for each"),
        (["left_joint1", "left_joint1"], [1.0, 0.0], "one position for each"),
    ],
)
def test_a_bad_command_is_refused_whole(robot, names, positions, message):
    limiter = Limiter(robot, LIMITS, 1 / 30, robot.home)
    with pytest.raises(InstructMoveError, match=message):
        limiter.arms["left"].checked(names, positions)
    assert limiter.step(0).tolist() == robot.home.tolist()
