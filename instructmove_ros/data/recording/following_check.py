"""Finds an arm that did not follow its commands, from the recorded joints alone.

An arm may trail its commands, or be held a little short by the table or an object.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.resampling import latest, ticks
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, CONTROL_RATE, Arm, Robot
from instructmove_ros.robot.snapshot import NANOSECONDS

Log = Sequence[tuple[int, Array]]
"""Joint vectors with their stamps in nanoseconds, in order."""

_MAX_LAG = 0.5  # Seconds. A follower answers in about 0.25.
_WINDOW = round(_MAX_LAG * CONTROL_RATE) + 1
_FAR = 0.1  # Radians, or about 5 cm at the hand.
_PROGRESS = 0.02  # Radians. At its lowest speed limit, a joint makes 0.05 in that time.
_MIN_COMMANDED = 0.04  # Radians that the commands must cover, for a still arm to be at fault.
_GRIPPER_SCALE = 2 * _FAR  # So that `_FAR` is half its travel, since a real one may open less.


def is_teleoperated(result: Mapping[str, object]) -> bool:
    """Whether a result line is of teleoperation. Only a policy may ask for the impossible."""
    return str(result.get("policy")).startswith("teleop/") and not result.get("timing")


def following_problem(arm: Arm, states: Log, commands: Log) -> str | None:
    """Describes a failure to follow, if any. States begin with positions; NaN is no command."""
    if not states or not commands:
        return None
    origin, width = states[0][0], len(arm.joint_names)
    seconds = (states[-1][0] - origin) / NANOSECONDS
    # Under a reading a second, as after a clock has jumped, the stream itself is at fault.
    if not _WINDOW / CONTROL_RATE <= seconds <= len(states):
        return None
    at = ticks(seconds, CONTROL_RATE)
    state, _ = _sampled(states, origin, at)
    target, age = _sampled(commands, origin, at)
    target[(age < -1 / CONTROL_RATE) | (age > _MAX_LAG)] = np.nan
    scale = np.append(np.ones(width - 1), _GRIPPER_SCALE / arm.max_opening)
    state, target = state[:, :width] * scale, np.clip(target, arm.lower, arm.upper) * scale
    stuck = np.flatnonzero(_stuck(state, target))
    if not stuck.size and not _never_moved(state[:, :-1], target[:-_WINDOW, :-1]):
        return None
    since = f" from {at[stuck[0]]:.1f} s" if stuck.size else ""
    return f"has commands that the {arm.name} arm did not follow{since}"


def _sampled(log: Log, origin: int, at: Array) -> tuple[Array, Array]:
    """The latest row at each instant, and its age."""
    times = (np.array([stamp for stamp, _ in log], np.int64) - origin) / NANOSECONDS
    chosen = latest(times, at)
    return np.array([log[index][1] for index in chosen], float), at - times[chosen]


def _stuck(state: Array, target: Array) -> Array:
    """For each window, whether a joint stayed far from its target and came no nearer."""
    error = target - state
    holding = (error[:, -1] < 0) & (state[:, -1] < 0.95 * _GRIPPER_SCALE)
    error[holding, -1] = 0
    errors = sliding_window_view(error, _WINDOW, axis=0)
    moved = state[_WINDOW - 1 :] - state[: 1 - _WINDOW]
    least = np.append(np.full(state.shape[1] - 1, _PROGRESS), _GRIPPER_SCALE / 50)
    below = (errors > _FAR).all(axis=-1) & (moved < least)
    above = (errors < -_FAR).all(axis=-1) & (moved > -least)
    return np.asarray((below | above).any(axis=1))


def _never_moved(state: Array, target: Array) -> bool:
    commanded = np.nan_to_num(np.fmax.reduce(target) - np.fmin.reduce(target)).max()
    return bool(commanded > _MIN_COMMANDED and np.ptp(state, axis=0).max() < commanded / 4)


def read_targets(arm: Arm, topic: Topic, data: bytes) -> Array | None:
    """Decodes a command as the arm takes it: within its ranges, or None if it is refused."""
    command = messages.decode(topic, data)
    named = dict(zip(command.name, command.position, strict=False))
    whole = len(named) == len(command.name) == len(command.position)
    if not (whole and named.keys() <= set(arm.joint_names) and np.isfinite(command.position).all()):
        return None
    return np.clip([named.get(name, np.nan) for name in arm.joint_names], arm.lower, arm.upper)


class FollowingCheck:
    """Checks every arm as an episode is written or read. It keeps about one message a period."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        kinds = interface.joint_states, interface.joint_command, interface.leader_states
        self._arms = {kind(name): arm for kind in kinds for name, arm in robot.arms.items()}
        self._logs: dict[Topic, list[tuple[int, Array]]] = {topic: [] for topic in self._arms}

    def add(self, topic: Topic, stamp: int, data: bytes) -> None:
        log = self._logs.get(topic)
        if log is None or (log and stamp < log[-1][0] + 0.9 * CONTROL_PERIOD_NS):
            return
        with suppress(InstructMoveError):  # No arm acts on a message that cannot be read.
            if (row := read_targets(self._arms[topic], topic, data)) is not None:
                log.append((stamp, row))

    def problems(self, end: int) -> list[str]:
        logs = {topic: [row for row in log if row[0] <= end] for topic, log in self._logs.items()}
        found = []
        for name, arm in self._robot.arms.items():
            commands = logs[interface.joint_command(name)] or logs[interface.leader_states(name)]
            if problem := following_problem(arm, logs[interface.joint_states(name)], commands):
                found.append(problem)
        return found
