"""The arms' recent joint states, from which the state at a picture's exposure is found."""

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import NANOSECONDS, Snapshot

_MEMORY = NANOSECONDS
_MAX_AHEAD = 0.06  # Seconds past the last reading, for which its motion is taken to go on.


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
        kept = self._readings if last is not None and last < now else []
        readings = dict([*kept, *snapshot.earlier_states, (now, snapshot.state)])
        self._readings = [(at, readings[at]) for at in sorted(readings) if at > now - _MEMORY]
        self._seconds = np.array([(at - now) / NANOSECONDS for at, _ in self._readings])
        self._states = np.array([state for _, state in self._readings])

    def before(self, stamp: int, seconds: Array) -> Array:
        """The states (N, joints) at these times before `stamp`."""
        times, states = self._seconds, self._states
        if len(times) < 2:
            return np.repeat(states, len(seconds), axis=0)
        wanted = (stamp - self._readings[-1][0]) / NANOSECONDS - seconds
        wanted = wanted.clip(times[0], _MAX_AHEAD)
        end = np.searchsorted(times, wanted).clip(1, len(times) - 1)
        short = (times[end] - wanted) / (times[end] - times[end - 1])
        return np.asarray(states[end] + short[:, None] * (states[end - 1] - states[end]))

    def at(self, stamp: int) -> Array:
        return self.before(stamp, np.zeros(1))[0]
