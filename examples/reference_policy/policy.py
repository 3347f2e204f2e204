"""The reference policy: `--policy examples.reference_policy.policy:Policy`."""

from pathlib import Path

import numpy as np
import torch

from examples.reference_policy.attempt import Attempt
from examples.reference_policy.encoder import Encoder
from examples.reference_policy.hand_poses import ARMS, Hand
from examples.reference_policy.height_map import Array, Observation
from examples.reference_policy.networks import MANIFEST, Networks
from examples.reference_policy.selector import Scenes, describe
from examples.reference_policy.table_view import TableView

WEIGHTS = Path(__file__).with_name("weights")


class Policy:
    """Chooses its steps at an episode's first look, and looks again before each short chunk."""

    def __init__(self, weights: str = str(WEIGHTS)) -> None:
        torch.set_num_threads(1)  # More are slower beside a rig's nodes, or other workers.
        self.manifest = Path(weights, MANIFEST)
        self._networks, self._encoder = Networks.load(Path(weights)), Encoder(Path(weights))
        self.reset()

    def reset(self) -> None:
        self._instruction = ""
        self._attempts: list[Attempt] = []
        self._targets: dict[str, Hand] = {}

    @torch.no_grad()
    def act(self, observation: Observation) -> Array:
        if not self._attempts or self._instruction != observation.instruction:
            self._instruction = observation.instruction
            self._targets = {arm: Hand.of(observation, arm) for arm in ARMS}
            self._attempts = self._choose(observation)
        if len(self._attempts) > 1 and self._attempts[0].is_over:
            del self._attempts[0]
        chunk = [self._targets]
        if self._attempts:
            arm = self._attempts[0].step.arm
            chunk = [self._targets | {arm: each} for each in self._attempts[0].act(observation)]
        self._targets = chunk[-1]
        return np.array([np.concatenate([row[arm].row() for arm in ARMS]) for row in chunk])

    def _choose(self, first: Observation) -> list[Attempt]:
        view = TableView(first)
        if not view.regions:
            return []
        columns = describe(first, view.regions, self._encoder)
        regions = {name: torch.from_numpy(rows)[None] for name, rows in columns.items()}
        scene = Scenes(self._encoder.words(first.instruction)[None], **regions)
        steps = self._networks.selector(scene).steps()
        return [Attempt(step, first, view, self._networks) for step in steps]
