"""All the learned weights, and their file."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import nn

from examples.reference_policy.controller import Controller
from examples.reference_policy.pose_scorer import PoseScorer
from examples.reference_policy.selector import Selector

MANIFEST = "instructmove.json"

_FILE = "networks.safetensors"


class Networks(nn.Module):
    """What is chosen, where the hand takes it and lets it go, and how the hand gets there."""

    def __init__(self) -> None:
        super().__init__()
        self.grasp, self.release = PoseScorer(), PoseScorer()
        self.controller, self.selector = Controller(), Selector()

    @classmethod
    def load(cls, folder: Path) -> "Networks":
        networks = cls()
        networks.load_state_dict(load_file(folder / _FILE))
        return networks.eval()

    def save(self, folder: Path) -> None:
        save_file({name: each.half() for name, each in self.state_dict().items()}, folder / _FILE)
