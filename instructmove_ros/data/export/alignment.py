"""Puts an episode's streams on one clock, and cuts off its idle ends, which teach staying put."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from instructmove_ros.data.export.source import ImageStream, JointStreams, Span
from instructmove_ros.data.resampling import interpolate, latest, ticks
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot
from instructmove_ros.robot.snapshot import NANOSECONDS

_PHASES = 8
_PAUSE = 0.15  # Seconds between commands that are a pause, and no longer a slow rate.
_BRAKING = 0.5  # Seconds after its last command by which an arm has all but stopped.
_MOVED = 0.1  # Radians.

_BEFORE = 0.3  # Seconds kept before the first motion is certain, which covers its slow start.
_AFTER = 0.9  # And after the last. The judge wants a last stage to last, so a policy must hold.
_SMOOTHING, _SPAN = 0.15, 0.5  # Seconds.
# Radians, or shares of a gripper's travel. Noise and a hand's tremor stay under the first within
# `_SPAN`, and a hand that drifts while it waits stays under the second.
_STEP, _DRIFT = 0.02, 0.06


@dataclass(frozen=True, eq=False)
class AlignedRows:
    """An episode at a fixed rate. `state`, `velocity` and `action` are (N, D)."""

    start: int  # The stamp of row 0, in nanoseconds.
    state: Array
    velocity: Array
    action: Array
    frames: dict[ImageStream, Array]  # By stream, the index (N,) of each row's frame.
    idle: int = 0  # How many rows were trimmed off its ends.


def align(
    readings: JointStreams, images: Mapping[ImageStream, list[int]], rate: int, max_gap: float
) -> AlignedRows:
    """Resamples an episode. Each row has the latest readings, and the command in answer."""
    joints = {arm: [stamp for stamp, _ in log] for arm, log in readings.states.items()}
    streams = {f"joint states of the {arm} arm": stamps for arm, stamps in joints.items()}
    streams |= {f"{v.kind} from {v.camera}": stamps for v, stamps in images.items()}
    _check_gaps(streams, max_gap)
    if not any(readings.commands.values()):
        raise InstructMoveError("has no commands")
    origin = max(stamps[0] for stamps in streams.values())

    def seconds(stamps: object) -> Array:
        return (np.array(stamps, np.int64) - origin) / NANOSECONDS

    end = float(seconds(min(stamps[-1] for stamps in streams.values())))
    # Nothing answers an episode's very last observation. A longer silence is the arms holding.
    answered = float(seconds(max(log[-1][0] for log in readings.commands.values() if log)))
    end = answered if 0 < end - answered < _PAUSE else end
    frames = {stream: seconds(stamps) for stream, stamps in images.items()}
    at = _instants([t for stream, t in frames.items() if stream.kind == "colour"], end, rate)
    arms = []
    for arm, log in readings.states.items():
        measured = np.array([log[index][1] for index in latest(seconds(joints[arm]), at)])
        if not np.isfinite(measured).all():
            raise InstructMoveError(f"has a joint state of the {arm} arm that is not a number")
        state, velocity = np.hsplit(measured, 2)
        times = seconds([stamp for stamp, _ in readings.commands[arm]])
        _check_commanded(arm, state, times, at)
        given = np.reshape([row for _, row in readings.commands[arm]], (-1, state.shape[1]))
        action = [_targets(x, times, given[:, j], at, rate) for j, x in enumerate(state[0])]
        arms.append((state, velocity, np.column_stack(action)))
    state, velocity, action = np.concatenate(arms, axis=2)
    shown = {stream: latest(times, at) for stream, times in frames.items()}
    return AlignedRows(origin + round(at[0] * NANOSECONDS), state, velocity, action, shown)


def _check_gaps(streams: Mapping[str, list[int]], max_gap: float) -> None:
    for name, stamps in streams.items():
        if not stamps:
            raise InstructMoveError(f"has no {name}")
    first = min(stamps[0] for stamps in streams.values())
    last = max(stamps[-1] for stamps in streams.values())
    for name, stamps in streams.items():
        gap = np.diff([first, *stamps, last]).max() / NANOSECONDS
        if gap > max_gap:
            raise InstructMoveError(f"has a gap of {gap:.2f} s in {name}, more than --max-gap")


def _check_commanded(arm: str, state: Array, times: Array, at: Array) -> None:
    """Raises if the arm moves during a pause in its commands. A still leader may be silent."""
    times = np.sort(np.append(times, 0))
    last = latest(times, at)
    silent = at - times[last] > _BRAKING
    for index in np.unique(last[silent]):
        if np.ptp(state[silent & (last == index)], axis=0).max() > _MOVED:
            raise InstructMoveError(
                f"has a gap in the commands of the {arm} arm from {times[index]:.1f} s, "
                "while it moves"
            )


def _instants(cameras: list[Array], end: float, rate: int) -> Array:
    """The rows' times in seconds, at the phase that gives the freshest images.

    Ticks that met a real camera's stamps would, by its jitter, repeat and skip frames at random.
    """
    phases = np.arange(_PHASES) / _PHASES / max(rate, CONTROL_RATE)
    options = [phase + ticks(end - phase, rate) for phase in phases if phase < end]
    if not options or len(options[0]) < 2:
        raise InstructMoveError("is shorter than two frames")

    def age(at: Array) -> float:
        return round(float(np.mean([at - times[latest(times, at)] for times in cameras])), 3)

    return min((at for at in options if len(at) > 1), key=age)


def _targets(start: float, times: Array, given: Array, at: Array, rate: int) -> Array:
    """One joint's targets, since a command may leave any out. Until its first, it is `start`."""
    times, given = times[~np.isnan(given)], given[~np.isnan(given)]
    held = np.append(start, given)[latest(np.append(-np.inf, times), at)]
    distinct = np.diff(times, append=np.inf) > 0
    times, given = times[distinct], given[distinct]
    # The tenth allows for jitter in commands that are meant to come at this very rate.
    if len(times) < 2 or np.median(np.diff(times)) * rate < 1.1:
        return held
    flowing = (at >= times[0]) & (np.diff(times, append=np.inf)[latest(times, at)] < _PAUSE)
    return np.where(flowing, interpolate(times, given[:, None], at)[:, 0], held)


