"""The rig in one control period, as the monitor gives it to a session."""

from dataclasses import dataclass

from instructmove_ros.rig.watching.reports import HAND
from instructmove_ros.robot.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class RigStatus:
    """The rig in one control period. Each text is a reason for the operator, or None."""

    stamp: int
    """The present in nanoseconds, on the backend's clock."""
    snapshot: Snapshot | None
    """The latest readings, with the images that are fresh. None unless every arm is fresh."""
    holding: str | None = None
    """Why nobody may command the arms."""
    stale: str | None = None
    """Which stream has stopped or cannot be read."""
    fault: str | None = None
    """`stale`, or else an error that a node reports."""
    not_ready: str | None = None
    """Which stream or subscriber has yet to appear."""
    halted: bool = False
    """Whether someone has stopped the arms or sent them home."""
    hazard: str | None = None
    """Why no autonomous motion may start: a hand is in view, or one would not be seen."""

    @property
    def sees_hand(self) -> bool:
        """Whether a hand is in view, or the arms hold for one."""
        return self.hazard == HAND or HAND in (self.holding or "")

    @property
    def trouble(self) -> str | None:
        """What ends an episode."""
        return self.holding or self.fault
