"""The PiperX's status codes, in words."""

from instructmove_ros.rig.drivers.piper import PiperStatus

_RESET_REMEDY = "once it rests on the table, call its reset service"

_CONDITIONS = {
    1: f"the firmware's emergency stop is latched and the arm is sinking; {_RESET_REMEDY}",
    2: "the firmware found no solution for a Cartesian target",
    3: "the firmware met a singularity",
    4: "a target was past the firmware's joint limit",
    5: "the controller has lost contact with a joint; check the arm's cables",
    6: "a brake has not released",
    7: "the firmware has detected a collision",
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


def describe(status: PiperStatus) -> str | None:
    """What the firmware says is wrong, if anything."""
    problems = []
    if status.condition:
        problems.append(
            _CONDITIONS.get(status.condition, f"the firmware reports status {status.condition}")
        )
    for index, bits in enumerate(status.motors):
        words = [text for bit, text in _MOTOR_BITS.items() if bits & bit]
        words += ["is past its limit"] * (status.error_code >> (8 + index) & 1)
        words += ["does not answer"] * (status.error_code >> index & 1)
        problems += [f"joint {index + 1} {text}" for text in words]
    return "; ".join(problems) or None
