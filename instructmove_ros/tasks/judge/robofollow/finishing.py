"""The finishing stage of both rules: going home after the task, and staying there."""

import numpy as np

from instructmove_ros.tasks.judge.robofollow.trace import HandTrace, Trace, first

FRAME_TIME = 0.06  # Seconds in one of upstream's frames: 15 physics steps at 250 Hz.
HOME_RADIUS, STRAY_RADIUS = 0.10, 0.14  # Metres from where a hand began.

_DEADLINE, _STAY = 180 * FRAME_TIME, 20 * FRAME_TIME


def goes_home(trace: Trace, hand: HandTrace, done: int, slack: float = 0) -> bool:
    """Whether a hand is back in time after the frame `done`, and never strays again."""
    home = hand.from_start <= HOME_RADIUS + slack
    leaves_at = np.minimum.accumulate(np.where(home, np.inf, trace.times)[::-1])[::-1]
    arrival = first(leaves_at - trace.times >= _STAY, done)
    return bool(
        arrival is not None
        and trace.times[arrival] - trace.times[done] <= _DEADLINE
        and hand.from_start[arrival:].max() <= STRAY_RADIUS + slack
    )
