"""The arm driver on arms as they are delivered: folded, sagging, and set up in the maker's way."""

import can
import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.planning.execution.trajectory_goal import TrajectoryGoal
from instructmove_ros.rig.drivers.piper import MOTORS, PiperBus
from instructmove_ros.rig.drivers.piper_checks import check_arm
from support.arm_poses import pointing_down
from support.emulation import assert_within_limits, emulated_config, running_arms, turning
from support.trajectories import trajectory

QUERIES = {0x4AF, 0x472, 0x477}


def go_home(rig):
    for driver in rig.followers.values():
        driver.go_to(driver.arm.home[:-1], [])
    rig.until(lambda: not any(driver.refusal for driver in rig.followers.values()), seconds=20)
    assert [driver.health().level for driver in rig.followers.values()] == [0, 0]


def opening(driver, metres):
    return lambda: driver.refusal or driver.command(["left_gripper"], [metres])


@pytest.mark.parametrize(("text", "version"), [("1.8-2", (1, 8, 2)), ("1.9-0", (1, 9, 0))])
def test_the_production_date_is_no_part_of_the_firmware_version(text, version):
    reply = bytearray(88)
    reply[:8], reply[60:74], reply[76:78] = b"H-V1.2-1", f"S-V{text}260716".encode(), b"15"
    bus = PiperBus("virtual", f"firmware-{text}")
    assert bus.open()
    with can.Bus(bus.name, interface="virtual") as arm:
        for start in range(0, 88, 8):
            data = reply[start : start + 8]
            arm.send(can.Message(arbitration_id=0x4AF, data=data, is_extended_id=False))
            bus.poll(0)
            assert bus.firmware == (version if start >= 64 else None)
    bus.close()


def test_a_folded_arm_is_enabled_with_no_target_out_of_range_and_goes_home(bench, robot):
    rig = bench(ideal=False, rate=50)
    folded = rig.run(0.3)
    assert np.degrees(folded[1:3]) == pytest.approx([-2.9, 2.5], abs=0.1)
    assert rig.arms.firmware["left"].drive == "fall"
    rig.start()
    assert rig.run(1) == pytest.approx(folded, abs=0.07)
    go_home(rig)
    assert np.delete(rig.run(1) - robot.home, [6, 13]) == pytest.approx(0, abs=0.007)
    targets = rig.sent_targets()
    assert (targets >= robot.lower[:6] - 1e-5).all()
    assert (targets <= robot.upper[:6] + 1e-5).all()
    assert_within_limits(targets, rate=50)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("lost_zero", "joint 2 reads 215°"),
        ("stroke_70", "stroke is set to 70 mm.*set 100 mm"),
        ("standard_piper", "not a PiperX"),
        ("adapter_stops_sending", "does not answer.*plug its adapter in again"),
    ],
)
def test_an_unfit_arm_is_never_enabled(bench, fault, message):
    rig = bench(ideal=False, rate=50)
    rig.arms.inject("left", fault)
    with pytest.raises(InstructMoveError, match=message):
        rig.start()
    assert rig.sent_ids() <= QUERIES


def test_a_joint_that_is_a_little_too_far_out_of_range_is_refused(bench):
    rig = bench(ideal=False, rate=50)
    rig.arms.devices["left"].joints.zeros[2] = np.radians(6)
    with pytest.raises(InstructMoveError, match=r"joint 3 reads [89]°, outside .* -170° to 0°"):
        rig.start()


@pytest.mark.parametrize(
    ("arm", "fault", "message"),
    [
        ("left", "gripper_fault", "the gripper has a hot motor; the gripper has a driver error"),
        ("left_leader", "lost_zero", "joint 2 reads 269°"),
    ],
)
def test_the_doctor_names_a_faulty_gripper_and_a_leaders_lost_zero(arm, fault, message):
    config = emulated_config()
    with running_arms(config) as arms:
        arms.inject(arm, fault)
        with pytest.raises(InstructMoveError, match=message):
            check_arm(config.arms, config.arms.buses[arm], leader=arm != "left")


def test_a_grippers_errors_are_cleared_at_the_start_and_on_resume_and_fault_between(bench):
    rig = bench(ideal=False, rate=50)
    rig.arms.inject("left", "gripper_fault")
    left = rig.start()
    assert rig.run(0.6, opening(left, 0.08))[6] == pytest.approx(0.08, abs=0.002)
    rig.arms.inject("left", "gripper_fault")
    assert rig.until(lambda: left.fault, each=opening(left, 0.08)) < 0.1
    assert "the gripper has a hot motor" in left.fault
    left.resume()
    rig.until(lambda: not left.refusal)
    assert rig.run(0.6, opening(left, 0.02))[6] == pytest.approx(0.02, abs=0.002)
    codes = {data[6] for frame_id, data in rig.frames["left"] if frame_id == 0x159}
    assert codes == {1, 3}  # Never 0 or 2, which would let go.


@pytest.mark.parametrize(("effort", "seconds"), [(1.0, 3.5), (0.0, 1.5)])
def test_a_gripper_that_does_not_open_is_a_fault(bench, monkeypatch, effort, seconds):
    rig = bench(ideal=False, rate=50)
    left = rig.start()
    rig.arms.inject("left", "gripper_stuck")
    monkeypatch.setattr(PiperBus, "gripper_effort", effort)
    assert rig.until(lambda: left.fault, each=opening(left, 0.1)) < seconds
    assert "the gripper reads 0 mm while it is told 100 mm" in left.fault


