"""Proposes the regions of the table that may each be one object, and follows them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from examples.reference_policy.height_map import CELL, Array, HeightMap, Observation, places_of
from examples.reference_policy.pictures import shades_at

MAX_REGIONS = 10

_LEAST_CELLS = 8
_SUPPORT_CELLS = 450  # A region that is smaller has nothing standing on it.
_RIM, _FRAGMENT_GAP = 3, 6  # Cells.
_STEPS = (0.004, 0.008, 0.014, 0.022)  # Metres above a support's floor, tried in turn.
_FOLLOWED = 6  # Cells by which a region may move between two looks.
_HALF_CELLS, _HALF_SHARE = 30, 0.22  # The least, of each of two things that touch.
_PLAIN, _UNLIKE = 0.08, 0.2  # Of the shares of red and green: within one, and between the two.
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

    @cached_property
    def _hull(self) -> Array:
        return cv2.convexHull(self.points[:, :2].astype(np.float32))

    def surrounds(self, place: Array) -> bool:
        return cv2.pointPolygonTest(self._hull, place[:2].tolist(), measureDist=True) > -CELL

    @property
    def shape(self) -> Array:
        """Some numbers, each of about 1, that tell a box from a cylinder or a ball."""
        (width, length), heights = self._rectangle[1], self.points[:, 2] - self.floor
        top = max(np.quantile(heights, 0.95), 0.002)
        border = CELL * (cv2.arcLength(self._hull, closed=True) / 2 + CELL)
        outline = cv2.contourArea(self._hull) + border
        ratios = outline / (width * length), width / length, (heights > 0.85 * top).mean()
        return np.array([*np.log(np.array([width, length, top]) / 0.06), *4 * np.array(ratios) - 3])


def propose(table: HeightMap, first: Observation) -> list[Region]:
    """The map's islands, what stands on the large ones, and their halves, the largest first."""
    regions = []
    islands = _islands(table.heights > 0)
    for mask in (mask for mask in islands if not _is_fragment(mask, islands)):
        standing = _standing_on(mask, table) if mask.sum() > _SUPPORT_CELLS else []
        for each in standing:
            mask &= ~each.mask
        whole = Region(mask, table.heights)
        regions += [whole, *(standing or _halves(whole, first))]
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


def _halves(whole: Region, first: Observation) -> list[Region]:
    """Two things of plain and unlike colours that touch, if the region may be that."""
    hues = shades_at(whole.points, first)[:, :2]
    along = hues @ np.linalg.svd(hues - hues.mean(axis=0), full_matrices=False)[2][0]
    is_upper = along > np.quantile(along, [0.1, 0.9]).mean()
    halves, middles, least = [], [], max(_HALF_SHARE * len(hues), _HALF_CELLS)
    for is_own in (is_upper, ~is_upper):
        if is_own.sum() < _HALF_CELLS:
            return []
        middles.append(np.median(hues[is_own], axis=0))
        mask = np.zeros_like(whole.mask)
        mask[whole.mask] = np.linalg.norm(hues - middles[-1], axis=1) < _PLAIN
        solid = _islands(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SQUARE) > 0)
        halves += [each for each in solid if each.sum() > least][:1]
    are_two = len(halves) == 2 and np.linalg.norm(middles[0] - middles[1]) > _UNLIKE
    return [Region(mask, whole.heights) for mask in halves] if are_two else []


def _filled(mask: Array) -> Array:
    """The convex hull of a mask, so with the places that something hides."""
    hull = cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, (1,)) > 0


def _grown(mask: Array, cells: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), _SQUARE, iterations=cells) > 0
