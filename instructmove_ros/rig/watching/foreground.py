"""What a fixed depth camera sees above the table, apart from the arms, in connected clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.rig.tracking.views import CameraView, in_area
from instructmove_ros.robot.embodiment import Robot

ON_TABLE = 0.05
"""Metres up to which a cluster's lowest point may stand on the table."""

_FOCAL = 80  # Pixels after downsampling, so one covers about a centimetre of the table.
_AREA = np.array([(-0.1, -0.8), (1.0, 0.8)])
_LOWEST, _HIGHEST = 0.025, 0.8  # Metres above the table.
_ARM_SKIN = 0.02  # Metres around the arms' spheres that count as the arms.
_STEP = 0.025, 3  # Metres, and pixel widths, of depth between neighbours on one surface.
_HALF_THICKNESS = 0.012  # Metres. A cable has less, and a wrist twice as much.
_CORE_SHARE = 0.08  # A cluster with a smaller core is a cable that bends or crosses itself.
_MIN_PIXELS = 4
_BORDER = 2  # Pixels.
_SHADOW = np.ones((7, 21), np.uint8)  # Pixels around an arm that it may leave without a reading.
_BASELINE = 0.1  # Metres between the imagers, at most.
_UNDERSIDE = 0.08, 0.02  # Heights: of points that may have air under them, and of that air.
_MIN_UNDERSIDE = 0.001  # Square metres.
_STRAY_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Cluster:
    """Connected points (N, 3) in the world, with a row in each other array for each point."""

    points: Array
    pixels: Array
    """Indices into the flattened image."""
    areas: Array
    """Square metres that each pixel covers, across its ray."""
    thick: Array
    """Whether it is in the core of something thicker than a cable."""
    clearance: Array
    """Metres from the nearest arm."""
    at_border: Array
    """Whether it is at the edge of what the camera measures."""
    at_arm: Array
    """Whether it is next to an arm in the picture, behind which its cluster may go on."""
    airborne: bool
    """Whether it has no point on the table, and the camera sees through under it."""


@dataclass(frozen=True, eq=False)
class Foreground:
    """One downsampled depth image, and its clusters."""

    depth: Array
    """Flattened, in metres, and 0 for the arms and where there is no reading."""
    clusters: list[Cluster]

    @classmethod
    def of(cls, view: CameraView, robot: Robot, states: Array) -> Self:
        """`states` (N, joints) are those at which the image may have been taken."""
        view = _downsampled(view)
        heights, depth = view.heights.ravel(), view.depth.ravel().copy()
        pixels = np.flatnonzero((depth > 0) & (heights > _LOWEST) & (heights < _HIGHEST))
        pixels = pixels[in_area(view.points(pixels), _AREA)]
        clearance = _arm_distances(view.points(pixels), robot, states)
        is_arm = clearance < _ARM_SKIN
        depth[pixels[is_arm]] = 0
        rest, arms = pixels[~is_arm], pixels[is_arm]
        return cls(depth, list(_clusters(view, rest, clearance[~is_arm], arms)))


def _downsampled(view: CameraView) -> CameraView:
    """A smaller view. Its median filter fills small holes, and removes flying pixels."""
    step = max(round(view.intrinsics.fx / _FOCAL), 1)
    depth = np.ascontiguousarray(cv2.medianBlur(view.depth, 3)[::step, ::step])
    intrinsics = view.intrinsics.subsampled(step, (depth.shape[1], depth.shape[0]))
    return replace(view, intrinsics=intrinsics, depth=depth, color=view.color[::step, ::step])


def _arm_distances(points: Array, robot: Robot, states: Array) -> Array:
    """From each point to wherever an arm may have been when the image was taken."""
    spheres = []
    for arm in robot.arms.values():
        centers = arm.spheres(states[:, arm.span])
        distinct = np.linalg.norm(centers - centers[0], axis=2) > _ARM_SKIN / 2
        distinct[0] = True
        radii = np.broadcast_to(arm.collision.radii, distinct.shape)
        spheres.append(np.column_stack([centers[distinct], radii[distinct]]))
    centers, radii = np.vstack(spheres)[:, :3], np.vstack(spheres)[:, 3]
    # One product finds the sphere of least power for each point, which is about the nearest.
    weights = np.vstack([-2 * centers.T, (centers**2).sum(axis=1) - radii**2]).astype(np.float32)
    terms = np.column_stack([points, np.ones(len(points))]).astype(np.float32)
    nearest = (terms @ weights).argmin(axis=1)
    return np.linalg.norm(points - centers[nearest], axis=1) - radii[nearest]


