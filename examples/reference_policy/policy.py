"""The reference policy: `--policy examples.reference_policy.policy:Policy`."""

from pathlib import Path

import numpy as np
import torch

from examples.reference_policy.controller import Progress, inputs_of, is_clear
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.hand_poses import ARMS, Hand
from examples.reference_policy.height_map import Array, Observation
from examples.reference_policy.networks import Networks
from examples.reference_policy.pose_scorer import CONTEXT, Patches, holding
from examples.reference_policy.selector import Scenes
from examples.reference_policy.table_view import TableView

WEIGHTS = Path(__file__).with_name("weights")

_PLAYED = 4  # Rows of each chunk.
_WIDEST = 0.1  # Metres.


class Policy:
    """Chooses at an episode's first look, and then looks again before each short chunk."""

    def __init__(self, weights: str = str(WEIGHTS)) -> None:
        self.manifest = Path(weights, "instructmove.json")
        self._networks, self._encoder = Networks.load(Path(weights)), Encoder()
        self._attempt: Attempt | None = None

    def reset(self) -> None:
        self._attempt = None

    def act(self, observation: Observation) -> Array:
        if self._attempt is None or self._attempt.instruction != observation.instruction:
            view = TableView(observation)
            if not view.regions:
                return np.concatenate([_hand(observation, arm).row() for arm in ARMS])
            self._attempt = Attempt(observation, view, self._networks, self._encoder)
        return self._attempt.act(observation)


class Attempt:
    """One instruction being carried out. Its poses are as the left arm would have them."""

    def __init__(
        self, first: Observation, view: TableView, networks: Networks, encoder: Encoder
    ) -> None:
        self.instruction, self._view, self._networks = first.instruction, view, networks
        with torch.no_grad():
            choice = networks.selector(Scenes.of(first, view.regions, encoder))
        self._pick = int(choice.pick.argmax())
        choice.place[0, self._pick] = -np.inf
        self._place = int(choice.place.argmax()) if choice.is_placed > 0 else None
        self._arm = ARMS[int(choice.is_right_arm[0, self._pick] > 0)]
        self._resting = {arm: _hand(first, arm).row() for arm in ARMS}
        self._command, self._progress = _hand(first, self._arm).seen_by(self._arm), Progress()
        self._grasp, self._release = self._aim(None, None)

    def act(self, observation: Observation) -> Array:
        arm, progress = self._arm, self._progress
        hand = _hand(observation, arm).seen_by(arm)
        progress.update(hand, self._command, self._grasp, self._release)
        if progress.is_reaching and is_clear(hand, self._grasp):
            self._view.look_again(observation, arm, self._pick)
            self._grasp, self._release = self._aim(self._grasp, self._release)
        inputs = inputs_of(
            hand, self._command, self._grasp, self._release, progress, self._view.top
        )
        commands = self._networks.controller.commands(hand, inputs, _WIDEST)[:_PLAYED]
        self._command = commands[-1]
        rows = [self._resting | {arm: command.seen_by(arm).row()} for command in commands]
        return np.array([np.concatenate([row[arm] for arm in ARMS]) for row in rows])

    def _aim(self, grasp: Hand | None, release: Hand | None) -> tuple[Hand, Hand | None]:
        """The poses for the grasp and for letting go, given the last ones."""
        view, arm, thing = self._view, self._arm, self._view.regions[self._pick]
        grasp = self._networks.grasp.best(
            Patches.of(thing, view.map, arm, np.zeros(CONTEXT)), grasp
        )
        if self._place is None:
            return grasp, None
        patch = Patches.of(view.regions[self._place], view.map, arm, holding(grasp, thing, arm))
        return grasp, self._networks.release.best(patch, release)


def _hand(observation: Observation, arm: str) -> Hand:
    opening = observation.state.reshape(len(ARMS), -1)[ARMS.index(arm), -1]
    return Hand(observation.hands[arm], float(opening))
