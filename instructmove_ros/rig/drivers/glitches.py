"""Tells an arm's true readings from glitches: those that no hand or joint could produce."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import NANOSECONDS

# Each has the six joints, in radians, and then the opening, in metres.
# Well beyond the mechanical stops of any Piper, and the travel of any handle.
_LOWEST = np.append(np.radians([-175, -20, -195, -125, -110, -190]), -0.01)
_HIGHEST = np.append(np.radians([175, 205, 20, 125, 110, 190]), 0.21)
_FASTEST = np.append([15.0] * 6, 2.0)  # A second: a flick of the wrist, and a handle that snaps.
_USUAL = np.append([3.0] * 6, 0.3)  # A second.
_SLACK = np.append([0.06] * 6, 0.005)  # For frames that are stamped in bunches.

_SETTLING = 5  # Readings that must agree before a jump can be blamed on the later reading.
_PERIOD = 0.02  # Seconds; the longest that is usual between two readings.
_SAME_CYCLE = 0.001  # Seconds.
_RESTART = 1.0  # Seconds of silence, as in a power cycle, after which nothing earlier counts.
_DOUBT = 0.3  # Seconds for which a channel is not believed after a jump, unless it jumps back.


class GlitchFilter:
    """Rejects readings while a channel is out of bounds, or has jumped and not come back.

    A dead sensor reads the same for ever, so waiting proves nothing. A channel that has jumped for
    good is believed again once it moves as a joint does.
    """

    def __init__(self, *, silent_when_still: bool = False) -> None:
        """For an arm that is `silent_when_still`, a gap between readings excuses no jump."""
        self._longest_gap = _PERIOD if silent_when_still else np.inf
        self._gap = 0.0
        self._last, self._time, self._agreeing = np.zeros(7), -np.inf, 0
        self._accepted, self._accepted_at = np.zeros(7), 0.0
        self._doubted = np.zeros(7, bool)
        self._landing, self._landed_at = np.zeros(7), np.zeros(7)
        self.problem: str | None = None
        """What is wrong with the latest reading, if anything."""

    @property
    def settled(self) -> bool:
        """Whether enough readings have agreed. Until then, none is accepted."""
        return self._agreeing >= _SETTLING

    def accepts(self, stamp: int, position: Array) -> bool:
        time = stamp / NANOSECONDS
        # A leader's gripper frame comes straight after its joints', with a whole cycle's motion.
        elapsed = time - self._time
        gap = min(elapsed, self._longest_gap) if elapsed > _SAME_CYCLE else min(self._gap, _PERIOD)
        self._gap, step = gap, np.abs(position - self._last)
        jumped = step > _SLACK + _FASTEST * gap
        far = step > _SLACK + _FASTEST * min(gap, _PERIOD)
        # Only the gap explains it, and so it may as well be a glitch.
        if gap > _RESTART or (self.settled and not self.problem and (far & ~jumped).any()):
            self._agreeing, self._doubted[:] = 0, False
        self._last, self._time = position, time
        if self.settled and (self.problem or jumped.any()):
            self._update_doubts(time, position, jumped)
        self.problem = self._problem(position)
        if not self.settled:
            self._agreeing = 1 if self.problem or jumped.any() else self._agreeing + 1
        if self.problem or not self.settled:
            return False
        self._accepted, self._accepted_at = position, time
        return True

    def _update_doubts(self, time: float, position: Array, jumped: Array) -> None:
        self._landing[jumped], self._landed_at[jumped] = position[jumped], time
        reach = _SLACK + _USUAL * min(time - self._accepted_at, _DOUBT)
        back = jumped & (np.abs(position - self._accepted) < reach) & bool(self.problem)
        moves = (np.abs(position - self._landing) > _SLACK / 2) & (time - self._landed_at > _DOUBT)
        self._doubted = (self._doubted | jumped) & ~back & ~moves

    def _problem(self, position: Array) -> str | None:
        for channel in np.flatnonzero((position < _LOWEST) | (position > _HIGHEST)).tolist():
            return (
                f"{channel_name(channel)} reads {as_text(channel, position[channel])}, which it "
                "cannot reach; power-cycle the arm, and if that stays, set its zero again"
            )
        for channel in np.flatnonzero(self._doubted).tolist():
            before, after = (as_text(channel, each[channel]) for each in (self._accepted, position))
            return f"the reading of {channel_name(channel)} has jumped from {before} to {after}"
        return None


def channel_name(channel: int) -> str:
    return f"joint {channel + 1}" if channel < 6 else "the gripper"


def as_text(channel: int, value: float) -> str:
    return f"{round(np.degrees(value))}°" if channel < 6 else f"{round(value * 1000)} mm"
