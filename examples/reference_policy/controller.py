"""The network that moves the hand towards the chosen poses, and works the gripper."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from examples.reference_policy.hand_poses import Hand, stepped, steps_between
from examples.reference_policy.height_map import Array

CHUNK = 8  # Rows.
CLOSED = 0.01  # Metres. A gripper that is told less than this squeezes.

_INPUTS, _HIDDEN = 57, 256
_CLEAR = 0.04  # Metres from a grasp.
_OVER = 0.06  # Metres, in plan, from the pose for letting go.
_METRES, _RADIANS, _OPENING = 0.04, 0.25, 0.03  # The units of the output.
_UNITS = np.array([_METRES] * 3 + [_RADIANS] * 3 + [_OPENING])


@dataclass
class Progress:
    """What the gripper has done so far, which no single observation shows."""

    is_squeezing: bool = False
    has_missed: bool = False
    """From when it opens away from the place, until the hand is clear of that grasp."""
    has_placed: bool = False

    def update(self, hand: Hand, command: Hand, grasp: Hand, release: Hand | None) -> None:
        was_squeezing, self.is_squeezing = self.is_squeezing, command.opening < CLOSED
        if was_squeezing and not self.is_squeezing:
            away = np.linalg.norm((hand.position - release.position)[:2]) if release else np.inf
            self.has_placed, self.has_missed = bool(away < _OVER), bool(away >= _OVER)
        self.has_missed &= not self.is_squeezing and not is_clear(hand, grasp)

    @property
    def is_reaching(self) -> bool:
        return not (self.is_squeezing or self.has_missed or self.has_placed)


def is_clear(hand: Hand, grasp: Hand) -> bool:
    return bool(np.linalg.norm(hand.position - grasp.position) > _CLEAR)


def inputs_of(
    hand: Hand, command: Hand, grasp: Hand, release: Hand | None, progress: Progress, top: float
) -> Array:
    """The network's input. `command` is the last action, and `top` the tallest thing's height."""

    def towards(goal: Hand | None) -> Array:
        if goal is None:
            return np.zeros(18)
        step = steps_between(hand.frame, goal.frame)
        shift, turn = step[:3], step[3:]
        sizes = np.linalg.norm(shift[:2]), np.linalg.norm(shift), np.linalg.norm(turn) / 10
        scaled = shift / 0.15, np.tanh(shift / 0.02), turn, np.tanh(turn / 0.2)
        leaning = np.tanh(shift @ goal.frame[:3, :3] / 0.03)
        return np.concatenate([*scaled, np.log(np.array(sizes) / 0.03 + 0.1), leaning])

    openings = np.array([hand.opening, command.opening, grasp.opening])
    flags = progress.is_squeezing, progress.has_missed, progress.has_placed, release is not None
    return np.concatenate(
        [
            towards(grasp),
            towards(release),
            (hand.position - (0.35, 0.15, 0.15)) / 0.15,
            hand.frame[:3, [0, 2]].ravel(),
            openings / 0.05 - 1,
            np.tanh((openings - np.roll(openings, 1)) / 0.01),
            [np.tanh(hand.opening / 0.005), top / 0.06 - 1, *flags],
        ]
    ).astype(np.float32)


def outputs_of(hand: Hand, commands: list[Hand]) -> Array:
    """What the network should give for the next commands: steps from the measured hand."""
    steps = steps_between(hand.frame, np.array([command.frame for command in commands]))
    return (np.column_stack([steps, [each.opening for each in commands]]) / _UNITS).astype(
        np.float32
    )


class Controller(nn.Module):
    """A residual network from `inputs_of` to `outputs_of`."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(_INPUTS, _HIDDEN), nn.Linear(_HIDDEN, 7 * CHUNK)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(_HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN))
            for _ in range(3)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.first(inputs)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        outputs: Tensor = self.last(hidden)
        return outputs.unflatten(-1, (CHUNK, 7))

    def loss(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        """Small steps count more, since they are the ones at an object."""
        weights = 1 / (0.5 + outputs[..., :3].norm(dim=-1, keepdim=True))
        errors = nn.functional.smooth_l1_loss(self(inputs), outputs, reduction="none", beta=0.05)
        return (weights * errors).mean()

    @torch.no_grad()
    def commands(self, hand: Hand, inputs: Array, widest: float) -> list[Hand]:
        rows = self(torch.from_numpy(inputs)).numpy() * _UNITS
        return [Hand(stepped(hand.frame, row[:6]), np.clip(row[6], 0, widest)) for row in rows]
