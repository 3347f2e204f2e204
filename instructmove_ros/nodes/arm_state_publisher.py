"""Publishes what each arm is doing, on every backend."""

import time
from collections.abc import Iterable

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.robot.arm_state import ArmState

_REPEAT = 1.0  # Seconds. Repeats let a listener tell a still arm from a dead driver.


class ArmStatePublisher:
    """Sends an arm's state when it changes, and once a second."""

    def __init__(self, node: BaseNode, arms: Iterable[str]) -> None:
        self._node = node
        self._sent: dict[str, tuple[ArmState | None, float]] = dict.fromkeys(arms, (None, 0.0))
        node.advertise(*map(interface.arm_state, self._sent))

    def update(self, arm: str, state: ArmState) -> None:
        (sent, due), now = self._sent[arm], time.monotonic()
        if state != sent or now >= due:
            self._sent[arm] = state, now + _REPEAT
            self._node.send(interface.arm_state(arm), messages.text(state))
