"""Points in the world from several cameras, and the pixels that rise above the table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from instructmove_ros.geometry import Array
from instructmove_ros.rig.tracking.delay_alignment import Exposure
from instructmove_ros.rig.tracking.table_model import TableModel
from instructmove_ros.rig.tracking.views import CameraView, in_area

_LOW = 0.002  # The least height of a strap or a blade.
_SKIRT = np.ones((5, 5), np.uint8)  # Around an outline, where depth is smeared onto the table.
_SLOPE_DROP, _SLOPE_RUN = 3.0, 3.0  # In pixels' widths, within the skirt.
_CEILING = 0.55
_VOXEL = 0.004
_HIGH, _HIGH_VOXEL = 0.2, 0.012  # Up there are mostly arms, and close to the camera.
_WRIST_RANGE = 0.35  # A D405's noise passes 3 mm there.
_WRIST_NOISE = 0.006, 0.06  # The table's seeming height: metres, and more for the range's square.
_STEEPEST = 3.5  # Of a true surface: its change in range, for each metre across the picture.
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_CLUSTER_GAP = 0.013  # The distance within which points belong to one cluster.


@dataclass(frozen=True, eq=False)
class PointCloud:
    """Points (N, 3) in the world, with a row in each of the other fields for each point."""

    points: Array
    colors: Array
    view: Array  # The index of the view that the point came from.
    pixel: Array  # Its index in that view's flattened image.
    fixed: Array  # Whether that view's camera is fixed in the world.
    distinct: Array  # Whether its colour is none of the table's, or that is not known.
    clearance: Array  # Its distance from the arms, less what calibration may be off by.

    @classmethod
    def of(
        cls,
        views: Sequence[CameraView],
        pixels: Sequence[Array],
        exposures: Mapping[str, Exposure],
        tables: Mapping[str, TableModel],
    ) -> Self:
        """From some pixels of each view. The arms' own points stay, with no clearance."""
        pairs = list(zip(views, pixels, strict=True))
        points = [view.points(some) for view, some in pairs]
        shown = zip((exposures[view.camera.name] for view in views), points, strict=True)
        distances = np.concatenate([then.arms.distance(some) - then.doubt for then, some in shown])
        ranges = np.concatenate([view.depth.ravel()[some] for view, some in pairs])
        index = np.repeat(np.arange(len(views)), [len(some) for some in pixels])
        distinct = [
            tables[view.camera.name].distinct.ravel()[some]
            if view.camera.name in tables
            else np.ones(len(some), bool)
            for view, some in pairs
        ]
        return cls(
            points=np.concatenate(points),
            colors=np.concatenate([view.colors(some) for view, some in pairs]),
            view=index,
            pixel=np.concatenate(pixels),
            fixed=np.array([view.camera.arm is None for view in views])[index],
            distinct=np.concatenate(distinct),
            # A calibration is good to about 5 mm and half a degree.
            clearance=distances - 0.008 - 0.009 * ranges,
        )

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: Array | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    def clusters(self, min_size: int = 3, gap: float = _CLUSTER_GAP) -> Iterator[Array]:
        """The indices of each group of points that touch."""
        if len(self) < min_size:
            return
        # Where points are sparse, as on a small image, neighbours are further apart.
        tree = KDTree(self.points)
        spacing = np.median(tree.query(self.points[::4], 2)[0][:, 1])
        radius = np.clip(3 * spacing, gap, 2 * gap)
        pairs = tree.query_pairs(radius, output_type="ndarray")
        graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(self),) * 2)
        labels = connected_components(graph, directed=False)[1]
        for label in np.flatnonzero(np.bincount(labels) >= min_size):
            yield np.flatnonzero(labels == label)


def _flying(view: CameraView) -> Array:
    """A mask of the pixels that lie between a nearer and a farther surface, and on neither."""
    depth = view.depth
    step = depth * (_STEEPEST / view.intrinsics.fx)
    nearest = cv2.erode(np.where(depth > 0, depth, np.inf), _CROSS)
    return (depth - nearest > step) & (cv2.dilate(depth, _CROSS) - depth > step)


def _on_table(view: CameraView, table: TableModel) -> Array:
    """A mask of what stands on the table. Where it has a colour of its own, that is its outline."""
    colored = table.distinct & (view.heights > _LOW)
    beside = cv2.dilate(colored.view(np.uint8), _SKIRT).view(bool)
    mask = (colored | ((view.heights > table.noise_height) & ~beside)) & (view.depth > 0)
    # Within the outline too, depth slopes from a top edge to the table. Unlike a side of the
    # object, that slope lies both below and behind the edge.
    widths, distances = view.depth / view.intrinsics.fx, view.horizontal_distances
    below = cv2.dilate(view.heights * mask, _SKIRT) - view.heights > _SLOPE_DROP * widths
    nearest = cv2.erode(np.where(mask, distances, np.inf), _SKIRT)
    return mask & ~(below & (distances - nearest > _SLOPE_RUN * widths))


def raised_pixels(view: CameraView, table: TableModel | None) -> Array:
    """A pixel for each voxel above the table, of which only a fixed camera has a model."""
    if table:
        mask = _on_table(view, table)
    else:
        noise = _WRIST_NOISE[0] + _WRIST_NOISE[1] * view.depth**2
        mask = (view.heights > noise) & (view.depth < _WRIST_RANGE)
    mask &= (view.heights < _CEILING) & (view.depth > 0) & ~_flying(view)
    neighbours = cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False)
    pixels = np.flatnonzero(mask & (neighbours >= 3))
    points = view.points(pixels)
    inside = in_area(points)
    pixels, points = pixels[inside], points[inside]
    coarse = (points[:, 2:] > _HIGH) & (view.camera.arm is None)
    cells = np.floor(points / np.where(coarse, _HIGH_VOXEL, _VOXEL)).astype(np.int64)
    keys = cells @ (1 << 24, 1 << 12, 2) + coarse[:, 0]
    return pixels[np.unique(keys, return_index=True)[1]]