@pytest.mark.parametrize(("low", "high", "target"), [(0.044, 0.05, 0.0), (0, 0.02, 0.1)])
def test_a_gripper_that_presses_on_something_is_no_fault(bench, low, high, target):
    rig = bench(rate=50)
    left = rig.start()
    rig.run(0.5, opening(left, 0.1 - target))
    rig.arms.scene.model.joint("left_finger_joint1").range[:] = low, high
    rig.run(4.5, opening(left, target))
    assert not left.fault


def test_a_gripper_whose_zero_is_off_is_not_closed_by_a_new_driver(bench):
    rig = bench(rate=50)
    rig.arms.inject("left", "gripper_zero")
    rig.run(0.5, opening(rig.start(), 0.1))
    for follower in rig.followers.values():
        follower.bus.close()
    rig.start()
    assert rig.run(0.3)[6] == pytest.approx(0.1, abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("control", ["follow", "position"])
def test_at_the_accepted_sag_an_arm_goes_home_and_ends_trajectories(bench, robot, control):
    rig = bench(ideal=False, rate=50, control=control)
    for arm in robot.arms:
        rig.arms.inject(arm, "heavy_sag")
    left = rig.start()
    go_home(rig)
    for place in ((0.45, 0.3, 0.1), (0.25, 0.1, 0.12), (0.4, 0.45, 0.06)):
        end = pointing_down(robot, "left", place)[:6]
        left.follow(
            goal := TrajectoryGoal(left.arm, trajectory(range(1, 7), [2], [end], [[0] * 6]))
        )
        rig.until(lambda goal=goal: goal.outcome)
        assert goal.outcome.message == "arrived"
        assert rig.run(1)[:6] == pytest.approx(end, abs=0.007)
    assert np.abs(left.sag).max() == pytest.approx(0.15, abs=0.01)
    assert_within_limits(rig.sent_targets(), rate=50)

    held = rig.run(0.1)
    rig.arms.inject("left", "bus_off")
    rig.until(lambda: left.fault)
    rig.arms.inject("left", "bus_on")
    rig.run(1.5)
    left.resume()
    first = len(rig.states)
    rig.run(2)
    assert not left.refusal
    assert np.abs(np.array(rig.states[first:]) - held).max() < 0.01


@pytest.mark.parametrize("offset", [0.14, -0.14])
def test_a_steady_error_of_any_sign_is_corrected(bench, monkeypatch, offset):
    rig = bench(rate=50)
    joints = rig.arms.devices["left"].joints
    driven, left = joints.driven, rig.start()
    error = offset * np.array([1, -1, 1, -1, 1, -1, 0])
    monkeypatch.setattr(joints, "driven", lambda *values: driven(*values) + error)
    assert rig.run(3, turning(left, left.arm.home[0]))[:6] == pytest.approx(
        left.arm.home[:6], abs=0.005
    )
    assert not left.fault


def test_an_obstacle_is_not_taken_for_sag(bench):
    rig = bench(rate=50)
    left = rig.start()
    rig.arms.scene.model.joint("left_joint1").range[1] = 0
    rig.run(5, turning(left, 0.12))
    assert rig.sent_targets()[:, 0].max() < 0.12 + 0.021
    assert rig.sent_targets()[-1, 0] == pytest.approx(0.12, abs=1e-3)
    for target in np.tile([0.1, 0.12], 5):  # Nor does one probe after another add up.
        rig.run(0.36, turning(left, target))
    assert rig.sent_targets()[:, 0].max() < 0.12 + 0.021


def test_a_joint_that_sticks_still_gets_home(bench, monkeypatch):
    rig = bench(rate=50)
    joints = rig.arms.devices["left"].joints
    driven, left = joints.driven, rig.start()
    rests = left.arm.home + 0.1 * np.eye(7)[2]

    def sagging_and_sticking(*values):
        pulled = driven(*values) + 0.085 * np.eye(7)[2]
        rests[:] = np.clip(rests, pulled - 0.015, pulled + 0.015)
        return rests.copy()

    rests[2] -= 0.03
    monkeypatch.setattr(joints, "driven", sagging_and_sticking)
    rig.run(0.3)
    go_home(rig)
    assert rig.snapshot.state[2] == pytest.approx(left.arm.home[2], abs=0.04)


def test_an_arm_that_is_moved_while_it_is_slow_to_enable_does_not_leap_back(bench):
    rig = bench(ideal=False, rate=50)
    vars(rig.arms.firmware["left"])["_enables_needed"] = 60
    step, joints = rig.step, rig.arms.devices["left"].joints

    def turning_by_hand():
        joints.zeros[0] += 0.01 * (20 < len(rig.states) <= 40)
        step()

    rig.step = turning_by_hand
    rig.start()
    assert rig.sent_targets()[-1, 0] == pytest.approx(0.2, abs=1e-3)


def test_an_enabled_arm_whose_motors_report_late_is_not_sent_down_to_where_it_sags(bench):
    rig = bench(ideal=False, rate=50)
    firmware = rig.arms.firmware["left"]
    report, withheld = firmware.report, [True] * 25  # Half a second's cycles.

    def reporting_late():
        is_late = firmware.enabled and withheld and withheld.pop()
        return [frame for frame in report() if not (is_late and frame[0] in MOTORS)]

    firmware.report = reporting_late
    rig.start()
    assert np.ptp(rig.sent_targets(), axis=0).max() < 1e-3
