"""How a take ends."""

from collections.abc import Callable
from dataclasses import dataclass

from instructmove_ros.data.result import StopReason
from instructmove_ros.rig.rig_status import RigStatus
from instructmove_ros.tasks.judge.verdict import Verdict


@dataclass(frozen=True)
class Ending:
    """Why a take has ended, and whether its scene is done with."""

    reason: StopReason
    move_on: bool
    """Whether the next take is of the next scene."""
    why: str = ""
    """Why it ended, unless the operator or the expert simply finished it."""


Review = Callable[[Ending, Verdict], tuple[Ending, Verdict]]
"""Has the last say on a take, once it has been judged."""


def interrupted(rig: RigStatus) -> Ending:
    """The ending of a take that the arms or a fault have cut short. Its instruction is repeated."""
    if rig.fault or not rig.halted or rig.sees_hand:
        return Ending("fault", move_on=False, why=str(rig.fault or rig.holding))
    how = "sent home" if "homing" in str(rig.holding) else "stopped"
    return Ending("stopped", move_on=False, why=f"the robot was {how}")
