"""The parts of the map from which the poses of a step are chosen."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from examples.reference_policy.hand_poses import Hand, axes_of, mirrored
from examples.reference_policy.height_map import SHAPE, Array, cells_of, places_of
from examples.reference_policy.regions import Region
from examples.reference_policy.steps import Skill, Step, Turn
from examples.reference_policy.table_view import TableView

HALF = 28  # Cells from the middle of a patch to its edge.
CONTEXT = 12

_BEHIND = 0.045  # Metres from a pushed region's centre to the middle of its patch.


class Patches(NamedTuple):
    """A batch of the map's surroundings of a place, as the left arm has them."""

    heights: Tensor  # (B, 2, side, side): the region's own, and the others.
    middles: Tensor  # (B, 2)
    context: Tensor  # (B, CONTEXT): a direction, what the hand holds, the skill and the turn.


def grasp_patch(view: TableView, step: Step) -> Patches:
    """A batch of one. Its direction is that of the destination."""
    source = view.regions[step.source]
    heading = (step.destination - source.center) * (step.skill != Skill.HOLD)
    heading /= max(float(np.linalg.norm(heading)), 1e-6)
    middle = source.center - _BEHIND * heading * (step.skill == Skill.PUSH)
    return _patch(view, step, source, middle, [*mirrored(heading, step.arm), *np.zeros(6)])


def release_patch(view: TableView, step: Step, grasp: Hand) -> Patches:
    """A batch of one. Its direction is that across the fingers at the grasp."""
    source = view.regions[step.source]
    region = source if step.skill == Skill.PUSH else view.region_under(step.destination)
    hand = grasp.seen_by(step.arm)
    local = (source.points[:, :2] - hand.position[:2]) @ axes_of(hand.yaw)
    reach = np.sort([local.min(axis=0), local.max(axis=0)], axis=0) / 0.05
    height = (grasp.position[2] - max(source.floor - 0.004, 0)) / 0.03
    held = [*grasp.frame[:2, 0], height, source.points[:, 2].max() / 0.06, *np.abs(reach.ravel())]
    return _patch(view, step, region, region.center if region else step.destination, held)


def _patch(
    view: TableView, step: Step, region: Region | None, middle: Array, context: list[float]
) -> Patches:
    heights, cell = view.map.heights, cells_of(middle)
    layers = (
        [region.heights * region.mask, heights * ~region.mask] if region else [0 * heights, heights]
    )
    padded = np.pad(layers, ((0, 0), (2 * HALF, 2 * HALF), (2 * HALF, 2 * HALF)))
    x, y = np.clip(cell + HALF, 0, np.array(SHAPE) + 2 * HALF - 1)
    around = padded[:, x : x + 2 * HALF + 1, y : y + 2 * HALF + 1]
    flags = [step.skill == Skill.PLACE, step.skill == Skill.PUSH]
    flags += [step.turn == Turn.NONE, step.turn == Turn.QUARTER]
    columns = (
        around[..., ::-1] if step.arm == "right" else around,
        mirrored(places_of(cell), step.arm),
        [*context, *flags],
    )
    return Patches(*(torch.tensor(np.array([each])).float() for each in columns))