def _clusters(view: CameraView, pixels: Array, clearance: Array, arms: Array) -> Iterator[Cluster]:
    if not len(pixels):
        return
    points, widths = view.points(pixels), view.depth.ravel()[pixels] / view.intrinsics.fx
    at_border = _at_border(view.depth, pixels, widths)
    at_arm = cv2.dilate(_mask(view.depth.shape, arms), _SHADOW).ravel()[pixels] > 0
    labels = _labels(view, pixels, widths)
    for label in np.flatnonzero(np.bincount(labels) >= _MIN_PIXELS):
        own = np.flatnonzero(labels == label)
        areas, thick = widths[own] ** 2, _core(view.depth.shape, pixels[own], widths[own])
        yield Cluster(
            points[own],
            pixels[own],
            areas,
            thick,
            clearance[own],
            at_border=at_border[own],
            at_arm=at_arm[own],
            airborne=_is_airborne(view, points[own], areas),
        )


def _at_border(depth: Array, pixels: Array, widths: Array) -> Array:
    """Whether each pixel is at the image's edge, or by the side strip that has no stereo."""
    (height, width), (rows, columns) = depth.shape, np.divmod(pixels, depth.shape[1])
    found = (rows < _BORDER) | (rows >= height - _BORDER)
    for seen, inward in ((depth > 0, columns), (depth[:, ::-1] > 0, width - 1 - columns)):
        blind = np.minimum(seen.argmax(axis=1)[rows], _BASELINE / widths)
        found |= inward < blind + _BORDER
    return found


def _mask(shape: tuple[int, ...], pixels: Array) -> Array:
    mask = np.zeros(shape, np.uint8)
    mask.ravel()[pixels] = 1
    return mask


def _core(shape: tuple[int, ...], pixels: Array, widths: Array) -> Array:
    """Whether each of a cluster's pixels is further inside it than any of a cable's can be."""
    inward = cv2.distanceTransform(_mask(shape, pixels), cv2.DIST_L2, 3).ravel()[pixels]
    core = (inward - 0.5) * widths >= _HALF_THICKNESS
    return core & (core.mean() > _CORE_SHARE)


def _labels(view: CameraView, pixels: Array, widths: Array) -> Array:
    """A label for each pixel, which it shares with the neighbours at about its depth."""
    depth, index = view.depth.ravel()[pixels], np.full(view.depth.shape, -1)
    index.ravel()[pixels] = np.arange(len(pixels))
    first = np.append(index[:, :-1], index[:-1])
    second = np.append(index[:, 1:], index[1:])
    both = (first >= 0) & (second >= 0)
    first, second = first[both], second[both]
    joined = np.abs(depth[first] - depth[second]) < np.maximum(_STEP[0], _STEP[1] * widths[first])
    edges = np.ones(joined.sum(), bool), (first[joined], second[joined])
    return connected_components(coo_array(edges, shape=(len(pixels),) * 2), directed=False)[1]


def _is_airborne(view: CameraView, points: Array, areas: Array) -> bool:
    """Whether the camera sees under it. A box too lacks low points, if its sides are hidden."""
    high = points[:, 2] > _UNDERSIDE[0]
    if (points[:, 2] < ON_TABLE).mean() > _STRAY_SHARE or areas[high].sum() < _MIN_UNDERSIDE:
        return False
    under = points[high] * (1, 1, 0) + (0, 0, _UNDERSIDE[1])
    seen_through = view.check_depth(to_local(view.frame, under), 0.008).gone
    return bool(areas[high][seen_through].sum() >= _MIN_UNDERSIDE)
