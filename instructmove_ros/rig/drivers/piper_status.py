"""Interprets a PiperX's feedback: its faults as text, and whether it could fall."""

import numpy as np

from instructmove_ros.planning.execution.trajectory_follower import REST_SPEED
from instructmove_ros.rig.drivers import piper
from instructmove_ros.rig.drivers.motion_checks import AFTER_FORCE
from instructmove_ros.rig.drivers.piper import PiperBus, PiperStatus
from instructmove_ros.robot.embodiment import Arm

_RESET_REMEDY = "once it rests on the table, call its reset service"

_CONDITIONS = {
    1: f"the firmware's emergency stop is latched and the arm is sinking; {_RESET_REMEDY}",
    2: "the firmware found no solution for a Cartesian target",
    3: "the firmware met a singularity",
    4: "a target was past the firmware's joint limit",
    5: "the controller has lost contact with a joint; check the arm's cables",
    6: "a brake has not released",
    7: f"the firmware has detected a collision; free the arm, {AFTER_FORCE}",
    8: "the arm was dragged too fast",
    9: "a joint has tripped",
    10: "the firmware reports an unspecified fault",
    11: "the arm is recording a taught path; press its button",
    12: "the arm is replaying a taught path; press its button",
    13: "a taught path is paused; press the arm's button",
    14: "the controller is too hot; let it cool",
    15: "the bleed resistor is too hot; let it cool",
}
_MOTOR_BITS = {
    0x01: "is under voltage",
    0x02: "has a hot motor",
    0x04: "draws too much current",
    0x08: "has a hot driver",
    0x10: "has collided",
    0x20: "has a driver error",
    0x80: "has stalled",
}
_GRIPPER_BITS = {
    **{bit: text for bit, text in _MOTOR_BITS.items() if bit != 0x80},  # That one means zeroed.
    0x10: "has a faulty sensor",
}
_ERROR_BITS = {0x100: "is past its limit", 0x001: "does not answer"}  # Shifted by a joint's index.


def describe_faults(status: PiperStatus) -> str | None:
    """What the firmware says is wrong, if anything."""
    problems = []
    if status.condition:
        unknown = f"the firmware reports status {status.condition}"
        problems.append(_CONDITIONS.get(status.condition, unknown))
    for index, bits in enumerate(status.motors):
        faults = [text for bit, text in _MOTOR_BITS.items() if bits & bit]
        faults += [text for bit, text in _ERROR_BITS.items() if status.error_code >> index & bit]
        problems += [f"joint {index + 1} {text}" for text in faults]
    return "; ".join(problems) or None


def gripper_errors(status: PiperStatus) -> str | None:
    faults = [text for bit, text in _GRIPPER_BITS.items() if status.gripper & bit]
    return "; ".join(f"the gripper {text}" for text in faults) or None


def gripper_fault(status: PiperStatus) -> str | None:
    """Why a gripper that has been enabled does not work, if it does not."""
    is_off = not status.gripper & piper.ENABLED
    return gripper_errors(status) or ("the gripper is switched off" if is_off else None)


def control_fault(status: PiperStatus) -> str | None:
    """Why an enabled follower can no longer be commanded, if it cannot."""
    if problem := describe_faults(status):
        return problem
    if not status.enabled:
        return "a motor has been switched off; check the arm's power"
    if status.mode != piper.CAN_CONTROL:
        return "the arm has left CAN control; press its teach button if it is lit"
    return None


def feedback_fault(bus: PiperBus, now: float, timeout: float) -> str | None:
    """The fault, if a follower's feedback has stopped. Its motors report at a fifth of the rate."""
    joints_age = bus.age((piper.STATUS, *piper.FEEDBACK), now)
    if joints_age > timeout or bus.age(piper.MOTORS, now) > 5 * timeout:
        return f"feedback on {bus.name} has stopped; check the arm's power and cable"
    return bus.feedback.glitches.problem if now - bus.feedback.accepted_at > timeout else None


def rests_without_power(arm: Arm, bus: PiperBus) -> bool:
    """Whether it is still, and folded or sunk onto the table. A powered arm only hovers there."""
    reading, status = bus.measured, bus.status
    frames = arm.chain.frames(reading.position[:-1])
    lowest = arm.collision.corner_heights(frames, reading.position[-1]).min()
    sunk = lowest < 0.015 and (status.condition == piper.EMERGENCY_STOP or not status.enabled)
    folded = np.abs(reading.position[1:3]).max() < 0.15
    return bool((folded or sunk) and np.abs(reading.velocity[:-1]).max() < REST_SPEED)
