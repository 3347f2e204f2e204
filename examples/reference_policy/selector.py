"""The network that chooses an episode's steps from the words and the regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from examples.reference_policy.encoder import WIDTH, Encoder
from examples.reference_policy.hand_poses import ARMS
from examples.reference_policy.height_map import Array, Observation
from examples.reference_policy.pictures import color, crop
from examples.reference_policy.regions import MAX_REGIONS, Region
from examples.reference_policy.steps import MAX_STEPS, Skill, Step, Turn

_RANK, _HIDDEN, _RELATIONS, _TRAITS = 48, 64, 16, 9
_ROLES = 5  # The source, the anchor that describes it, the destination, the via and the relation.
_SUMMARY = [len(Skill), len(Turn), 2, 1, 1]  # The skill, turn, offset, arm and lack of a via.
_MASKED = -1e4
_SPREAD = 0.01  # Metres, of a destination around its region's centre and offset.


class Scenes(NamedTuple):
    """A batch of instructions with their regions. Rows of zeros are padding."""

    words: Tensor  # (B, W, WIDTH)
    crops: Tensor  # (B, R, WIDTH)
    traits: Tensor  # (B, R, 9): shape and colour.
    centers: Tensor  # (B, R, 2)


def describe(first: Observation, regions: Sequence[Region], encoder: Encoder) -> dict[str, Array]:
    """One scene's columns of `Scenes`, but for the words."""
    columns = {
        "crops": encoder.crops(
            [crop(region.points, region.floor, first) for region in regions]
        ).numpy(),
        "traits": [[*region.shape, *color(region.points, first)] for region in regions],
        "centers": [region.center for region in regions],
    }
    padding = (0, MAX_REGIONS - len(regions)), (0, 0)
    return {name: np.pad(rows, padding).astype(np.float32) for name, rows in columns.items()}


class Chosen(NamedTuple):
    """A batch of labels, each (B, S) with a column for each step. `destinations` is (B, S, 2)."""

    skills: Tensor
    arms: Tensor
    sources: Tensor
    destinations: Tensor
    vias: Tensor
    turns: Tensor

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "Chosen":
        """One scene's, without the batch's axis."""
        padded = [*steps, *[Step(Skill.NONE, ARMS[0], 0)] * (MAX_STEPS - len(steps))]
        rows = (
            (skill, ARMS.index(arm), source, to, MAX_REGIONS if via is None else via, turn)
            for skill, arm, source, to, via, turn in padded
        )
        return cls(*(torch.tensor(np.array(column)) for column in zip(*rows, strict=True)))