def rows_within(rows: AlignedRows, spans: Iterable[Span], rate: int) -> Array:
    """A mask (N,) of the rows in the spans. It meets a stamp just where a command's would."""
    edges = (
        np.array([edge for span in spans for edge in span], np.int64) - rows.start
    ) / NANOSECONDS
    return latest(np.append(-np.inf, edges), np.arange(len(rows.state)) / rate) % 2 == 1


def trimmed(rows: AlignedRows, robot: Robot, rate: int, *, finished: bool = True) -> AlignedRows:
    """Cuts the idle ends off, but no pause between. With no motion, only the margins are left.

    An episode that is not `finished` ends in mid-task, so it keeps no hold for a policy to learn.
    """
    scale = np.ones(len(robot.home))
    for arm in robot.arms.values():
        scale[arm.span.stop - 1] = 1 / arm.max_opening
    positions = np.hstack([rows.state * scale, rows.action * scale])
    size = 2 * round(_SMOOTHING * rate / 2) + 1
    positions = median_filter(positions, (size, 1), mode="mirror")
    count, before = len(positions), round(_BEFORE * rate)
    after = round(_AFTER * rate) if finished else before
    lead, tail = _idle_rows(positions, rate), _idle_rows(positions[::-1], rate)
    if count in (lead, tail):
        first, end = 0, before + after
    else:
        # Motion that is over within `_SPAN` may be certain only after it has all but ended.
        began, ended = sorted((lead, count - tail))
        first, end = max(began - max(before, 1), 0), ended + after
    kept = slice(first, max(end, first + 2))
    return replace(
        rows,
        start=rows.start + round(first * NANOSECONDS / rate),
        state=rows.state[kept],
        velocity=rows.velocity[kept],
        action=rows.action[kept],
        frames={stream: shown[kept] for stream, shown in rows.frames.items()},
        idle=count - len(rows.state[kept]),
    )


def _idle_rows(positions: Array, rate: int) -> int:
    """How many rows come before the first that shows motion."""
    earlier = np.maximum(np.arange(len(positions)) - max(round(_SPAN * rate), 1), 0)
    moving = np.abs(positions - positions[earlier]) > _STEP
    moving |= np.abs(positions - positions[0]) > _DRIFT
    return int(np.append(moving.any(axis=1), True).argmax())
