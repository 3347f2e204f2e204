"""Puts an episode's streams, each with its own rate and stamps, on one clock."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from instructmove_ros.data.export.source import ImageStream, JointStreams
from instructmove_ros.data.resampling import interpolate, latest, ticks
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.robot.snapshot import NANOSECONDS

_PHASES = 8
_PAUSE = 0.15  # Seconds between commands that are a pause, and no longer a slow rate.
_BRAKING = 0.5  # Seconds after its last command by which an arm has all but stopped.
_MOVED = 0.1  # Radians.


@dataclass(frozen=True, eq=False)
class AlignedRows:
    start: int
    """The stamp of row 0."""
    state: Array
    velocity: Array
    action: Array
    frames: dict[ImageStream, Array]
    """Which of each stream's frames each row shows."""
    idle: int = 0
    """How many rows were trimmed off its ends."""


def align(
    readings: JointStreams, images: Mapping[ImageStream, list[int]], rate: int, max_gap: float
) -> AlignedRows:
    """Each row holds the latest readings, and the command that answered them."""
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
    frames = {view: seconds(stamps) for view, stamps in images.items()}
    at = _instants([t for view, t in frames.items() if view.kind == "colour"], end, rate)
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
    shown = {view: latest(times, at) for view, times in frames.items()}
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
    """Commands may pause, since a still leader may be silent. Then the arm must be still too."""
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
    """At the phase that gives the freshest images.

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
    """One joint's, since a command may leave any out. Until its first, it stays at `start`."""
    times, given = times[~np.isnan(given)], given[~np.isnan(given)]
    held = np.append(start, given)[latest(np.append(-np.inf, times), at)]
    distinct = np.diff(times, append=np.inf) > 0
    times, given = times[distinct], given[distinct]
    # The tenth allows for jitter in commands that are meant to come at this very rate.
    if len(times) < 2 or np.median(np.diff(times)) * rate < 1.1:
        return held
    flowing = (at >= times[0]) & (np.diff(times, append=np.inf)[latest(times, at)] < _PAUSE)
    return np.where(flowing, interpolate(times, given[:, None], at)[:, 0], held)
