"""The network that chooses the hand's pose at a region: for a grasp, or for letting go."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from examples.reference_policy.hand_poses import Hand, axes_of
from examples.reference_policy.height_map import CELL, Array
from examples.reference_policy.patches import CONTEXT, HALF, Patches

STEP, TURN = 0.01, np.pi / 12  # Metres and radians between two candidates.

_REACH = 5  # Steps from a region's middle to its farthest candidate.
_ACROSS = torch.arange(-13, 14) * CELL  # Where heights are read, in a candidate's frame.
_SIDEWAYS = torch.tensor([-0.06, -0.035, -0.018, -0.008, 0, 0.008, 0.018, 0.035, 0.06])
_PROBES = torch.cartesian_prod(_ACROSS, _SIDEWAYS)
_UNITS = torch.tensor([0.005, 0.005, 0.2, 0.01, 0.2, 0.2, 0.02])  # Of the details.
_HIDDEN = 128
_KEEP_BONUS = 4.0  # For a candidate at the last choice, so that the hand does not waver.
_MISS_PENALTY = 2.0


class PoseScorer(nn.Module):
    """Scores candidates (x, y, yaw), from a patch's middle, and gives each one's details.

    It reads the heights in each candidate's own frame, so what it learns of a shape holds however
    that lies. The details are a correction of those three, the height, the tilt and the opening.
    """

    def __init__(self) -> None:
        super().__init__()
        self.shape = _layers(3 * len(_PROBES) + 4, _HIDDEN, _HIDDEN)
        self.place = _layers(6 + CONTEXT + 2, 64, 64)
        self.shape_score, self.place_score = nn.Linear(_HIDDEN, 1), nn.Linear(64, 1)
        self.details = nn.Sequential(_layers(_HIDDEN + 64, _HIDDEN), nn.Linear(_HIDDEN, 7))

    def forward(self, patches: Patches, candidates: Tensor) -> tuple[Tensor, Tensor]:
        """The scores (B, K), and what the details of each candidate are read from."""
        offsets, yaws = candidates[..., :2], candidates[..., 2:]
        across = torch.cat([yaws.cos(), yaws.sin()], dim=-1)
        axes = torch.stack([across, torch.cat([-yaws.sin(), yaws.cos()], dim=-1)], dim=-2)
        probes = (offsets[..., None, :] + _PROBES @ axes).flip(-1) / (HALF * CELL)
        own, others = nn.functional.grid_sample(patches.heights, probes, align_corners=True).unbind(
            1
        )
        top = patches.heights[:, 0].amax(dim=(1, 2))[:, None, None].clamp(min=0.004)
        off_middle = (axes @ offsets[..., None])[..., 0] / 0.02
        tops = torch.cat([top / 0.05, (top / 0.03).log()], dim=-1).expand(*off_middle.shape)
        layers = own / top, (own / 0.006).tanh(), (others / 0.04).tanh()
        shape = self.shape(torch.cat([*layers, off_middle.abs(), tops], dim=-1))

        places = (patches.middles[:, None] + offsets - torch.tensor([0.4, 0.15])) / 0.12
        context = patches.context[:, None].expand(-1, yaws.shape[1], -1)
        turned = (axes @ context[..., :2, None])[..., 0]
        doubled = torch.cat([(2 * yaws).cos(), (2 * yaws).sin()], dim=-1)
        place = self.place(torch.cat([places, across, doubled, context, turned], dim=-1))
        scores = self.shape_score(shape) + 3 * self.place_score(place)
        return scores[..., 0], torch.cat([shape, place], dim=-1)

    def loss(self, patches: Patches, truths: Tensor, rivals: int = 63) -> Tensor:
        """A candidate near each true pose (B, 7) must beat random ones, and give its details."""
        noise = (torch.rand(len(truths), 3) - 0.5) * torch.tensor([STEP, STEP, TURN])
        near = truths[:, :3] + noise
        places = _PLACES[torch.multinomial(_is_near(patches).float(), rivals, replacement=True)]
        places += (torch.rand_like(places) - 0.5) * STEP
        yaws = torch.rand(len(truths), rivals, 1) * 2 * np.pi
        yaws[:, ::2] = truths[:, None, 2:3] + 0.6 * torch.randn_like(yaws[:, ::2])
        others = torch.cat([places, yaws], dim=-1)
        scores, features = self(patches, candidates := torch.cat([near[:, None], others], dim=1))
        # Half of the rivals have about the true yaw, and would otherwise count for too much.
        apart = (candidates[..., 2] - truths[:, 2:3] + np.pi) % (2 * np.pi) - np.pi
        density = 1 / (2 * np.pi) + (-0.5 * (apart / 0.6) ** 2).exp() / (0.6 * (2 * np.pi) ** 0.5)
        cos, sin, (dx, dy, turn) = near[:, 2].cos(), near[:, 2].sin(), -noise.T
        fixes = torch.stack([cos * dx + sin * dy, cos * dy - sin * dx, turn], dim=1)
        wanted = torch.cat([fixes, truths[:, 3:]], dim=1) / _UNITS
        errors = nn.functional.smooth_l1_loss(self.details(features[:, 0]), wanted, beta=0.3)
        return 3 * errors - (scores - density.log()).log_softmax(dim=1)[:, 0].mean()

    @torch.no_grad()
    def best(self, patch: Patches, last: Hand | None = None, missed: Sequence[Hand] = ()) -> Hand:
        """The best pose. It prefers one like the `last`, and one unlike those that `missed`."""
        places = _PLACES[_is_near(patch)[0]]
        yaws = torch.arange(0, 2 * np.pi - 0.01, TURN)
        candidates = torch.cat(
            [places.repeat_interleave(len(yaws), 0), yaws.repeat(len(places))[:, None]], 1
        )
        (scores,), (features,) = self(patch, candidates[None])
        if last is not None:
            was = truth_of(last, patch)
            away = (candidates[:, :2] - was[:2]).norm(dim=1) / 0.03
            scores += _KEEP_BONUS * ((candidates[:, 2] - was[2]).cos() + (-away.square()).exp() / 4)
        for was in (truth_of(each, patch) for each in missed):
            away = (candidates[:, :2] - was[:2]).norm(dim=1) / 0.015
            turned = (candidates[:, 2] - was[2]).sin() / 0.4
            scores -= _MISS_PENALTY * (-away.square() - turned.square()).exp()
        x, y, yaw = candidates[scores.argmax()].tolist()
        details = (self.details(features[scores.argmax()]) * _UNITS).numpy().astype(float)
        frame = np.eye(4)
        frame[:3, 3] = *(patch.middles[0].numpy() + (x, y) + axes_of(yaw) @ details[:2]), details[3]
        frame[:3, :3] = _rotation(yaw + details[2], details[4:6])
        return Hand(frame, details[6])


def truth_of(hand: Hand, patch: Patches) -> Tensor:
    """A pose as x and y from the patch's middle, yaw, height, tilt (2) and opening."""
    yaw = hand.yaw
    offset, tilt = hand.position[:2] - patch.middles[0].numpy(), hand.frame[:2, 2] @ axes_of(yaw)
    return torch.tensor([*offset, yaw, hand.position[2], *tilt, hand.opening]).float()


