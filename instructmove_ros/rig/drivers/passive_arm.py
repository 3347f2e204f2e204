"""Reads an arm that the host does not command: a leader, or a pair on the maker's shared bus."""

from collections.abc import Iterator

import numpy as np

from instructmove_ros.config import ArmsConfig
from instructmove_ros.rig.drivers import piper_status
from instructmove_ros.rig.drivers.piper import FEEDBACK, STATUS, PiperBus, Reading
from instructmove_ros.rig.drivers.piper_checks import Clock, hear
from instructmove_ros.rig.health import ERROR, OK, WARN, Health

NO_VETO = "the arms share a bus with their leaders, so the host can neither limit nor stop them"

_REOPEN_AFTER = 2.0


class PassiveArm:
    """It never sends a frame."""

    def __init__(self, arms: ArmsConfig, bus: str, clock: Clock, timeout: float = 3.0) -> None:
        self._arms, self._clock = arms, clock
        self.link = PiperBus(arms.interface, bus)
        # An arm in the leader role sends no feedback, and perhaps nothing at all while it is still.
        self._expected = () if arms.wiring == "leader_role" else (STATUS, *FEEDBACK)
        self._starting: Iterator[None] | None = hear(self.link, self._expected, timeout, clock)
        self._reopened = clock()

    def step(self, wait: float = 0) -> tuple[list[Reading], list[Reading]]:
        """New readings of the leader, and of the follower if it shares the bus."""
        link, now = self.link, self._clock()
        link.poll(now, wait)
        if self._starting:
            if next(self._starting, "done") == "done":
                self._starting = None
        elif now - max(self._reopened, *link.heard.values(), -np.inf) > _REOPEN_AFTER:
            self._reopened = now
            link.open()
        feedback, targets = link.feedback.take(), link.targets.take()
        if self._arms.wiring == "teach_button":
            return (feedback if feedback and link.status.dragged else []), []
        return targets, feedback if self._arms.wiring == "shared_bus" else []

    def health(self) -> Health:
        link, wiring = self.link, self._arms.wiring
        if self._starting:
            return Health(WARN, "connecting")
        if self._expected and link.age(self._expected, self._clock()) > self._arms.feedback_timeout:
            return Health(
                ERROR, f"feedback on {link.bus} has stopped; check the arm's power and cable"
            )
        if wiring == "shared_bus":
            problem = piper_status.describe(link.status)
            return Health(ERROR, problem) if problem else Health(WARN, NO_VETO)
        if wiring == "teach_button" and not link.status.dragged:
            return Health(WARN, "press this leader's teach button")
        if wiring == "leader_role" and not link.targets.history:
            wrong_role = STATUS in link.heard
            return Health(
                WARN,
                "this arm has the follower role"
                if wrong_role
                else "move this leader and its gripper a little",
            )
        return Health(OK, "leading")
