"""Quick squeezes of a leader's gripper, for an operator whose hands are both busy."""

from typing import NamedTuple

_ACTIONS = {2: "next", 3: "redo", 4: "discard"}

_CLOSED, _OPEN = 0.2, 0.5  # Shares of the full opening.
_QUICK = 0.4  # Seconds. A longer squeeze is a grasp.
_PAUSE = 0.6  # Seconds open that end a gesture.
_WIND_UP = 0.2  # Seconds of closing before the gripper counts as no longer open.


class Gesture(NamedTuple):
    """A finished run of squeezes, as the collection action that it stands for."""

    action: str
    took: float
    """Seconds since it began, which are left out of the episode."""


class GestureDetector:
    """Counts the squeezes of one gripper: two for next, three for redo and four for discard."""

    def __init__(self) -> None:
        self._count = 0
        self._began = self._last_open = self._last_squeeze = 0.0
        self._closed = False

    def update(self, share: float, now: float) -> None:
        self._closed |= share < _CLOSED
        if share > _OPEN:
            if self._closed:
                if not self._count:
                    self._began = self._last_open - _WIND_UP
                self._count = self._count + 1 if now - self._last_open < _QUICK else 0
                self._closed, self._last_squeeze = False, now
            self._last_open = now

    def take(self, now: float) -> Gesture | None:
        """The gesture that has just ended, if any. Squeezes that lead into a grasp are none."""
        if not self._count or now - self._last_squeeze < _PAUSE:
            return None
        if self._closed and now - self._last_open < _QUICK:
            return None
        action, self._count = _ACTIONS.get(self._count), 0
        return Gesture(action, now - self._began) if action and not self._closed else None
