"""What all relays of another node's camera share: its stamps, put on our clock."""

from collections import deque
from typing import NamedTuple

from instructmove_ros import clock
from instructmove_ros.interface import Topic
from instructmove_ros.rig.drivers.camera_stamps import MAX_DELAY, Stamper
from instructmove_ros.robot.snapshot import NANOSECONDS

WINDOW = 2.0
"""Seconds over which rates are measured, and for which a fault is reported."""


class _Exposure(NamedTuple):
    claimed: int
    correction: int
    topics: set[Topic]  # Those on which it has come.


class RelayedStamps:
    """Corrects the wall-clock stamps of one camera's messages. `now` is in monotonic seconds."""

    def __init__(self, rate: int) -> None:
        self._near = NANOSECONDS // (4 * rate)
        self._stamper = Stamper()
        self._recent = deque[_Exposure](maxlen=32)
        self._late_at = self._restamped_at = -WINDOW

    def correction(self, topic: Topic, claimed: int, now: float) -> int | None:
        """What to add to a stamp, or None if it is too old. All of one exposure get the same."""
        for each in reversed(self._recent):
            # A clock that has been set back passes the stamps of earlier exposures again.
            repeats = each is self._recent[-1] and claimed == each.claimed
            if repeats or (topic not in each.topics and abs(claimed - each.claimed) < self._near):
                each.topics.add(topic)
                return each.correction
        arrival, step = clock.now(), clock.wall_step()
        stamp, is_own = self._stamper.stamp(claimed, arrival, step)
        if not is_own:
            # Such an image may really have waited that long in a queue.
            if claimed - step < arrival - MAX_DELAY and not self._stamper.recovering:
                self._late_at = now
                return None
            self._restamped_at = now
        self._recent.append(_Exposure(claimed, stamp - claimed, {topic}))
        return stamp - claimed

    def lateness(self, now: float) -> str | None:
        """The rest of a sentence about the source, if its images are being dropped."""
        cause = f"has stamps over {MAX_DELAY // NANOSECONDS} s old, so its images are dropped"
        return f"{cause}; synchronise its clock" if now - self._late_at < WINDOW else None

    def disagreement(self, now: float) -> str | None:
        """The rest of a sentence about the source, if its stamps are being replaced."""
        cause = "disagrees with this machine's clock, so images are stamped on arrival"
        return f"{cause}; if this lasts, restart it" if now - self._restamped_at < WINDOW else None
