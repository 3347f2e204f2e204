"""Points for an object that has mostly holes in its depth, as under glare, from its colour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.tracking.point_cloud import PointCloud
from instructmove_ros.rig.tracking.scene import SensedScene
from instructmove_ros.rig.tracking.track import SAME_COLOR, Track, assign_points
from instructmove_ros.rig.tracking.views import CameraView

_MARGIN = 0.03  # Metres from where the object was to be put.
_ENOUGH = 35_000  # Points for each square metre of its largest side, about half of all.


def with_outlines(
    cloud: PointCloud, wanted: Sequence[Track], tracks: Sequence[Track], scene: SensedScene
) -> PointCloud:
    """The cloud, with more points for each wanted object of a known colour that has many holes."""
    gates = [_MARGIN / 2 if track.found and not track.is_support else 0 for track in tracks]
    for track in (track for track in wanted if track.palette is not None):
        measured = np.count_nonzero(track.distance(cloud.points) < _MARGIN / 2)
        if measured > _ENOUGH * np.sort(track.size)[1:].prod():
            continue  # The holes around it may be in a wall of its colour.
        filled = [_filled(track, view, scene) for view in scene.views]
        views, pixels = zip(*filled, strict=True)
        if sum(map(len, pixels)) > measured / 2:
            guessed = PointCloud.of(views, pixels, scene.exposures, scene.tables)
            is_free = (guessed.clearance > _MARGIN) & (assign_points(tracks, guessed, gates) < 0)
            cloud += guessed[is_free]
    return cloud


def _filled(track: Track, view: CameraView, scene: SensedScene) -> tuple[CameraView, Array]:
    """A view with depth in the holes that have the object's colour, and those holes' pixels.

    Each is put as near to the object's upright axis as its ray comes within the object's height,
    so that the points reach no further than the object must.
    """
    if (table := scene.tables.get(view.camera.name)) is None:
        return view, np.zeros(0, np.intp)
    holes = np.flatnonzero(table.distinct & (view.depth == 0))
    eye, rays = view.frame[:3, 3], view.rays(holes)
    holes, rays = holes[rays[:, 2] < 0], rays[rays[:, 2] < 0]
    level = rays[:, :2]
    nearest = level @ (track.frame[:2, 3] - eye[:2]) / ((level * level).sum(axis=1) + 1e-9)
    top, bottom = ((z - eye[2]) / rays[:, 2] for z in (track.top, track.bottom))
    ranges = np.clip(nearest, top, bottom)
    own = track.distance(eye + rays * ranges[:, None]) < _MARGIN
    own[own] = track.color_distance(view.colors(holes[own])) < 1.5 * SAME_COLOR
    depth = view.depth.copy()
    depth.ravel()[holes[own]] = ranges[own]
    return replace(view, depth=depth), holes[own]
