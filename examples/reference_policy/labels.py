"""Turns a demonstration into training examples. Every label comes from what its hands did."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor

from examples.reference_policy.controller import (
    CHUNK,
    CLOSED,
    Progress,
    inputs_of,
    is_clear,
    outputs_of,
)
from examples.reference_policy.dataset import Episode
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.hand_poses import ARMS, Hand
from examples.reference_policy.height_map import Array
from examples.reference_policy.pose_scorer import CONTEXT, Patches, holding, truth_of
from examples.reference_policy.selector import Scenes
from examples.reference_policy.table_view import TableView

_LOOKS = 4  # Rows between two looks, as in a trial.
_AT_REGION = 0.025  # Metres.
_CLOSING = 0.006  # Metres in a row. The fingers narrow more slowly on their way to an object.


class Chosen(NamedTuple):
    """The labels of a scene. `place` is -1 if nothing was put anywhere."""

    pick: int
    place: int
    is_right_arm: bool


@dataclass
class Examples:
    """Inputs and labels for each network."""

    choices: list[tuple[Scenes, Chosen]] = field(default_factory=list)
    grasps: list[tuple[Patches, Tensor]] = field(default_factory=list)
    releases: list[tuple[Patches, Tensor]] = field(default_factory=list)
    motions: list[tuple[Array, Array]] = field(default_factory=list)

    def add(self, episode: Episode, encoder: Encoder) -> bool:
        """Adds an episode's. False if it grasps nothing that was proposed as a region."""
        arm = min(ARMS, key=lambda arm: min(each.opening for each in episode.commands[arm]))
        hands, commands = (
            [h.seen_by(arm) for h in of[arm]] for of in (episode.hands, episode.commands)
        )
        grasps, release = _key_poses(commands)
        if not grasps:
            return False
        start, grasp = next(iter(grasps.items()))
        looks = [0, *(n for n in range(_LOOKS, start, _LOOKS) if is_clear(hands[n], grasp))]
        rows = episode.rows(looks)
        view = TableView(first := next(rows))
        if not view.regions:
            return False
        pick, away = view.region_at(grasp.seen_by(arm).position, largest=False)
        if away > _AT_REGION:
            return False
        place = view.region_at(release.seen_by(arm).position, largest=True)[0] if release else -1
        self.choices.append(
            (Scenes.of(first, view.regions, encoder), Chosen(pick, place, arm == "right"))
        )
        self._add_poses(view, arm, pick, grasp, place, release)
        for row in rows:
            view.look_again(row, arm, pick)
            self._add_poses(view, arm, pick, grasp, place, release)
        self._add_motions(hands, commands, grasps, release, view.top)
        return True

    def _add_poses(
        self, view: TableView, arm: str, pick: int, grasp: Hand, place: int, release: Hand | None
    ) -> None:
        thing = view.regions[pick]
        patch = Patches.of(thing, view.map, arm, np.zeros(CONTEXT))
        self.grasps.append((patch, truth_of(grasp, patch)))
        if release:
            patch = Patches.of(view.regions[place], view.map, arm, holding(grasp, thing, arm))
            self.releases.append((patch, truth_of(release, patch)))

    def _add_motions(
        self,
        hands: list[Hand],
        commands: list[Hand],
        grasps: dict[int, Hand],
        release: Hand | None,
        top: float,
    ) -> None:
        """The episode's end is repeated, so that the policy learns to stay there."""
        hands = hands + [hands[-1]._replace(frame=commands[-1].frame)] * 3
        commands = [hands[0], *commands, *[commands[-1]] * (CHUNK + 3)]
        progress, grasp = Progress(), next(iter(grasps.values()))
        for index, hand in enumerate(hands):
            progress.update(hand, commands[index], grasp, release)
            if progress.is_reaching:
                grasp = next((pose for at, pose in grasps.items() if at >= index), grasp)
            inputs = inputs_of(hand, commands[index], grasp, release, progress, top)
            self.motions.append((inputs, outputs_of(hand, commands[index + 1 :][:CHUNK])))


def _key_poses(commands: list[Hand]) -> tuple[dict[int, Hand], Hand | None]:
    """Each grasp, by the row at which it has closed, and the pose of letting go at the end."""
    openings = np.array([command.opening for command in commands])
    squeezing, grasps = openings < CLOSED, {}
    for closed in np.flatnonzero(squeezing[1:] & ~squeezing[:-1]) + 1:
        start = int(closed) - 1
        while start and openings[start - 1] - openings[start] > _CLOSING:
            start -= 1
        widest = openings[max(start - 1, 0)]
        grasps[int(closed)] = Hand(commands[start + 1].frame, widest)
    if not grasps or squeezing[-1]:
        return grasps, None
    return grasps, commands[np.flatnonzero(squeezing)[-1] + 1]._replace(opening=0.0)