_PLACES = torch.cartesian_prod(*[torch.arange(-_REACH, _REACH + 1) * STEP] * 2)


def _is_near(patches: Patches) -> Tensor:
    """A mask (B, places) of the candidates' places that are at the region, or in its middle."""
    grown = nn.functional.max_pool2d(patches.heights[:, 0], 5, stride=1, padding=2)
    x, y = ((_PLACES / CELL).round().long() + HALF).T
    return (grown[:, x, y] > 0.003) | (_PLACES.norm(dim=1) < 2.5 * STEP)


def _rotation(yaw: float, tilt: Array) -> Array:
    """The hand's rotation, from its fingers' direction in plan and the way that it leans."""
    leaning = axes_of(yaw) @ np.clip(tilt, -0.7, 0.7)
    ahead = np.array([*leaning, -np.sqrt(1 - leaning @ leaning)])
    level = axes_of(yaw)[:, 0]
    across = np.array([*level, -level @ leaning / ahead[2]])
    across /= np.linalg.norm(across)
    return np.column_stack([across, np.cross(ahead, across), ahead])


def _layers(*widths: int) -> nn.Module:
    pairs = pairwise(widths)
    return nn.Sequential(*(layer for pair in pairs for layer in (nn.Linear(*pair), nn.GELU())))
