"""What the cameras and the joint states measure at one instant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.rig.tracking.arms import ArmShapes
from instructmove_ros.rig.tracking.delay_alignment import Exposure
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.table_model import TableModel
from instructmove_ros.rig.tracking.track import SAME_COLOR, Track
from instructmove_ros.rig.tracking.views import CameraView

FIXED_ERROR, WRIST_ERROR = 0.005, 0.012
"""How far a point may seem to be from where a fixed camera first saw it."""
_ABOVE_TABLE = 0.005
LATENCY = 0.02
"""Seconds by which an image's stamp and the joints' may disagree."""


class SensedHand(NamedTuple):
    """A gripper's grasp frame, its opening in metres, and its speed in m/s."""

    frame: Array
    opening: float
    speed: float = 0
    squeezing: bool = False
    """Whether the fingers' last move was to close."""
    closing: bool = False
    """Whether they have made that move just now."""
    stopped_at: float | None = None
    """Their opening after their last move."""

    def after(self, last: Self, seconds: float) -> Self:
        """This hand, with its speed and its fingers' moves worked out from an earlier reading."""
        before = last.opening if last.stopped_at is None else last.stopped_at
        has_moved = abs(self.opening - before) > 0.001
        return self._replace(
            speed=float(np.linalg.norm(self.frame[:3, 3] - last.frame[:3, 3])) / seconds,
            squeezing=self.opening < before if has_moved else last.squeezing,
            closing=has_moved and self.opening < before,
            stopped_at=self.opening if has_moved else before,
        )


@dataclass(frozen=True, eq=False)
class SensedScene:
    """One instant's views, hands and arms. `raised` is all points above the table, arms too."""

    time: float
    views: Sequence[CameraView]
    hands: dict[str, SensedHand]
    arms: ArmShapes
    raised: PointCloud
    exposures: Mapping[str, Exposure]
    """By camera. A picture may show a moment up to half a period from `time`."""
    tables: Mapping[str, TableModel]
    """By camera, for the fixed ones."""

    def wrist_view(self, arm: str) -> int | None:
        return next((i for i, view in enumerate(self.views) if view.camera.arm == arm), None)

    def visibility(self, track: Track, *, fixed_only: bool = False) -> tuple[float, float]:
        """The shares of an object's surface that a camera finds, and that are seen to be gone."""
        points = track.surface_in_world
        present, gone = np.zeros((2, len(points)), bool)
        for view in self.views:
            table = self.tables.get(view.camera.name)
            if table or not fixed_only:
                found, missing = _evidence(view, table, track, points, self.error_of(view))
                present, gone = present | found, gone | missing
        count = max(len(points), 1)
        return present.sum() / count, (gone & ~present).sum() / count

    def error_of(self, view: CameraView) -> float:
        arm = view.camera.arm
        if arm is None:
            return FIXED_ERROR
        doubt = self.exposures[view.camera.name].doubt
        return WRIST_ERROR + max(LATENCY * self.hands[arm].speed, doubt)


def _evidence(
    view: CameraView, table: TableModel | None, track: Track, points: Array, error: float
) -> tuple[Array, Array]:
    """Masks of the points that one view finds, and sees to be gone.

    Colour overrules depth, which misses thin things, and reads beyond shiny ones.
    """
    depth = view.check_depth(to_local(view.frame, points), error)
    if table is None:  # Within a wrist camera's error, the table would pass for what lay on it.
        return depth.present & (view.heights.ravel()[depth.pixels] > _ABOVE_TABLE), depth.gone
    alike = track.color_distance(view.colors(depth.pixels)) < SAME_COLOR
    if not track.distinct:  # At the table's depth, only a flat thing's colour shows it.
        changed = depth.present & ~alike & track.flat
        return depth.present & ~changed, depth.gone | changed
    bare = ~table.beside_distinct.ravel()[depth.pixels] & ~depth.hidden
    alike &= table.distinct.ravel()[depth.pixels]
    return depth.present & ~bare, bare | (depth.gone & (track.disturbed | ~alike))
