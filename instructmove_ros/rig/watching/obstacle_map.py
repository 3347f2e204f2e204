"""What stands on the table, as boxes for the planner."""

import numpy as np

from instructmove_ros.geometry import Array, transform
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.rig.tracking.views import in_area
from instructmove_ros.rig.watching.foreground import ON_TABLE, Cluster, Foreground
from instructmove_ros.rig.watching.hand_detector import ROUGH_MARGIN, is_held

_CELL = 0.1  # Metres. Each square of the table with something on it gets one box.
_PADDING = 0.01
_UNSEEN = 0.06  # Metres by which something in the air may go on below what shows of it.
_BASE_RADIUS = 0.12  # Metres around a base, where its clamps and plugs are.
_OVERHANG = 0.1  # Metres by which an object may reach beyond what shows of its foot.
_MIN_POINTS = 3


class ObstacleMap:
    """One fixed camera's last sight of each pixel, so it remembers what an arm now hides."""

    def __init__(self, bases: Array) -> None:
        """`bases` (N, 3) are where the arms stand."""
        self._bases = bases
        self._columns = np.zeros((0, 4))
        """For each pixel, a point and the height from which it is solid; NaN where it is free."""

    def update(self, foreground: Foreground, grips: Array) -> None:
        """`grips` (N, 3) are the pads that may hold something."""
        if len(self._columns) != len(foreground.depth):
            self._columns = np.full((len(foreground.depth), 4), np.nan)
        self._columns[foreground.depth > 0] = np.nan
        for cluster in foreground.clusters:
            kept = self._is_obstacle(cluster, grips)
            points = cluster.points[kept]
            bottom = points[:, 2] - _UNSEEN if cluster.airborne else np.zeros(len(points))
            self._columns[cluster.pixels[kept]] = np.column_stack([points, bottom])

    @property
    def boxes(self) -> list[Box]:
        columns = self._columns[~np.isnan(self._columns[:, 0])]
        cells = np.floor(columns[:, :2] / _CELL) @ (1000, 2) + (columns[:, 3] > 0)
        boxes = []
        for cell in np.unique(cells):
            if len(own := columns[cells == cell]) >= _MIN_POINTS:
                least = np.append(own[:, :2].min(axis=0) - _PADDING, own[:, 3].min())
                greatest = own[:, :3].max(axis=0) + _PADDING
                boxes.append(Box(transform((least + greatest) / 2), greatest - least))
        return boxes

    def _is_obstacle(self, cluster: Cluster, grips: Array) -> Array:
        """Near an arm, only what stands on the table: not a cable, nor what a gripper holds."""
        points = cluster.points
        from_bases = np.linalg.norm(points[:, None, :2] - self._bases[:, :2], axis=2).min(axis=1)
        kept = from_bases > _BASE_RADIUS
        foot = points[kept & (points[:, 2] < ON_TABLE), :2]
        is_far = (cluster.clearance > ROUGH_MARGIN) & ~is_held(points, grips)
        if not len(foot):
            return kept & is_far & cluster.thick.any()
        least, greatest = foot.min(axis=0) - _OVERHANG, foot.max(axis=0) + _OVERHANG
        stands = in_area(points, np.array([least, greatest])) & cluster.thick.any()
        return kept & (is_far | stands)
