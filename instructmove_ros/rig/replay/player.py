"""Sends a recording's commands on time, and measures how the arms follow."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.rig.replay.commands import PAUSE, RecordedCommands
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.user_options import SLOWEST_REPLAY

_LINGER = 0.5  # Seconds after the end, for the arms and the tracker to reach it too.
_ASTRAY = 0.25  # Radians from everywhere that the recorded arm was, within `_WINDOW` seconds.
_WINDOW = 0.4


class ReplayRig(Protocol):
    """What a replay needs of the arms."""

    def state(self) -> Array:
        """The measured configurations of the arms."""

    def step(self, action: Array) -> float:
        """Send all but the NaN targets, and wait a period. Gives the seconds that have passed."""


@dataclass(frozen=True, eq=False)
class FollowingDeviation:
    """How one arm's measured configurations differed from the recorded ones."""

    arm: Arm
    recorded: Array
    measured: Array

    def __str__(self) -> str:
        errors = np.abs(self.measured - self.recorded)
        joints = np.degrees(errors[:, :-1].max(axis=1))
        shift = self.arm.grasp_frame(self.measured) - self.arm.grasp_frame(self.recorded)
        hand = 1000 * np.linalg.norm(shift[:, :3, 3], axis=1)
        parts = ("worst joint", joints, "deg"), ("hand", hand, "mm")
        figures = (
            f"{name} {np.sqrt(np.mean(values**2)):.1f} {unit} RMS and {values.max():.1f} at most"
            for name, values, unit in (*parts, ("gripper", 1000 * errors[:, -1], "mm"))
        )
        return f"{self.arm.name}: {'; '.join(figures)}"


def play(
    recording: RecordedCommands, rig: ReplayRig, speed: float, limits: Limits
) -> tuple[list[FollowingDeviation], float]:
    """Plays the commands, and never skips after a delay. Also returns the seconds it ran late."""
    arms = recording.robot.arms.values()
    # A slow replay must not let a command expire any earlier in the motion.
    kept = PAUSE + recording.limits.command_timeout * (1 - speed)
    top_speeds = speed * np.concatenate([recording.limits.speeds(arm) for arm in arms])
    # Where the limiter set the recorded pace, a faster one would let the arms run ahead.
    restrained = (top_speeds < np.concatenate([limits.speeds(arm) for arm in arms])).any()
    time, late, passed, last = 0.0, 0.0, 0.0, recording.first_pose
    times, states = list[float](), list[Array]()
    while time < recording.result.duration + _LINGER * speed:
        action = np.concatenate([recording.commands[arm.name].at(time, kept) for arm in arms])
        if restrained:
            action = np.clip(action, last - top_speeds * passed, last + top_speeds * passed)
            last = np.where(np.isnan(action), last, action)
        passed = min(waited := rig.step(action), PAUSE)
        time, late = time + passed * speed, late + waited - passed
        if time <= recording.result.duration or not times:
            times.append(time)
            states.append(rig.state())
            _check_following(recording, time, states[-1])
    return [_deviation(recording, arm, times, np.array(states)) for arm in arms], late


def _check_following(recording: RecordedCommands, time: float, state: Array) -> None:
    for name, arm in recording.robot.arms.items():
        nearby = recording.states[name].between(time - _WINDOW, time + _WINDOW)
        if (off := np.abs(nearby - state[arm.span])[:, :-1].max(axis=1).min()) > _ASTRAY:
            raise InstructMoveError(
                f"at {time:.1f} s the {name} arm was {np.degrees(off):.0f} degrees from the "
                "recording, so the robot holds; check that nothing is in its way, or lower --speed"
            )


def _deviation(
    recording: RecordedCommands, arm: Arm, times: list[float], states: Array
) -> FollowingDeviation:
    series = recording.states[arm.name]
    recorded = [series.at(max(time, series.times[0])) for time in times]
    return FollowingDeviation(arm, np.array(recorded), states[:, arm.span])


def checked_speed(given: float | str) -> float:
    with suppress(ValueError):
        if SLOWEST_REPLAY <= float(given) <= 1:
            return float(given)
    raise InstructMoveError(f"speed is a share of the recorded speed, from {SLOWEST_REPLAY} to 1")
