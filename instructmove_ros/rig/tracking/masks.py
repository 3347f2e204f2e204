"""Assigns the fixed camera's points to objects by the masks of a video segmenter."""

from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, to_local, to_parent
from instructmove_ros.rig.tracking.free_objects import reacquire
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import FIXED_ERROR, SensedScene
from instructmove_ros.rig.tracking.track import SAME_COLOR, Track, assign_points
from instructmove_ros.rig.tracking.views import CameraView

Segmenter = Callable[[Array, Mapping[str, Array]], Mapping[str, Array]]
"""Takes the next colour image, and for each object that is new in it, the top left and bottom
right corners of a box around it. Returns, for all so far, which of the image's pixels are its."""

_REACH = 0.04  # From an object's box. Beyond it, a mask is believed only if the object is lost.


class MaskLabeller:
    """Labels points by their masks. Containers and flat things get none: each mask takes seconds,
    and they seldom move."""

    def __init__(self, segmenter: Segmenter, rate: float) -> None:
        """`rate` is the most images to segment for each second of the trial."""
        self._segment, self._period = segmenter, 1 / rate
        self._due = -np.inf
        self._prompted: set[str] = set()

    def label(self, scene: SensedScene, tracks: Sequence[Track], cloud: PointCloud) -> Array:
        """For each point, the index of the one track that it is masked as and looks like, or -1."""
        labels = np.full(len(cloud), -1)
        index = next((i for i, view in enumerate(scene.views) if view.camera.arm is None), None)
        wanted = [t for t in tracks if t.found and not (t.item.cavity or t.flat)]
        if index is None or not wanted or scene.time < self._due:
            return labels
        view, self._due = scene.views[index], max(self._due, scene.time - 0.05) + self._period
        new = {t.item.id: _box(t, view) for t in wanted if t.item.id not in self._prompted}
        self._prompted |= new.keys()
        masks = self._segment(view.image.color, new)
        seen = np.flatnonzero(cloud.view == index)
        columns, rows = _pixels(view, cloud.points[seen]).round().astype(int).T
        inside = np.array([masks[track.item.id][rows, columns] for track in wanted])
        # A segmenter that loses an object tends to take up its look-alike, which has a mask too.
        for track, own in zip(wanted, inside & (inside.sum(axis=0) == 1), strict=True):
            alike = track.color_distance(cloud.colors[seen[own]]) < 2 * SAME_COLOR
            labels[seen[own][alike]] = tracks.index(track)
        return labels


def recover(tracks: Sequence[Track], scene: SensedScene, cloud: PointCloud, labels: Array) -> None:
    """Searches for each lost object among its own points alone, so no look-alike can confuse it."""
    for index, track in enumerate(tracks):
        own = cloud[labels == index]
        if len(own) and (track.gone or track.touched) and not track.carried:
            gates = [FIXED_ERROR if t.found and not t.gone else 0 for t in tracks]
            if (assign_points(tracks, own, gates) < 0).mean() > 0.5:
                reacquire([track], tracks, scene, own, anywhere=True)


def apply_labels(tracks: Sequence[Track], cloud: PointCloud, owner: Array, labels: Array) -> Array:
    """A copy of `owner` in which each labelled point near its object is assigned to that object."""
    owner = owner.copy()
    for index, track in enumerate(tracks):
        own = np.flatnonzero(labels == index)
        owner[own[track.distance(cloud.points[own]) < _REACH]] = index
    return owner


def _box(track: Track, view: CameraView) -> Array:
    outline = _pixels(view, to_parent(track.frame, BOX_CORNERS * track.size))
    return np.array([outline.min(axis=0), outline.max(axis=0)])


def _pixels(view: CameraView, points: Array) -> Array:
    """Where points in the world appear in the full, distorted image."""
    if not len(points):
        return np.zeros((0, 2))
    intrinsics, zero = view.full_intrinsics, np.zeros(3)
    local, distortion = to_local(view.frame, points), np.array(intrinsics.distortion, float)
    pixels = cv2.projectPoints(local, zero, zero, intrinsics.matrix, distortion)[0][:, 0]
    return np.clip(pixels, 0, np.subtract(view.image.size, 1))
