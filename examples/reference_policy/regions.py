"""Proposes the regions of the table that may each be one object, and follows them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from examples.reference_policy.height_map import CELL, Array, HeightMap, Observation, places_of

MAX_REGIONS = 10

_LEAST_CELLS = 8
_SUPPORT_CELLS = 450  # A region that is smaller has nothing standing on it.
_RIM, _FRAGMENT_GAP = 3, 6  # Cells.
_STEPS = (0.004, 0.008, 0.014, 0.022)  # Metres above a support's floor, tried in turn.
_FOLLOWED = 6  # Cells by which a region may move between two looks.
_MARGIN = 1.3  # A crop's side, over that of the region in the picture.
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Region:
    """Some cells of the map, with their heights when it was last seen."""

    mask: Array
    heights: Array
    floor: float = 0.0
    """The height above which its cells differ from what it stands on."""

    @cached_property
    def points(self) -> Array:
        return np.column_stack([places_of(np.argwhere(self.mask)), self.heights[self.mask]])

    @cached_property
    def _rectangle(self) -> tuple[Array, Array]:
        center, sides, _ = cv2.minAreaRect(self.points[:, :2].astype(np.float32))
        return np.array(center), np.sort(sides) + CELL

    @property
    def center(self) -> Array:
        return self._rectangle[0]

    @property
    def shape(self) -> Array:
        """Some numbers, each of about 1, that tell a box from a cylinder or a ball."""
        (width, length), heights = self._rectangle[1], self.points[:, 2] - self.floor
        top = max(np.quantile(heights, 0.95), 0.002)
        hull = cv2.convexHull(self.points[:, :2].astype(np.float32))
        outline = cv2.contourArea(hull) + CELL * (cv2.arcLength(hull, closed=True) / 2 + CELL)
        ratios = outline / (width * length), width / length, (heights > 0.85 * top).mean()
        return np.array([*np.log(np.array([width, length, top]) / 0.06), *4 * np.array(ratios) - 3])


def propose(table: HeightMap) -> list[Region]:
    """The map's islands, and what stands on the large ones, the largest first."""
    regions = []
    islands = _islands(table.heights > 0)
    for mask in (mask for mask in islands if not _is_fragment(mask, islands)):
        standing = _standing_on(mask, table) if mask.sum() > _SUPPORT_CELLS else []
        for each in standing:
            mask &= ~each.mask
        regions += [Region(mask, table.heights), *standing]
    return sorted(regions, key=lambda region: -region.mask.sum())[:MAX_REGIONS]


def follow(region: Region, others: list[Region], table: HeightMap) -> Region:
    """The region as the map now has it: the island nearest to it that is none of the others."""
    raised = table.heights > region.floor
    for other in others:
        if not (region.floor and _filled(other.mask)[region.mask].any()):
            raised &= ~_grown(other.mask, 1) | region.mask
    islands = _islands(raised)
    if not islands:
        return region
    near = _grown(region.mask, _FOLLOWED)
    distances = ndimage.distance_transform_edt(~region.mask)
    mask = max(islands, key=lambda each: (each & near).sum() - distances[each].min())
    return Region(mask, table.heights, region.floor)


def crop(region: Region, observation: Observation) -> Array:
    """A square around the region, from the camera that shows it best."""
    points = np.vstack([region.points, region.points * (1, 1, 0) + (0, 0, region.floor)])
    options = []
    for camera, image in observation.images.items():
        pose, size = observation.poses[camera], np.array(image.shape[1::-1])
        local = (points - pose[:3, 3]) @ pose[:3, :3]
        pixels = (local @ observation.intrinsics[camera].T)[:, :2] / np.maximum(local[:, 2:], 0.01)
        inside = ((pixels > 0) & (pixels < size - 1)).all(axis=1)
        columns, rows = np.clip(pixels.round().astype(int), 0, size - 1).T
        depth = observation.depths[camera][rows, columns] / 1000
        shown = (inside & ((depth == 0) | (depth > 0.7 * local[:, 2]))).mean()
        low, high = pixels.min(axis=0) - 1, pixels.max(axis=0) + 2
        side = int(np.clip(_MARGIN * (high - low).max(), 16, size.min()))
        left, top = np.clip((low + high - side) / 2, 0, size - side).astype(int)
        options.append((shown**8 * side, image[top : top + side, left : left + side]))
    return max(options, key=lambda option: option[0])[1]


def _islands(mask: Array) -> list[Array]:
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(closed)
    return [labels == n for n in range(1, count) if stats[n, cv2.CC_STAT_AREA] >= _LEAST_CELLS]


def _is_fragment(mask: Array, islands: list[Array]) -> bool:
    """Whether it is a sliver beside a much larger island, as noisy depth leaves them."""
    if cv2.erode(mask.view(np.uint8), _SQUARE).any():
        return False
    around = _grown(mask, _FRAGMENT_GAP)
    return any(other.sum() > 3 * mask.sum() and other[around].any() for other in islands)


def _standing_on(mask: Array, table: HeightMap) -> list[Region]:
    """The islands that rise from a region's floor, and that are no part of its rim."""
    whole = _filled(mask)
    inner = ~_grown(~whole, _RIM)
    if (mask & inner).sum() < _SUPPORT_CELLS / 3:
        return []
    floor = np.quantile(table.heights[mask & inner], 0.2)
    if floor > 0.025:
        return []
    found: list[Region] = []
    for step in (step for step in _STEPS if step > table.noise):
        level = float(floor + step)
        for island in _islands(whole & (table.heights > level)):
            is_new = not any((island & each.mask).any() for each in found)
            if is_new and inner[island].mean() > 0.8 and island.sum() < whole.sum() / 3:
                found.append(Region(island, table.heights, level))
    return found


def _filled(mask: Array) -> Array:
    """The convex hull of a mask, so with the places that something hides."""
    hull = cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, (1,)) > 0


def _grown(mask: Array, cells: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), _SQUARE, iterations=cells) > 0
