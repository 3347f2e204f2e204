"""How fast a recording may be played."""

from contextlib import suppress

from instructmove_ros.errors import InstructMoveError

SLOWEST = 0.1


def checked_speed(given: float | str) -> float:
    with suppress(ValueError):
        if SLOWEST <= float(given) <= 1:
            return float(given)
    raise InstructMoveError(f"speed is a share of the recorded speed, from {SLOWEST} to 1")
