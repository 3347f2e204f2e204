"""The network that chooses, from the words, a region to pick and a region to put it in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from examples.reference_policy.encoder import WIDTH, Encoder
from examples.reference_policy.height_map import Observation
from examples.reference_policy.regions import Region, crop

_RANK, _HIDDEN, _RELATIONS, _SHAPE = 48, 64, 16, 6
_ROLES = 4  # What is picked, the anchor that describes it, where it goes, and the relation.
_MASKED = -1e4


class Scenes(NamedTuple):
    """A batch of instructions with their regions. Rows of zeros are padding."""

    words: Tensor  # (B, W, WIDTH)
    crops: Tensor  # (B, R, WIDTH)
    shapes: Tensor  # (B, R, 6)
    centers: Tensor  # (B, R, 2)

    @classmethod
    def of(cls, first: Observation, regions: Sequence[Region], encoder: Encoder) -> "Scenes":
        """A batch of one."""
        return cls(
            encoder.words(first.instruction)[None],
            encoder.crops([crop(region, first) for region in regions])[None],
            torch.tensor(np.array([[region.shape for region in regions]])).float(),
            torch.tensor(np.array([[region.center for region in regions]])).float(),
        )

    @classmethod
    def joined(cls, singles: Sequence["Scenes"]) -> "Scenes":
        columns = zip(*singles, strict=True)
        pad = nn.utils.rnn.pad_sequence
        return cls(*(pad([each[0] for each in column], batch_first=True) for column in columns))


class Choice(NamedTuple):
    """Logits."""

    pick: Tensor  # (B, R)
    place: Tensor  # (B, R)
    is_placed: Tensor  # (B,)
    is_right_arm: Tensor  # (B, R), for each region if it is picked.


class Selector(nn.Module):
    """Learns each word's role from its context, and matches the words of a role with each region.

    A match begins as the encoder's own, so it also holds for nouns that were never demonstrated.
    """

    mean_word: Tensor
    mean_crop: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_word", torch.zeros(WIDTH))
        self.register_buffer("mean_crop", torch.zeros(WIDTH))
        self.embedding = nn.Linear(WIDTH, _HIDDEN)
        self.reader = nn.GRU(_HIDDEN, _HIDDEN, batch_first=True, bidirectional=True)
        self.roles = nn.Linear(2 * _HIDDEN, _ROLES)
        self.summary = nn.Linear(2 * _HIDDEN, 2)
        self.relation_key = nn.Linear(WIDTH, _RELATIONS)
        self.word_key = nn.Linear(WIDTH, _RANK, bias=False)
        self.crop_key = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, _RANK, bias=False))
        self.shape_key = _two_layers(_SHAPE, _RANK)
        self.relations = _two_layers(6, _RELATIONS)
        self.priors = _two_layers(_SHAPE, 2)
        self.gains = nn.Parameter(torch.zeros(2))

    def forward(self, scenes: Scenes) -> Choice:
        has_word, has_region = scenes.words.any(dim=-1), scenes.crops.any(dim=-1)
        words, crops = scenes.words - self.mean_word, scenes.crops - self.mean_crop
        read = self._read(words, has_word)
        roles = self.roles(read).sigmoid() * has_word[..., None]
        summary = self.summary(read.masked_fill(~has_word[..., None], -1).amax(dim=1))

        keys = self.crop_key(crops) + 0.3 * self.shape_key(scenes.shapes)
        matches = 100 * self.gains[0].exp() * words @ crops.mT + 3 * self.word_key(words) @ keys.mT
        absent = _MASKED * ~has_region
        picked, anchor, place = (roles[..., :3].mT @ matches + absent[:, None]).unbind(dim=1)
        relation = self.relation_key(5 * (roles[..., 3:] * words).sum(dim=1))
        related = (self.relations(_pairs(scenes.centers)) * relation[:, None, None]).sum(dim=-1)
        picked = picked + (anchor.log_softmax(dim=-1)[:, None] + related).logsumexp(dim=-1)
        priors = self.priors(scenes.shapes)
        rightwards = -100 * self.gains[1].exp() * scenes.centers[..., 1]
        return Choice(
            picked + priors[..., 0],
            place + priors[..., 1],
            summary[:, 0],
            rightwards + summary[:, 1:2],
        )

    def _read(self, words: Tensor, has_word: Tensor) -> Tensor:
        """Each word in its context. Training swaps some for noise, as an unknown noun would be."""
        embedded = self.embedding(5 * words)
        if self.training:
            unknown = torch.rand(*has_word.shape, 1) < 0.1
            embedded = torch.where(unknown, torch.randn_like(embedded) * embedded.std(), embedded)
        lengths = has_word.sum(dim=1)
        packed = nn.utils.rnn.pack_padded_sequence(embedded, lengths, True, enforce_sorted=False)
        read, _ = self.reader(packed)
        return nn.utils.rnn.pad_packed_sequence(read, True, total_length=words.shape[1])[0]


def _pairs(centers: Tensor) -> Tensor:
    """(B, R, R, 6): where each region lies from each other one."""
    offsets = (centers[:, :, None] - centers[:, None]) / 0.15
    distances = offsets.norm(dim=-1, keepdim=True)
    is_itself = (distances == 0).float()
    return torch.cat([offsets, offsets / (distances + 0.1), distances - 1.5, is_itself], dim=-1)


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, outputs))
