"""The arm driver and piper_sdk against emulated firmware, with faults that owners have reported."""

import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.drivers.follower import Follower
from instructmove_ros.rig.health import ERROR
from support.arm_poses import pointing_down, touching
from support.emulation import ARMS, assert_within_limits, emulated_config, turning

QUERIES = {0x4AF, 0x472, 0x477}
MOTION = {0x151, 0x155, 0x156, 0x157, 0x159}
STOP_OR_RESET, ENABLE = 0x150, 0x471


def hand_height(rig):
    return rig.arms.robot.arms["left"].grasp_frame(rig.snapshot.state[:7])[2, 3]


def test_starting_and_ending_move_nothing_and_keep_the_gripper_open(bench, robot):
    rig = bench(firmware="1.8-2")
    driver = rig.start()
    assert driver.health().summary == "running, firmware 1.8-2"
    driver.bus.close()
    rig.followers = {}
    rig.run(0.5)
    assert np.abs(np.array(rig.states) - robot.home).max() < 1e-3
    assert rig.sent_ids() == QUERIES | MOTION
    assert rig.readings["left"][-1].position == pytest.approx(robot.home[:7], abs=1e-4)


def test_a_fallen_arm_is_enabled_where_it_lies_and_not_at_its_old_target(bench):
    rig = bench()
    rig.arms.inject("left", "left_following")
    rig.arms.inject("left", "power_off")
    rig.run(0.6)
    assert hand_height(rig) < 0.15
    rig.arms.inject("left", "power_on")
    fallen = rig.run(4)
    rig.start()
    assert rig.arms.firmware["left"].drive == "hold"
    assert rig.run(0.5) == pytest.approx(fallen, abs=0.1)


def test_lost_feedback_faults_within_100_ms_and_resumes_only_on_request(bench):
    rig = bench()
    left, right = rig.start(), rig.followers["right"]
    rig.run(0.3, turning(left, 2))
    rig.arms.inject("left", "bus_off")
    received = len(rig.readings["left"])
    assert rig.until(lambda: left.fault, each=turning(left, 2)) <= 0.1
    assert left.health().level == ERROR
    held = rig.run(2, turning(left, 2))
    assert len(rig.readings["left"]) == received
    assert "holding until the left arm is heard" in right.refusal

    rig.arms.inject("left", "bus_on")
    rig.until(lambda: len(rig.readings["left"]) > received)
    assert rig.run(0.5, turning(left, 2)) == pytest.approx(held, abs=1e-3)
    assert left.fault
    left.resume()
    rig.until(lambda: not left.refusal)
    assert rig.run(0.3) == pytest.approx(held, abs=1e-3)
    assert rig.run(2, turning(left, 1))[0] == pytest.approx(1, abs=1e-3)
    assert STOP_OR_RESET not in rig.sent_ids()


def test_a_silent_arm_faults_within_100_ms_even_though_sends_succeed(bench):
    rig = bench()
    left = rig.start()
    rig.arms.inject("left", "power_off")
    assert rig.until(lambda: left.fault) <= 0.1
    assert "feedback" in left.fault


def test_stop_brakes_and_holds_without_the_firmwares_stop(bench):
    rig = bench()
    left = rig.start()
    rig.run(0.3, turning(left, 2))
    left.stop()
    held, height = rig.run(0.5, turning(left, 2)), hand_height(rig)
    assert rig.run(1, turning(left, 2)) == pytest.approx(held, abs=1e-3)
    assert hand_height(rig) == pytest.approx(height, abs=1e-3)
    assert held[0] < 1
    assert STOP_OR_RESET not in rig.sent_ids()
    assert_within_limits(rig.sent_targets())


@pytest.mark.slow
def test_recovery_from_a_firmware_stop_warns_needs_confirming_and_retries_the_enable(bench):
    rig = bench()
    left, height = rig.start(), hand_height(rig)
    rig.arms.inject("left", "emergency_stop")
    rig.run(0.4)
    assert height - 0.15 < hand_height(rig) < height - 0.005
    assert "sinking" in left.fault
    for _ in range(2):
        with pytest.raises(InstructMoveError, match="would drop the arm"):
            left.reset()
    left.resume()
    rig.until(lambda: left.fault)

    rig.until(
        lambda: hand_height(rig) < 0.15 and np.abs(rig.snapshot.velocity).max() < 0.03, seconds=40
    )
    rig.run(2)
    with pytest.raises(InstructMoveError, match="cuts the motors' power"):
        left.reset()
    rig.run(0.1)
    assert STOP_OR_RESET not in rig.sent_ids()
    left.reset()
    rig.run(2)
    left.resume()
    rig.until(lambda: not left.refusal)
    assert [frame_id for frame_id, _ in rig.frames["left"]].count(ENABLE) >= 2
    assert rig.arms.firmware["left"].drive == "hold"


