"""Finds where an operator took over from a deployed policy, and what of that is a correction."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

import numpy as np

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.export.source import Span, Takeover
from instructmove_ros.data.recording.following_check import Log, read_targets
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.robot.embodiment import CONTROL_PERIOD_NS, Arm

_CAUGHT_UP = 0.05  # Radians between a command and its leader.
_MOVED = 0.02  # Radians, or a share of a gripper's travel.
_SHORTEST = 6 * CONTROL_PERIOD_NS


def find_takeovers(episode: EpisodeReader, *, cut_short: bool) -> tuple[Takeover, ...]:
    """A run's takeovers. `cut_short` is whether a stop or a fault ended it."""
    end = episode.time_of(interface.VERDICT) or 0
    if not (spans := list(_operator_spans(episode, end))):
        return ()
    logs, by_operator = _read_logs(episode)
    stamps = np.unique([stamp for arm in logs for stamp, _ in logs[arm][0]]).astype(np.int64)
    found = []
    for given, left in spans:
        # A command with the stamp of a handover may have come before it. Release 0.1 did not say.
        own = stamps[(stamps >= given + (given not in by_operator)) & (stamps <= left)]
        span = Span(given, given)
        if own.size:
            replaced = stamps[stamps > left].min(initial=own[-1] + CONTROL_PERIOD_NS)
            span = Span(int(own[0]), int(replaced))
        ends_run = left >= end - CONTROL_PERIOD_NS
        correction = None if ends_run and cut_short else _correction(logs, span)
        found.append(Takeover(span, correction, ends_run))
    return tuple(found)


def _operator_spans(episode: EpisodeReader, end: int) -> Iterator[tuple[int, int]]:
    """The stamps at which the operator was given control, and left it."""
    given = None
    for topic, stamp, data in episode.stamped([interface.HANDOVER]):
        is_operator = messages.decode(topic, data).frame_id == "operator"
        if is_operator and given is None and stamp < end:
            given = stamp
        elif not is_operator and given is not None:
            yield given, min(stamp, end)
            given = None
    if given is not None:
        yield given, end


def _read_logs(episode: EpisodeReader) -> tuple[dict[Arm, tuple[Log, Log]], set[int]]:
    """Each arm's commands and leader's readings; and the stamps of commands that a person gave."""
    kinds, arms = (interface.joint_command, interface.leader_states), episode.robot.arms
    arm_of = {kind(name): arm for kind in kinds for name, arm in arms.items()}
    logs: dict[Topic, list[tuple[int, Array]]] = {topic: [] for topic in arm_of}
    by_operator = set()
    for topic, stamp, data in episode.stamped(arm_of):
        if (row := read_targets(arm_of[topic], topic, data)) is not None:
            logs[topic].append((stamp, row))
            if messages.decode(topic, data).header.frame_id == interface.OPERATOR_FRAME:
                by_operator.add(stamp)
    commands, leaders = ([logs[kind(name)] for name in arms] for kind in kinds)
    return dict(zip(arms.values(), zip(commands, leaders, strict=True), strict=True)), by_operator


def _correction(logs: Mapping[Arm, tuple[Log, Log]], span: Span) -> Span | None:
    """The span from when every arm follows its leader, unless nothing moves from then on.

    Before that the arms creep to the leaders in a straight line, which is not the operator's doing.
    """
    start = max(_caught_up(commands, leader, span) for commands, leader in logs.values())
    span = Span(start, span.end)
    moves = any(_moves(arm, _within(commands, span)) for arm, (commands, _) in logs.items())
    return span if moves and span.end - span.start >= _SHORTEST else None


def _caught_up(commands: Log, leader: Log, span: Span) -> int:
    """When an arm's commands first agree with its leader. Keys and gamepads have no readings."""
    readings = [stamp for stamp, _ in leader]
    # A leader that has been silent for the whole takeover leaves its arm holding.
    if not (_within(leader, span) and (own := _within(commands, span))):
        return span.start
    for stamp, command in own:
        _, reading = leader[max(bisect_right(readings, stamp) - 1, 0)]
        if not (np.abs(command - reading)[:-1] > _CAUGHT_UP).any():
            return stamp
    return span.end


def _moves(arm: Arm, commands: Log) -> bool:
    if not commands:
        return False
    rows = np.array([row for _, row in commands])
    travel = np.fmax.reduce(rows) - np.fmin.reduce(rows)
    return bool((np.append(travel[:-1], travel[-1] / arm.max_opening) > _MOVED).any())


def _within(log: Log, span: Span) -> Log:
    return [entry for entry in log if span.start <= entry[0] < span.end]
