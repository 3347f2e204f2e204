"""The messages on one leader's topic, and whether they may be followed."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.snapshot import NANOSECONDS

SILENCE = 1.0
"""Seconds after which an arm that has sent nothing counts as gone."""

_PROBATION = 0.5  # Seconds for which another program's messages must be right before one counts.
_LONGEST_PERIOD = 0.125  # Seconds. It leaves a publisher at 10 Hz some room.
_ARRIVALS = 6  # Of which the rate is taken.
# A leader may turn further than its follower. One that is off by a whole turn is beyond this.
_JOINT_MARGIN = 1.0
_GRIPPER_MARGIN = 0.2  # Of the full opening.


class Publisher(NamedTuple):
    """A node that publishes the leader's topic."""

    node: str
    is_reliable: bool


class LeaderStream:
    """One leader's latest reading. Times are monotonic seconds.

    A `foreign` leader is another program's, so its units and its rate are checked too. An arm in
    the leader role `may_be_silent` while it is still.
    """

    def __init__(self, arm: Arm, *, foreign: bool = False, may_be_silent: bool = False) -> None:
        self.arm, self.topic = arm, interface.leader_states(arm.name)
        self.foreign, self.may_be_silent = foreign, may_be_silent
        self.position = arm.home
        """The last good reading. Use it only while there is no `problem`."""
        self.received = -math.inf
        self.taken = -math.inf
        """When the reading was taken, as far as its stamp tells."""
        self._stamp = 0
        self._arrivals: deque[float] = deque(maxlen=_ARRIVALS)
        self._in_message = self._in_graph = self._last_problem = ""
        self._trusted_from = -math.inf

    def add(self, data: bytes, now: float) -> bool:
        """Takes a message. Returns whether it may be followed."""
        if now - self.received > SILENCE:
            self._distrust(f"waiting for the {self.arm.name} leader", now)
        self.received = now
        self._arrivals.append(now)
        self._note_time(messages.stamp_of(self.topic, data), now)
        try:
            self.position, self._in_message = self._read(data), ""
        except InstructMoveError as error:
            self._in_message = str(error)
        if problem := self._in_graph or self._in_message or self._too_slow():
            self._distrust(problem, now)
        return not self.problem(now)

    def note_publishers(self, publishers: Sequence[Publisher]) -> None:
        """Checks the publishers. Only reliable ones reach us, so no played recording leads."""
        heard, name = [each.node for each in publishers if each.is_reliable], self.arm.name
        seen = heard or [each.node for each in publishers]
        if any(node.startswith(interface.BAG_PLAYER) for node in seen):
            self._in_graph = f"a bag is playing the {name} leader; end it"
        elif len(heard) > 1:
            nodes = " and ".join(sorted(heard)[:2])
            self._in_graph = f"both {nodes} publish the {name} leader; end one"
        elif publishers and not heard:
            self._in_graph = f"the {name} leader publishes as best effort; make its QoS reliable"
        else:
            self._in_graph = ""

    def problem(self, now: float) -> str:
        """Why the leader must not be followed now. It is empty if all is well."""
        if self._in_graph:
            return self._in_graph
        silence = now - self.received
        if silence == math.inf or (silence > SILENCE and not self.may_be_silent):
            return f"waiting for the {self.arm.name} leader"
        return self._in_message or (
            self._last_problem if self.received < self._trusted_from else ""
        )

    def _distrust(self, problem: str, now: float) -> None:
        """Keeps a foreign leader's problem for a while, since a wrong unit gives a valid reading
        now and then, and a bag is heard before it is seen."""
        if self.foreign:
            self._last_problem, self._trusted_from = problem, now + _PROBATION

    def _note_time(self, stamp: int, now: float) -> None:
        """Sets `taken`. Stamps, on any clock or zero, space out messages that arrive together."""
        step = (stamp - self._stamp) / NANOSECONDS if self._stamp else 0
        self.taken = min(max(self.taken + step, now - SILENCE), now) if step > 0 else now
        self._stamp = stamp

    def _too_slow(self) -> str:
        if not self.foreign:
            return ""
        if len(self._arrivals) < _ARRIVALS // 2:
            return f"waiting for the {self.arm.name} leader"
        # Single periods are uneven for a node that reads once a tick. The longest may be an outage.
        if mean(sorted(b - a for a, b in pairwise(self._arrivals))[:-1]) > _LONGEST_PERIOD:
            return f"the {self.arm.name} leader publishes too slowly; publish at 10 Hz or more"
        return ""

    def _read(self, data: bytes) -> Array:
        message, names = messages.decode(self.topic, data), self.arm.joint_names
        leader = f"the {self.arm.name} leader"
        if missing := [name for name in names if message.name.count(name) != 1]:
            raise InstructMoveError(
                f"{leader} does not name {missing[0]} once; "
                f"name its joints {names[0]} to {names[-2]}, and {names[-1]}"
            )
        if len(message.position) != len(message.name):
            raise InstructMoveError(f"{leader} must give one position for each name")
        position = message.position[[message.name.index(name) for name in names]]
        if not (finite := np.isfinite(position)).all():
            raise InstructMoveError(
                f"{leader} gives no number for {names[finite.argmin()]}; check its device"
            )
        if self.foreign:
            _check_ranges(self.arm, position)
        return position


def _check_ranges(arm: Arm, position: Array) -> None:
    margins = np.append([_JOINT_MARGIN] * (len(position) - 1), _GRIPPER_MARGIN * arm.max_opening)
    outside = np.abs(position - np.clip(position, arm.lower, arm.upper)) > margins
    if outside[:-1].any():
        at = outside.argmax()
        raise InstructMoveError(
            f"the {arm.name} leader has {arm.joint_names[at]} far outside {arm.lower[at]:.2f} to "
            f"{arm.upper[at]:.2f}; give radians, with the follower's zeros and signs"
        )
    if outside[-1]:
        raise InstructMoveError(
            f"the {arm.name} leader has its gripper far outside 0 to {arm.max_opening:g}; "
            "give the opening in metres"
        )