def test_a_step_trips_the_firmware_unless_it_passes_the_limiter(bench, robot):
    rig = bench()
    left = rig.start()
    assert rig.run(1, turning(left, 0.7))[0] == pytest.approx(0.7, abs=1e-3)
    assert not left.fault
    rig.followers = {}
    rig.run(0.3, lambda: left.bus.move(robot.home[:7], follow=True, effort=1))
    assert rig.arms.firmware["left"].condition
    left.bus.close()


def test_a_trip_is_named_and_never_reset(bench):
    rig = bench()
    left, height = rig.start(), hand_height(rig)
    rig.arms.inject("left", "trip")
    rig.run(3, turning(left, 1))
    assert "a joint has tripped" in left.health().summary
    assert STOP_OR_RESET not in rig.sent_ids()
    assert hand_height(rig) == pytest.approx(height, abs=1e-3)


@pytest.mark.parametrize("target", [0.3, 1.5])
def test_an_arm_that_stops_following_is_faulted_and_does_not_leap_when_freed(bench, target):
    rig = bench()
    left = rig.start()
    rig.arms.scene.model.joint("left_joint1").range[1] = 0
    rig.until(lambda: left.fault, each=turning(left, target))
    assert rig.sent_targets()[:, 0].max() < 0.6  # The lag allowed, and the way to brake.
    assert "joint 1 is not following" in left.fault
    rig.run(0.1)
    rig.arms.scene.model.joint("left_joint1").range[1] = 2
    assert rig.run(1)[0] == pytest.approx(0, abs=0.1)


def test_a_fault_that_is_there_at_launch_can_be_mended_through_the_driver(bench):
    rig = bench(rate=50)
    rig.arms.inject("left", "emergency_stop")
    rig.run(10)
    rig.followers = {name: Follower(name, rig.config, rig.clock) for name in ARMS}
    left = rig.followers["left"]
    rig.until(lambda: left.fault)
    assert rig.sent_ids() == QUERIES
    with pytest.raises(InstructMoveError, match="call again"):
        left.reset()
    left.reset()
    rig.run(1)
    left.resume()
    rig.until(lambda: not left.refusal)


def test_a_tripped_arm_that_hovers_just_over_the_table_is_not_reset(bench, robot):
    rig = bench(rate=50)
    left, low = rig.start(), pointing_down(robot, "left", (0.35, 0.3, 0.02))[:7]
    rig.run(2, lambda: left.command(left.arm.joint_names, low))
    rig.arms.inject("left", "trip")
    rig.run(0.3)
    with pytest.raises(InstructMoveError, match="would drop the arm"):
        left.reset()


def test_resuming_after_teaching_does_not_switch_old_firmware_to_position_control(bench):
    rig = bench(firmware="1.8-2", control="position", rate=50)
    left = rig.start()
    for _ in range(2):
        rig.arms.inject("left", "press_button")
        rig.run(0.2)
    left.resume()
    rig.until(lambda: left.fault)
    assert "can leave the arm limp" in left.fault
    assert rig.arms.firmware["left"].drive == "hold"


def test_old_firmware_is_not_switched_to_position_control(bench):
    rig = bench(firmware="1.8-2", control="position")
    rig.arms.inject("left", "left_following")
    with pytest.raises(InstructMoveError, match="can leave the arm limp"):
        rig.start()
    assert rig.sent_ids() == QUERIES

    rig = bench(firmware="1.8-6", control="position")
    rig.arms.inject("left", "left_following")
    assert rig.run(2, turning(rig.start(), 0.5))[0] == pytest.approx(0.5, abs=1e-3)
    assert not rig.arms.firmware["left"].following


@pytest.mark.slow
def test_after_teaching_no_command_is_lost_and_arrival_is_measured(bench, robot):
    rig = bench()
    rig.arms.inject("left", "press_button")
    with pytest.raises(InstructMoveError, match="being dragged"):
        rig.start()
    for follower in rig.followers.values():
        follower.bus.close()
    rig.arms.inject("left", "press_button")
    left = rig.start()
    assert rig.run(0.2, turning(left, 0))[0] > -0.2

    rig.run(1)
    rig.arms.scene.model.joint("left_joint1").range[0] = -0.22
    left.go_to(robot.home[:6], [])
    rig.until(lambda: not left.refusal)
    assert "did not arrive" in left.health().summary


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shifted_ids", r"shifted ids \(0x3a1\)"),
        ("bad_limits", "joint 1 reports an impossible range"),
        ("power_off", "nothing is heard; check the arm's power"),
        ("no_stroke", "no stroke set"),
    ],
)
def test_preflight_tells_faults_apart_and_only_ever_asks(bench, fault, message):
    rig = bench()
    rig.arms.inject("left", fault)
    with pytest.raises(InstructMoveError, match=message):
        rig.start()
    assert rig.sent_ids() <= QUERIES
    assert all(
        data == bytes([4, 0, 0, 0, 3, 0, 0, 0]) for i, data in rig.frames["left"] if i == 0x477
    )


