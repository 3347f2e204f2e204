"""The arms' recent joint states, from which the state at a picture's exposure is found."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

_MEMORY = NANOSECONDS * 6 // 5
_GUESSED = NANOSECONDS // 4  # Before the first reading, for which its velocity is taken to hold.
_MAX_AHEAD = 0.09  # Seconds past the last reading, for which its motion is taken to go on.


class StateHistory:
    """The last second's joint states."""

    def __init__(self) -> None:
        self._readings: list[tuple[int, Array]] = []
        self._seconds, self._states = np.zeros(0), np.zeros((0, 0))

    @property
    def stamp(self) -> int | None:
        """The latest snapshot's."""
        return self._readings[-1][0] if self._readings else None

    def add(self, snapshot: Snapshot) -> None:
        """One that is no later than the last, or much later, starts the history afresh."""
        now, last = snapshot.stamp, self.stamp
        kept = self._readings
        if last is None or not 0 < now - last < NANOSECONDS:
            kept = [(now - _GUESSED, snapshot.state - snapshot.velocity * _GUESSED / NANOSECONDS)]
        readings = dict([*kept, *snapshot.earlier_states, (now, snapshot.state)])
        self._readings = [(at, readings[at]) for at in sorted(readings) if at > now - _MEMORY]
        self._seconds = np.array([(at - now) / NANOSECONDS for at, _ in self._readings])
        self._states = np.array([state for _, state in self._readings])

    def before(self, stamp: int, seconds: Array) -> Array:
        """The states (N, joints) at these times before `stamp`."""
        times, states = self._seconds, self._states
        wanted = (stamp - self._readings[-1][0]) / NANOSECONDS - seconds
        wanted = wanted.clip(times[0], _MAX_AHEAD)
        end = np.searchsorted(times, wanted).clip(1, len(times) - 1)
        short = (times[end] - wanted) / (times[end] - times[end - 1])
        return np.asarray(states[end] + short[:, None] * (states[end - 1] - states[end]))

    def at(self, stamp: int) -> Array:
        return self.before(stamp, np.zeros(1))[0]
