"""The status to show, which outlasts the session that sent it."""

from instructmove_ros.rig.console.status import NOTHING_ASKED, PageStatus

_GRACE = 1.0  # Seconds. A message can arrive before its publisher has been discovered.
_ENDED = "this session has ended, and the terminal says why"


class LatestStatus:
    """A session's last status. Times are monotonic seconds."""

    def __init__(self) -> None:
        self.status: PageStatus | None = None
        """None until a collection, deployment or evaluation has been heard."""
        self._sent: PageStatus | None = None
        self._alive_at = 0.0

    def update(self, status: PageStatus, now: float) -> None:
        self.status = self._sent = status
        self._alive_at = now

    def check(self, now: float, *, alive: bool) -> None:
        """Keeps a session that has died from going on saying "recording", or offering buttons."""
        if alive:
            self.status, self._alive_at = self._sent, now
        elif self._sent and now > self._alive_at + _GRACE:
            self.status = _ended(self._sent)


def _ended(status: PageStatus) -> PageStatus:
    if status.state in ("finished", "failed"):
        return status.model_copy(update=NOTHING_ASKED)
    failure = {"state": "failed", "hint": "", "error": status.error or _ENDED}
    return status.model_copy(update=NOTHING_ASKED | failure)
