"""All that the cameras and the joint states say about one instant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.tracking.arms import ArmShapes
from instructmove_ros.tracking.cloud import Cloud
from instructmove_ros.tracking.views import View

FIXED_ERROR, WRIST_ERROR = 0.005, 0.012
"""How far a point may seem to be from where a fixed camera first saw it."""


class Hand(NamedTuple):
    frame: Array
    opening: float
    speed: float


@dataclass(frozen=True, eq=False)
class Scene:
    time: float
    views: Sequence[View]
    hands: dict[str, Hand]
    arms: ArmShapes
    raised: Cloud
    """With the arms."""

    def wrist_view(self, arm: str) -> int | None:
        return next((i for i, view in enumerate(self.views) if view.camera.arm == arm), None)

    def shares(self, points: Array, *, fixed_only: bool = False) -> tuple[float, float]:
        """The shares of the points that some camera finds, and that one sees past and none finds."""
        there, gone = np.zeros((2, len(points)), bool)
        for view in self.views:
            if view.camera.arm is None or not fixed_only:
                error = self.error_of(view)
                testimony = view.testify(to_local(view.frame, points), error)
                there, gone = there | testimony.there, gone | testimony.gone
        count = max(len(points), 1)
        return there.sum() / count, (gone & ~there).sum() / count

    def error_of(self, view: View) -> float:
        arm = view.camera.arm
        # A picture's stamp and the joints' may disagree by some 20 ms.
        return FIXED_ERROR if arm is None else WRIST_ERROR + 0.02 * self.hands[arm].speed
