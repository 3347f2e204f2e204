"""What an arm is doing, as every backend publishes it."""

from enum import StrEnum


class ArmState(StrEnum):
    """The text of `<arm>/state`."""

    HOLDING = "holding"
    """It is still, and nothing commands it. A command would move it."""
    FOLLOWING = "following"
    """Commands or a trajectory are moving it, or may at any moment."""
    HOMING = "homing"
    PARKING = "parking"
    PARKED = "parked"
    """A park has arrived, so the power may be switched off. It is stopped, too."""
    STOPPED = "stopped"
    """It refuses commands until `resume`."""
    FAULTED = "faulted"
