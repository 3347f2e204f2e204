"""The class that `instructmove serve` runs. It looks once, and answers with the whole pick."""

import os
from pathlib import Path

import numpy as np
import torch
from scipy.interpolate import PchipInterpolator

from examples.small_policy.hand import CAMERA, KNOT_RATE, KNOTS, ROBOT, configurations_of, hand_rows
from examples.small_policy.networks import Picker
from instructmove_ros.data.resampling import ticks
from instructmove_ros.geometry import Array
from instructmove_ros.policies.policy import Observation

_CHUNK = 5.0  # Seconds. The last pose is held, since a lift must last before it counts.


class Policy:
    """Runs the model in the file that the environment variable SMALL_POLICY names."""

    cameras = (CAMERA,)

    def __init__(self) -> None:
        torch.set_num_threads(1)
        self._model = Picker.load(Path(os.environ.get("SMALL_POLICY", "runs/small/model.npz")))
        self.manifest = self._model.manifest

    @torch.no_grad()
    def act(self, observation: Observation) -> Array:
        state, mover = self.manifest.from_policy(observation.state), self._model.mover
        point = self._model.point(observation.images[CAMERA], observation.instruction)
        points = torch.tensor(point[None]).float()
        chosen = mover.choose_arm(points).argmax(dim=1)
        arm = list(ROBOT.arms.values())[int(chosen)]
        start = hand_rows(arm, state[arm.span])
        path = mover(points, chosen, torch.tensor(start[None]).float())[0].numpy()

        knots = np.vstack([state[arm.span], configurations_of(arm, path[1:].astype(float))])
        times = np.arange(KNOTS) / KNOT_RATE
        instants = np.minimum(ticks(_CHUNK, self.manifest.rate), times[-1])
        chunk = np.tile(state, (len(instants), 1))
        chunk[:, arm.span] = PchipInterpolator(times, knots)(instants)
        return self.manifest.to_policy(chunk)
