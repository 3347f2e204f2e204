"""The network that moves the hand: to a grasp, on to a release, and away."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from examples.reference_policy.hand_poses import Hand, deltas_between, moved
from examples.reference_policy.height_map import Array

CHUNK = 4  # Rows.

_INPUTS, _HIDDEN = 55, 256
_UNITS = np.array([0.04] * 3 + [0.25] * 3)  # Metres and radians, of a delta.


class Leg(NamedTuple):
    """One stretch of a step's motion, as the left arm has it."""

    start: Hand | None
    """The grasp or release that it leaves, if any."""
    goal: Hand | None
    """The one that it ends at. With none, the hand withdraws."""
    is_holding: bool = False
    is_pushing: bool = False
    via: Array | None = None


def inputs_of(hand: Hand, leg: Leg, top: float) -> Array:
    """`top` is the tallest thing's height. The first six numbers are the delta to the goal."""
    to_via = np.zeros(2) if leg.via is None else leg.via - hand.position[:2]
    flags = leg.start is None, leg.goal is None, leg.via is None, leg.is_holding, leg.is_pushing
    columns = [
        *(_towards(hand, each) if each else np.zeros(18) for each in (leg.goal, leg.start)),
        (hand.position - (0.35, 0.15, 0.15)) / 0.15,
        hand.frame[:3, [0, 2]].ravel(),
        [*to_via / 0.1, *np.tanh(to_via / 0.02), top / 0.06 - 1, *flags],
    ]
    return np.concatenate(columns).astype(np.float32)


def outputs_of(hand: Hand, frames: Array) -> Array:
    """What the network should give for the next targets: deltas from the measured hand."""
    return np.asarray(deltas_between(hand.frame, frames) / _UNITS, np.float32)


def _towards(hand: Hand, goal: Hand) -> Array:
    delta = deltas_between(hand.frame, goal.frame)
    shift, turn = np.split(delta, 2)
    sizes = np.linalg.norm(shift[:2]), np.linalg.norm(shift), np.linalg.norm(turn) / 10
    near = np.tanh(shift / 0.02), np.tanh(turn / 0.2), np.tanh(shift @ goal.frame[:3, :3] / 0.03)
    return np.concatenate([delta / _UNITS / 4, *near, np.log(np.array(sizes) / 0.03 + 0.1)])


class Controller(nn.Module):
    """From `inputs_of` to `outputs_of`: a share of the way to the goal, and a detour.

    The detour shrinks with the distance to the goal, so the hand ends exactly there.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(_INPUTS, _HIDDEN), nn.Linear(_HIDDEN, 8 * CHUNK)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(_HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN))
            for _ in range(3)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.first(inputs + 0.02 * torch.randn_like(inputs) if self.training else inputs)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        shares, detours = self.last(hidden).unflatten(-1, (CHUNK, 8)).split([2, 6], dim=-1)
        to_goal = 4 * inputs[..., None, :6]
        distance = to_goal.norm(dim=-1, keepdim=True)
        scale = torch.where(distance > 0, distance.clamp(max=1), 1)
        outputs: Tensor = shares.sigmoid().repeat_interleave(3, dim=-1) * to_goal + scale * detours
        return outputs

    def loss(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        """Small deltas count more, since they are the ones at an object."""
        weights = 1 / (0.5 + outputs[..., :3].norm(dim=-1, keepdim=True))
        errors = nn.functional.smooth_l1_loss(self(inputs), outputs, reduction="none", beta=0.05)
        return (weights * errors).mean()

    def frames(self, hand: Hand, leg: Leg, top: float) -> list[Array]:
        """The next targets."""
        deltas = self(torch.from_numpy(inputs_of(hand, leg, top))).numpy() * _UNITS
        return [moved(hand.frame, delta) for delta in deltas]
