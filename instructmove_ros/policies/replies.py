"""From a policy's reply, in its own space, units and rate, to joint targets at the control rate."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.resampling import interpolate
from instructmove_ros.errors import PolicyError
from instructmove_ros.geometry import Array
from instructmove_ros.policies.policy import MAX_CHUNK, BadActionError, BadShapeError, BadUnitsError
from instructmove_ros.policies.space_check import (
    SpaceGuess,
    describe_unknown_space,
    guess_other_space,
    in_other_units,
)
from instructmove_ros.robot.action_spaces import LARGEST, action_names, action_spans, to_targets
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot

# A poor policy strays a little past a range, and the limiter clips that. These mean other units.
_JOINT_EXCESS = 2.0  # Radians.
_GRIPPER_EXCESS = 1.0  # Of its whole travel.
_CONVENTIONS = {"robot", "rate", "gripper", "image_size"}


class Chunk(NamedTuple):
    """A reply, with an entry for each control period that it lasts."""

    targets: Array
    """The joint targets (N, D) to send."""
    rows: Array
    """The targets (N, D) of the policy's last row that has begun by the period's end."""
    unreachable: Array
    """Whether a hand falls short of that row's pose."""


class SuspectReply(NamedTuple):
    """A reply that may be of another space. It is not played, and several stop the run."""

    cause: str
    action: Array


@dataclass(frozen=True)
class ReplyReader:
    """Checks and converts the replies of the policy `name`. Rows past `horizon` are not played."""

    name: str
    robot: Robot
    manifest: Manifest
    horizon: int | None = None

    def read(self, actions: Array, state: Array, origin: Array) -> Chunk | SuspectReply:
        """The chunk of a reply to `state`. `origin` is the target that its actions go on from."""
        space, given = self.manifest.action_space, np.array(actions, float, ndmin=2)
        size = len(action_names(self.robot, space))
        is_table = given.ndim == 2 and 1 <= len(given) <= MAX_CHUNK
        fits, is_finite = is_table and given.shape[1] == size, np.isfinite(given).all()
        rows = self.manifest.from_policy(given, space) if fits else given
        is_readable = is_table and is_finite
        if is_readable and (guess := guess_other_space(rows[0], space, self.robot, state, origin)):
            if guess.certain:
                raise PolicyError(f"policy {self.name} {self._cause(guess, rows[0], size)}")
            return SuspectReply(self._cause(guess, rows[0], size), rows[0])
        if not fits:
            raise BadShapeError(
                self.name,
                f"returned an array of shape {given.shape}; "
                f"return {size} targets, or up to {MAX_CHUNK} rows of them",
            )
        if not is_finite:
            raise BadActionError(self.name, "returned a target that is NaN or infinite")
        self._check_ranges(rows, given, state)
        return self._resampled(rows, origin)

    def _cause(self, guess: SpaceGuess, action: Array, size: int) -> str:
        if not guess.spaces:
            return (
                f"returned {describe_unknown_space(action, self.manifest.action_space, self.robot)}"
            )
        # A manifest replaces the protocol's conventions, so the suggested one repeats them.
        kept = self.manifest.model_dump(exclude_defaults=True, include=_CONVENTIONS)
        # The choice goes in as text, since "a" or "b" is no JSON.
        text = json.dumps(kept | {"action_space": None}).replace("null}", f"{guess.choice}}}")
        remedy = (
            "name the export that it was trained on as its manifest"
            if self.manifest.action
            else f"set action_space = {guess.choice} in its class, or give as its manifest "
            f"the export that it was trained on, or a file that holds {text}"
        )
        count = "" if len(action) == size else f" of {len(action)} numbers, not {size},"
        return (
            f"returned actions{count} that look like {guess}, and its action_space is "
            f"{self.manifest.action_space}; {remedy}"
        )

    def _check_ranges(self, rows: Array, given: Array, state: Array) -> None:
        space, robot = self.manifest.action_space, self.robot
        names = action_names(robot, space)
        for name, span in action_spans(robot, space).items():
            arm, part = robot.arms[name], rows[:, span]
            if space == "joints":
                beyond = np.maximum(part - arm.upper, arm.lower - part) > _JOINT_EXCESS
                advice = "that looks like degrees, and targets are in radians"
            else:
                beyond, advice = np.abs(part) > LARGEST, f"{space} are in metres and radians"
            beyond[:, -1] = np.abs(part[:, -1] / arm.max_opening - 0.5) > 0.5 + _GRIPPER_EXCESS
            if beyond.any():
                column, row = np.argwhere(beyond.T)[0]
                if column == part.shape[1] - 1:
                    unit = self.manifest.gripper
                    advice = f"its gripper is not in {unit}; give the manifest of its data"
                is_scaled = not row and in_other_units(rows[0], space, robot, state)
                raise (BadUnitsError if is_scaled else BadActionError)(
                    self.name,
                    f"returned {given[row, span][column]:.4g} for {names[span][column]}, "
                    f"far outside its range; {advice}",
                )

    def _resampled(self, rows: Array, origin: Array) -> Chunk:
        played, rate = min(self.horizon or len(rows), len(rows)), self.manifest.rate
        # Below the control rate, the last periods lead towards the row after the horizon.
        joints, unreachable = to_targets(
            rows[: played + 1], origin, self.robot, self.manifest.action_space
        )
        periods = np.arange(control_periods(played, self.manifest))
        begun = np.minimum(np.ceil((periods + 1) * rate / CONTROL_RATE - 1e-6), played) - 1
        begun = np.append(begun[:-1], played - 1).astype(int)
        targets = interpolate(np.arange(len(joints)) / rate, joints, periods / CONTROL_RATE)
        return Chunk(targets, joints[begun], unreachable[begun])


def control_periods(rows: int, manifest: Manifest) -> int:
    """How many control periods this many of a policy's rows last."""
    return max(round(rows * CONTROL_RATE / manifest.rate), 1)