class Choice(NamedTuple):
    """For each scene and step: logits, and where each region would put the destination."""

    skills: Tensor  # (B, S, 4)
    arms: Tensor  # (B, S, R): for the right arm, if that region is the source.
    sources: Tensor  # (B, S, R)
    targets: Tensor  # (B, S, R): the region that the destination is at or beside.
    destinations: Tensor  # (B, S, R, 2)
    vias: Tensor  # (B, S, R + 1): the last is none.
    turns: Tensor  # (B, S, 3)

    def steps(self) -> list[Step]:
        """The first scene's likeliest steps. There is at least one."""
        found: list[Step] = []
        for index in range(MAX_STEPS):
            own = Choice(*(column[0, index] for column in self))
            least = 0 if found else 1
            skill, source = Skill(int(own.skills[least:].argmax()) + least), own.sources.argmax()
            target = own.targets.index_fill(0, source, _MASKED / 2).argmax()  # Never padding.
            arm, via = ARMS[int(own.arms[source] > 0)], int(own.vias.argmax())
            step = Step(skill, arm, int(source), own.destinations[target].numpy().astype(float))
            if skill == Skill.PLACE:
                turn = Turn(int(own.turns.argmax()))
                step = step._replace(via=via if via < MAX_REGIONS else None, turn=turn)
            found.append(step)
        return [step for step in found if step.skill != Skill.NONE]

    def loss(self, chosen: Chosen) -> Tensor:
        """No label names the target, so each region may explain the destination."""

        def missing(logits: Tensor, labels: Tensor) -> Tensor:
            return -logits.log_softmax(dim=-1).gather(-1, labels.long()[..., None])[..., 0]

        arms = self.arms.gather(-1, chosen.sources.long()[..., None])[..., 0]
        arm = nn.functional.binary_cross_entropy_with_logits(arms, chosen.arms, reduction="none")
        errors = (self.destinations - chosen.destinations[:, :, None]).norm(dim=-1) / _SPREAD
        destination = -(self.targets.log_softmax(dim=-1) - errors).logsumexp(dim=-1)
        carry = missing(self.vias, chosen.vias) + missing(self.turns, chosen.turns)
        total = missing(self.skills, chosen.skills)
        total += (chosen.skills != Skill.NONE) * (missing(self.sources, chosen.sources) + arm)
        total += (chosen.skills > Skill.HOLD) * destination + (chosen.skills == Skill.PLACE) * carry
        return total.sum(dim=1).mean()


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
        self.referent = nn.Linear(_TRAITS + 2, _HIDDEN)
        self.reader = nn.GRU(_HIDDEN, _HIDDEN, batch_first=True, bidirectional=True)
        self.roles = nn.Linear(2 * _HIDDEN, MAX_STEPS * _ROLES)
        self.summary = _two_layers(2 * _HIDDEN, MAX_STEPS * sum(_SUMMARY))
        self.relation_key = nn.Linear(WIDTH, _RELATIONS)
        self.word_key = nn.Linear(WIDTH, _RANK, bias=False)
        self.crop_key = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, _RANK, bias=False))
        self.trait_key = _two_layers(_TRAITS + 2, _RANK)
        self.relations = _two_layers(6, _RELATIONS)
        self.priors = _two_layers(_TRAITS, 2)
        self.reach = _two_layers(4, 1)
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, scenes: Scenes) -> Choice:
        has_word, absent = scenes.words.any(dim=-1), _MASKED * ~scenes.crops.any(dim=-1)[:, None]
        words, crops = scenes.words - self.mean_word, scenes.crops - self.mean_crop
        places = (scenes.centers - torch.tensor([0.35, 0])) / 0.15
        traits = torch.cat([scenes.traits, places], dim=-1)
        keys = self.crop_key(4 * crops) + 0.3 * self.trait_key(traits)
        matches = 100 * self.gain.exp() * words @ crops.mT + 3 * self.word_key(words) @ keys.mT

        read = self._read(words, (matches + absent).softmax(dim=-1) @ traits, has_word)
        roles = self._roles(read) * has_word[:, None, None]
        summary = self.summary(read.masked_fill(~has_word[..., None], -1).amax(dim=1))
        skills, turns, offsets, arm, no_via = summary.unflatten(1, (MAX_STEPS, -1)).split(
            _SUMMARY, -1
        )

        named = roles[:, :, :-1] @ matches[:, None] + absent[:, None]
        sources, anchors, targets, vias = named.unbind(dim=2)
        relation = self.relation_key(5 * roles[:, :, -1] @ words)
        related = torch.einsum("bijk,bsk->bsij", self.relations(_pairs(places)), relation)
        sources = sources + (anchors.log_softmax(dim=-1)[:, :, None] + related).logsumexp(dim=-1)
        as_source, as_target = self.priors(scenes.traits)[:, None].unbind(dim=-1)
        target = (targets + as_target).softmax(dim=-1).detach() @ places
        ends = torch.cat(torch.broadcast_tensors(places[:, None], target[:, :, None]), dim=-1)
        return Choice(
            skills,
            arm + 10 * self.reach(ends)[..., 0],
            sources + as_source,
            targets + as_target,
            scenes.centers[:, None] + 0.05 * offsets[:, :, None],
            torch.cat([vias, 5 * no_via], dim=-1),
            turns,
        )

    def _roles(self, read: Tensor) -> Tensor:
        """(B, S, roles, W), from 0 to 1. A word that is not the source's begins as the anchor's.

        Otherwise training often ends with no anchor, since a relation needs one to be learned.
        """
        logits = self.roles(read).mT.unflatten(1, (MAX_STEPS, _ROLES))
        source, anchor, *others = logits.unbind(dim=2)
        return torch.stack([source, anchor + 1 - source.detach(), *others], dim=2).sigmoid()

    def _read(self, words: Tensor, referents: Tensor, has_word: Tensor) -> Tensor:
        """Each word in its context, with the traits of the region that it matches.

        Training swaps some words for noise, as an unknown noun would be.
        """
        embedded = self.embedding(5 * words)
        if self.training:
            unknown = torch.rand(*has_word.shape, 1) < 0.1
            embedded = torch.where(unknown, torch.randn_like(embedded) * embedded.std(), embedded)
        embedded = embedded + 0.3 * self.referent(referents)
        lengths = has_word.sum(dim=1)
        packed = nn.utils.rnn.pack_padded_sequence(embedded, lengths, True, enforce_sorted=False)
        read, _ = self.reader(packed)
        return nn.utils.rnn.pad_packed_sequence(read, True, total_length=words.shape[1])[0]


def _pairs(places: Tensor) -> Tensor:
    """(B, R, R, 6): where each region lies from each other one."""
    offsets = places[:, :, None] - places[:, None]
    distances = offsets.norm(dim=-1, keepdim=True)
    is_itself = (distances == 0).float()
    return torch.cat([offsets, offsets / (distances + 0.1), distances - 1.5, is_itself], dim=-1)


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, outputs))
