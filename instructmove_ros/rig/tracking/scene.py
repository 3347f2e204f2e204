"""All that the cameras and the joint states say about one instant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.rig.tracking.arms import ArmShapes
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.views import CameraView

FIXED_ERROR, WRIST_ERROR = 0.005, 0.012
"""How far a point may seem to be from where a fixed camera first saw it."""
LATENCY = 0.02
"""Seconds by which an image's stamp and the joints' may disagree."""


class SensedHand(NamedTuple):
    frame: Array
    opening: float
    speed: float = 0
    squeezing: bool = False
    """Whether the fingers' last move was to close."""

    def after(self, last: Self, seconds: float) -> Self:
        change = self.opening - last.opening
        return self._replace(
            speed=float(np.linalg.norm(self.frame[:3, 3] - last.frame[:3, 3])) / seconds,
            squeezing=change < 0 if abs(change) > 0.001 else last.squeezing,
        )


@dataclass(frozen=True, eq=False)
class SensedScene:
    time: float
    views: Sequence[CameraView]
    hands: dict[str, SensedHand]
    arms: ArmShapes
    raised: PointCloud
    """With the arms."""

    def wrist_view(self, arm: str) -> int | None:
        return next((i for i, view in enumerate(self.views) if view.camera.arm == arm), None)

    def shares(self, points: Array) -> tuple[float, float]:
        """Those of the points that a camera finds, and of those that are seen to be gone."""
        there, gone = np.zeros((2, len(points)), bool)
        for view in self.views:
            testimony = view.testify(to_local(view.frame, points), self.error_of(view))
            there, gone = there | testimony.there, gone | testimony.gone
        count = max(len(points), 1)
        return there.sum() / count, (gone & ~there).sum() / count

    def error_of(self, view: CameraView) -> float:
        arm = view.camera.arm
        return FIXED_ERROR if arm is None else WRIST_ERROR + LATENCY * self.hands[arm].speed
