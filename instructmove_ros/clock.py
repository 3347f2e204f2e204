"""The clock of every stamp on a real or emulated rig: the wall clock, but without its steps.

It reads as the wall clock did when the launch began, and runs on at the same rate. NTP or a user
may set the wall clock back or forward, which would freeze an arm or cut seconds out of a recording.
"""

import os
import time

OFFSET_VARIABLE = "INSTRUCTMOVE_CLOCK_OFFSET"
"""Gives the nodes of a launch their launcher's `OFFSET`, so that they agree."""

_LEAST_STEP = 1_000_000  # Nanoseconds. A smaller difference is the error of reading two clocks.


def _wall_offset() -> int:
    """The wall clock less the monotonic one, from the least interrupted of three readings."""
    readings = [(time.monotonic_ns(), time.time_ns(), time.monotonic_ns()) for _ in range(3)]
    _, offset = min((after - before, wall - after) for before, wall, after in readings)
    return offset


OFFSET = int(os.environ.get(OFFSET_VARIABLE) or _wall_offset())
"""Nanoseconds from the monotonic clock to this one."""


def now() -> int:
    """The present stamp, in nanoseconds."""
    return time.monotonic_ns() + OFFSET


def wall_step() -> int:
    """Nanoseconds by which the wall clock has been set forward since the launch began."""
    step = _wall_offset() - OFFSET
    return step if abs(step) > _LEAST_STEP else 0


def from_wall(stamp: int) -> int:
    """The stamp of a past event that the kernel or an SDK has timed on the wall clock."""
    return min(stamp - wall_step(), now())


def age(stamp: int) -> float:
    """Seconds since a message's stamp, which another package's node takes from the wall clock.

    After a step, the stamp is read on whichever clock puts it nearer the present.
    """
    elapsed = now() - stamp
    return min(elapsed, elapsed + wall_step(), key=abs) / 1e9
