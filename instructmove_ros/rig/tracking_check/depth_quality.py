"""Measures one camera's depth of a still scene: on the bare table, and on each object."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, Pose, to_local, to_parent
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.layout import SPAWN_AREA

_WIDTH = 640  # Wider images are thinned to about this.
_AREA = np.add(SPAWN_AREA, [[-0.05], [0.05]])
_WRIST_RANGE = 0.35  # The tracker uses a wrist camera's depth no further.
_CORE = 0.6  # The share of a box's sides within which a round object, too, fills the picture.
_SHADOW = 0.03  # Around an object, where its edges spoil the table's depth.
_CELL = 0.04  # Errors that are wider than this are warp, and narrower ones noise.
_BANDS = 0.04, 0.02, 0.015  # What is further from the plane stands on the table.
_MIN_CELLS, _MIN_PIXELS = 12, 8
_DARK, _SATURATED = 45, 250
_MAD_TO_RMS = 1.4826

_PosedBox = tuple[Pose, Sequence[float]]


@dataclass(frozen=True)
class TableDepth:
    """The bare table in depth. `glare` is the share of its holes that are saturated in colour."""

    distance: float
    noise: float
    warp: float
    offset: float
    holes: float
    glare: float


@dataclass(frozen=True)
class ObjectDepth:
    """Shares of the middle of an object's outline. `raised` is depth above the table."""

    holes: float
    raised: float
    dark: float
    glare: float


@dataclass(frozen=True, eq=False)
class DepthSamples:
    """Several depth images (N, H, W) in metres from one place, and a colour image to match."""

    frame: Array
    intrinsics: Intrinsics
    depth: Array
    color: Array
    reach: float

    @classmethod
    def of(cls, robot: Robot, name: str, samples: Iterable[Snapshot]) -> Self | None:
        """One camera's, from these snapshots. None if it sent no depth."""
        camera, own = robot.cameras[name], [each for each in samples if name in each.images]
        if not own or not (image := own[-1].images[name]).has_depth:
            return None
        full, step = image.intrinsics_for(camera), max(image.size[0] // _WIDTH, 1)
        images = (each.images[name] for each in own)
        depth = np.array([i.depth[::step, ::step] for i in images if i.size == image.size])
        color = cv2.undistort(image.color, full.matrix, np.array(full.distortion, float))
        return cls(
            robot.camera_frame(name, own[-1].state),
            full.subsampled(step, (depth.shape[2], depth.shape[1])),
            depth * np.float32(0.001),
            np.ascontiguousarray(color[::step, ::step]),
            _WRIST_RANGE if camera.arm else np.inf,
        )

    def corners(self, pose: Pose, size: Sequence[float]) -> Array | None:
        """A box's corners in pixels, or None unless it is all in front of the camera."""
        local = to_local(self.frame, to_parent(pose.matrix, BOX_CORNERS * size))
        if local[:, 2].min() < 0.01:
            return None
        return self.intrinsics.project(local).round().astype(np.int32)

    def heights(self) -> Array:
        """Of each reading above z = 0, and NaN in holes."""
        heights = self._rays()[..., 2] * self.depth + np.float32(self.frame[2, 3])
        return np.where(self.depth > 0, heights, np.nan)

    def on_object(self, pose: Pose, size: Sequence[float]) -> ObjectDepth | None:
        """The depth of an object, or None if it is out of view."""
        core = self._outlines([(pose, tuple(_CORE * side for side in size))])
        if not core.any():
            return None
        depth, brightest = self.depth[:, core], self.color[core].max(axis=1)
        heights = self._rays()[core, 2] * depth + self.frame[2, 3]
        return ObjectDepth(
            holes=float((depth == 0).mean()),
            raised=float(((depth > 0) & (heights > size[2] / 4)).mean()),
            dark=float((brightest < _DARK).mean()),
            glare=float(self._saturated()[core].mean()),
        )

    def on_table(self, boxes: Iterable[_PosedBox]) -> TableDepth | None:
        """The depth of the table away from these boxes, or None if too little of it shows."""
        rays, eye = self._rays(), self.frame[:3, 3]
        ranges = -eye[2] / np.minimum(rays[..., 2], -1e-6)
        places = eye[:2] + rays[..., :2] * ranges[..., None]
        bare = ((places > _AREA[0]) & (places < _AREA[1])).all(axis=2)
        bare &= (ranges > 0) & (ranges < self.reach)
        bare &= ~self._outlines((pose, np.add(size, 2 * _SHADOW).tolist()) for pose, size in boxes)
        depth = self.depth[:, bare]
        heights = np.where(depth > 0, rays[bare, 2] * depth + eye[2], np.nan)
        if (surface := _surface(places[bare], heights)) is None:
            return None
        holes = (depth == 0).mean(axis=0)
        glare = (holes * self._saturated()[bare]).sum() / max(holes.sum(), 1)
        distance = float(np.median(ranges[bare]))
        return TableDepth(distance, *surface, float(holes.mean()), float(glare))

    def _rays(self) -> Array:
        """Each pixel's direction in the world, for one metre of depth."""
        rows, columns = np.indices((self.intrinsics.height, self.intrinsics.width), np.float32)
        return self.intrinsics.unproject(columns, rows) @ self.frame[:3, :3].T.astype(np.float32)

    def _saturated(self) -> Array:
        return self.color.min(axis=2) >= _SATURATED

    def _outlines(self, boxes: Iterable[_PosedBox]) -> Array:
        mask = np.zeros(self.depth.shape[1:], np.uint8)
        for pose, size in boxes:
            if (corners := self.corners(pose, size)) is not None:
                cv2.fillConvexPoly(mask, cv2.convexHull(corners), (1,))
        return mask.view(bool)


def _surface(places: Array, heights: Array) -> tuple[float, float, float] | None:
    """The noise, warp and offset of heights (N, P) at places (P, 2) on the table."""
    keys = np.floor(places / _CELL).astype(int) @ (1, 1000)
    cells = []
    for key in np.unique(keys):
        inside = keys == key
        own = heights[:, inside]
        own = own[np.isfinite(own)]
        if len(own) >= max(_MIN_PIXELS, inside.sum() / 4) * len(heights):
            level = np.median(own)
            spread = _MAD_TO_RMS * np.median(np.abs(own - level))
            cells.append((*places[inside].mean(axis=0), 1, level, spread))
    if len(cells) < _MIN_CELLS:
        return None
    terms, levels, spreads = np.array(cells)[:, :3], *np.array(cells)[:, 3:].T
    plane = np.array([0, 0, np.median(levels)])
    for band in _BANDS:
        on = np.abs(levels - terms @ plane) < band
        if on.sum() < _MIN_CELLS:
            return None
        plane = np.linalg.lstsq(terms[on], levels[on], rcond=None)[0]
    flat = terms[on] @ plane
    warp = np.quantile(np.abs(levels[on] - flat), 0.95)
    return float(np.median(spreads[on])), float(warp), float(np.abs(flat).max())