def test_old_firmware_a_missing_bus_and_a_second_commander_are_refused(bench):
    with pytest.raises(InstructMoveError, match=r"1\.5-2 is too old"):
        bench(firmware="1.5-2").start()
    rig = bench(wiring="shared_bus")
    with pytest.raises(InstructMoveError, match="something else is commanding"):
        rig.start()
    with pytest.raises(InstructMoveError, match="another driver is already commanding"):
        Follower("left", rig.config, rig.clock)
    rig = bench()
    rig.config = emulated_config()
    with pytest.raises(InstructMoveError, match=r"cannot open left-.*doctor --name-buses"):
        rig.start()


def test_bad_and_flooding_commands_never_reach_the_bus_unlimited(bench):
    rig, rng = bench(), np.random.default_rng(0)
    rig.arms.firmware["left"].ranges[0] = -0.5, 0.5
    left = rig.start()
    for names, positions, age in (
        (["left_joint1"], [np.nan], 0),
        (["elbow"], [1.0], 0),
        (["left_joint1"], [1.0], 2),
    ):
        with pytest.raises(InstructMoveError):
            left.command(names, positions, age)
    assert np.ptp(rig.run(0.1) - rig.states[0]) < 1e-3

    def flood():
        for _ in range(10):
            left.command(left.arm.joint_names, rng.normal((1e6, 0, 0, 0, 0, 0, 0), 1e3))

    before = len(rig.frames["left"])
    rig.run(2, flood)
    targets = rig.sent_targets()
    assert len(rig.frames["left"]) - before == 2 * 200 * len(MOTION)
    assert targets[:, 0].max() == pytest.approx(0.5, abs=0.002)
    assert_within_limits(targets)
    assert not left.fault


@pytest.mark.slow
def test_arms_in_separate_drivers_keep_clear_of_each_other_and_the_table(bench, robot):
    rig, rng = bench(), np.random.default_rng(1)
    rig.start()
    middle = np.array([-0.9, 2.0, -1.2, 0.8, 0, 0, 0.05, 0.9, 2.0, -1.2, 0.8, 0, 0, 0.05])
    blocked = set()
    for target in middle + rng.normal(0, 0.4, (8, 14)):

        def lunge(target=target):
            for driver in rig.followers.values():
                driver.command(driver.arm.joint_names, target[driver.arm.span])
                blocked.add(driver.health().summary)

        rig.run(0.8, lunge)
    assert "held back by the other arm" in blocked
    assert touching(robot, rig.states) == set()


@pytest.mark.slow
@pytest.mark.parametrize(("control", "longest_lag"), [("follow", 0.14), ("position", 0.4)])
def test_a_jittery_30_hz_leader_becomes_smooth_motion_with_bounded_lag(
    bench, robot, control, longest_lag
):
    rig, rng = bench(control=control), np.random.default_rng(0)
    left = rig.start()
    began, first, sent = rig.now, len(rig.states), len(rig.sent_targets())
    times = list(np.arange(0, 6, 1 / 30) + rng.uniform(0, 0.012, 180))

    def wave(time):
        return robot.home[0] + 0.25 * (1 - np.cos(np.pi * np.maximum(time, 0)))

    def lead():
        if times and rig.now - began >= times[0]:
            left.command(["left_joint1"], [wave(times.pop(0))])

    rig.run(6, lead)
    targets, measured = rig.sent_targets()[sent:], np.array(rig.states)[first:, 0]
    assert_within_limits(targets)
    # Without the ramp, the limiter would stop and start at every command.
    assert np.abs(np.diff(targets[:, 0], 2)).mean() * 200**2 < 4
    lags = np.arange(0, 0.6, 0.005)
    errors = [np.abs(measured - wave(np.arange(len(measured)) / 200 - lag)).mean() for lag in lags]
    assert lags[np.argmin(errors)] < longest_lag
    assert min(errors) < 0.03


@pytest.mark.slow
def test_home_brakes_first_and_a_parked_arm_stays_parked(bench, robot):
    rig = bench(rate=100)
    left = rig.start()
    rig.run(0.3, turning(left, 2))
    for pose, refusal in ((robot.home, None), (np.zeros(14), "stopped")):
        for driver in rig.followers.values():
            driver.go_to(pose[driver.arm.span][:-1], [], then_stop=bool(refusal))
        rig.until(lambda: all(driver.refusal != "homing" for driver in rig.followers.values()))
        assert np.delete(rig.run(0.3) - pose, [6, 13]) == pytest.approx(0, abs=0.005)
        assert left.refusal == refusal
