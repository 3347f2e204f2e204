"""A labelled real scene as an overhead camera's: the camera's pose, and a box for each object."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from real_frames import LabelledObject, Outline, fit, read_labelled

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import (
    BOX_CORNERS,
    Array,
    Pose,
    rotation_about_z,
    to_local,
    to_parent,
    transform,
)
from instructmove_ros.robot.snapshot import CameraImage

_WIDTH = 640  # Wider images are sampled down to the rig's usual width.
_CENTRE = (0.435, 0.0)  # The middle of the area that the tracker watches.
_TABLE_RANGE = 1500  # Millimetres. Farther depth is too bent to give the table's plane.
_EDGE_STEP = 14  # Millimetres across 3 pixels, from which depth may be smeared.
_MIN_PIXELS = 30
_ERODED = 2  # Pixels taken off an outline, which may be that far out.
_SHIFTS = 4


@dataclass(frozen=True, eq=False)
class Box:
    """An object's reference box, which stands on the table."""

    label: LabelledObject
    size: Array
    pose: Pose
    yaw: float


class RealScene:
    """The frames of one label file. Unless `surroundings`, depth beyond the table is erased."""

    def __init__(self, path: Path, *, surroundings: bool = False) -> None:
        labels, frames = read_labelled(path)
        self.name, self.sensor, self._path = path.stem, labels.sensor, path
        assert frames[0].intrinsics
        self._scale = min(1, _WIDTH / frames[0].size[0])
        width, height = (round(side * self._scale) for side in frames[0].size)
        self.lens = frames[0].intrinsics.at((width, height))
        self.masks = {item.name: self._mask(item.outline) for item in labels.objects}
        things = np.any(list(self.masks.values()), axis=0)
        table = _grown(self._mask(labels.table), -4)
        self.bare_table = table & ~_grown(things, 15)
        kept = table | _grown(things, _ERODED) | surroundings
        self.frames = [
            CameraImage(
                fit(f.color, (width, height)), fit(f.depth, (width, height)) * kept, self.lens
            )
            for f in frames
        ]
        depth = self.frames[0].depth
        local = self._unproject(depth)
        self.camera = self._level(local[self.bare_table & (depth > 0) & (depth < _TABLE_RANGE)])
        middles = [  # Medians, since an outline may take in pixels of a far wall.
            np.median(self._enough(local[mask & (depth > 0)], f"the {name}"), axis=0)
            for name, mask in self.masks.items()
        ]
        places = to_parent(self.camera, np.array(middles))[:, :2]
        self.camera[:2, 3] = _CENTRE - (places.min(axis=0) + places.max(axis=0)) / 2
        self.points = to_parent(self.camera, local)
        """The first frame's pixels in the world, in which the table is at z = 0."""
        steps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        self.boxes = {item.name: self._box(item, steps < _EDGE_STEP) for item in labels.objects}

    def image(self, index: int) -> CameraImage:
        """What the camera shows at its `index`th instant.

        A sequence plays forwards and then backwards. A single frame is cropped by 0 to 3 pixels in
        turn, so that the tracker samples other pixels of it.
        """
        if (count := len(self.frames)) > 1:
            return self.frames[count - 1 - abs(index % (2 * count - 2) - (count - 1))]
        frame, lens = self.frames[0], self.lens
        left, top = index % _SHIFTS, (index + index // _SHIFTS) % _SHIFTS
        width, height = lens.width - _SHIFTS, lens.height - _SHIFTS
        window = np.s_[top : top + height, left : left + width]
        lens = replace(lens, width=width, height=height, cx=lens.cx - left, cy=lens.cy - top)
        return CameraImage(frame.color[window].copy(), frame.depth[window].copy(), lens)

    def corner_pixels(self, pose: Pose, size: Array) -> Array:
        """Where a box's corners are in `frames`. An edge's two differ in one bit of their index."""
        return self.lens.project(to_local(self.camera, to_parent(pose.matrix, BOX_CORNERS * size)))

    def _mask(self, outline: Outline) -> Array:
        corners = np.rint(np.array(outline) * self._scale * 16).astype(np.int32)
        blank = np.zeros((self.lens.height, self.lens.width), np.uint8)
        return cv2.fillPoly(blank, [corners], (1,), shift=4) > 0

    def _unproject(self, depth: Array) -> Array:
        lens, (v, u) = self.lens, np.indices(depth.shape)
        rays = np.dstack([(u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy, np.ones(depth.shape)])
        return rays * depth[..., None] / 1000

    def _enough(self, points: Array, what: str) -> Array:
        if len(points) < _MIN_PIXELS:
            raise InstructMoveError(
                f"{self._path}: too little depth on {what}; "
                "check the outline, and that depth is in millimetres"
            )
        return points

    def _level(self, table: Array) -> Array:
        """The camera's pose above the plane through these points, with the image's left as y."""
        table = inliers = self._enough(table[::7], "the table")
        for band in (0.03, 0.012, 0.008, 0.008):
            middle, up = inliers.mean(axis=0), np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
            inliers = self._enough(table[np.abs((table - middle) @ up) < band], "a flat table")
        up = -up * np.sign(up @ middle)
        left = np.array([-1, 0, 0]) + up * up[0]
        left /= np.linalg.norm(left)
        return transform((0, 0, -up @ middle), np.array([np.cross(left, up), left, up]))

    def _box(self, item: LabelledObject, smooth: Array) -> Box:
        depth, mask = self.frames[0].depth, self.masks[item.name]
        used = _grown(mask, -_ERODED) & smooth & (depth > 0)
        used = used if used.sum() > _MIN_PIXELS else mask & (depth > 0)
        points = self.points[used]
        top = max(np.percentile(points[:, 2], 99), 0.004)
        raised = points[points[:, 2] > min(0.15 * top, 0.008)]
        points = (raised if len(raised) >= _MIN_PIXELS else points)[:: 1 + len(points) // 1500]
        sight = np.median(points, axis=0) - self.camera[:3, 3]
        yaw = np.arctan2(sight[1], sight[0])
        if item.shape in ("box", "tray", "square"):
            yaws = yaw + np.radians(np.arange(-45, 45, 3))
            # The least perimeter: by area, two sides of a box fit as well along their diagonal.
            yaw = min(yaws, key=lambda angle: np.diff(_extent(points, angle), axis=0).sum())
        margin = (_ERODED - 0.5) * np.median(depth[used]) / 1000 / self.lens.fx
        low, high = _extent(points, yaw) + margin * np.array([[-1], [1]])
        length, width = high - low
        if item.shape == "bowl":  # Its far wall is seen in full, but its near wall may be edge on.
            low[0] = min(low[0], high[0] - width)
        elif item.shape in ("round", "square"):  # Its back may be hidden.
            high[0] = low[0] + width
        size = np.array([length if item.shape in ("box", "tray") else width, width, top])
        centre = rotation_about_z(yaw)[:3, :3] @ (*(low + high) / 2, top / 2)
        return Box(item, size, Pose.upright(centre, yaw), float(yaw))


def _extent(points: Array, yaw: float) -> Array:
    """The lowest and highest x and y of the points in a turned frame, without outliers."""
    return np.percentile(points[:, :2] @ rotation_about_z(yaw)[:2, :2], (1, 99), axis=0)


def _grown(mask: Array, pixels: int) -> Array:
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(pixels) + 1,) * 2)
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask.astype(np.uint8), kernel) > 0
