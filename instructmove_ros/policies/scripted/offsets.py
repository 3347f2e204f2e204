"""A schedule of offsets that are to be added to the coming actions."""

import numpy as np

from instructmove_ros.geometry import Array


class Offsets:
    """One offset for each of the next control periods. Those that overlap add up."""

    def __init__(self, size: int) -> None:
        self._rows = np.zeros((0, size))

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, span: slice, rows: Array, delay: int = 0) -> None:
        """Schedules offsets (N, D) to a part of the action, from `delay` periods on."""
        end = delay + len(rows)
        self._rows = np.pad(self._rows, ((0, max(end - len(self), 0)), (0, 0)))
        self._rows[delay:end, span] += rows

    def apply(self, action: Array) -> Array:
        """The action with this period's offset, which is then used up."""
        first, self._rows = self._rows[:1], self._rows[1:]
        return action + first.sum(axis=0)


def ease(periods: int) -> Array:
    """Shares that rise smoothly from just above 0 to 1."""
    return (1 - np.cos(np.linspace(0, np.pi, periods + 1)[1:])) / 2
