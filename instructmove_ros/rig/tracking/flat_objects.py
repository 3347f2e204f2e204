"""Finds mats, boards and printed squares, which are too thin for depth alone."""

import cv2
import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, box_distance, to_local, to_parent
from instructmove_ros.rig.tracking.track import SAME_COLOR, Track
from instructmove_ros.rig.tracking.views import CameraView, color_features

_ABOVE_TOP = 0.007  # Anything this far above a flat thing's top stands on it or beside it.
_MIN_THICKNESS = 0.0045  # The least thickness that depth can show.


def flat_pixels(track: Track, view: CameraView, margin: float) -> Array:
    """The pixels near a flat object's place that are raised like it or coloured like it."""
    corners = to_parent(track.frame, BOX_CORNERS * (track.size + 2 * margin * np.array([1, 1, 0])))
    outline = view.intrinsics.project(to_local(view.frame, corners))
    limits = (view.intrinsics.width, view.intrinsics.height)
    left, top = np.clip(outline.min(axis=0), 0, limits).astype(int)
    right, bottom = np.clip(outline.max(axis=0) + 1, 0, limits).astype(int)
    if min(right - left, bottom - top) < 3:
        return np.zeros(0, np.intp)
    window = np.s_[top:bottom, left:right]
    heights, valid = view.heights[window], view.depth[window] > 0
    thickness = track.size[2]
    tall = valid & (heights > thickness + _ABOVE_TOP)
    low = valid & ~cv2.dilate(tall.view(np.uint8), np.ones((3, 3))).view(bool)
    mask = low & _stands_out(track, color_features(view.color[window]), heights, low)
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    rows, columns = np.nonzero(mask)
    pixels = (rows + top) * view.intrinsics.width + columns + left
    return pixels[box_distance(to_local(track.frame, view.points(pixels)), track.size) < margin]


def _stands_out(track: Track, colors: Array, heights: Array, low: Array) -> Array:
    """A mask of the `low` pixels that differ from the table, in height or in colour."""
    to_object = track.color_distance(colors.reshape(-1, 4)).reshape(low.shape)
    weights = cv2.blur(low.astype(np.float32), (5, 5))
    smooth = cv2.blur(heights * low, (5, 5)) / np.maximum(weights, 0.01)
    bare = low & (smooth < 0.002)
    if not bare.any():
        return low
    # The table is what is seen most around the edge of the window.
    edge = bare.copy()
    edge[2:-2, 2:-2] = False
    table = np.median(colors[edge if edge.any() else bare], axis=0)
    to_table = np.linalg.norm(colors - table, axis=-1)
    colored = (to_table > SAME_COLOR) & (to_object < to_table)
    by_color = colored & (to_object < 2 * SAME_COLOR)
    if track.size[2] < _MIN_THICKNESS:
        return by_color
    raised = smooth / track.size[2]
    # A thickness is measured to a millimetre or two, which may be most of it.
    return (raised > 0.75) | (colored & (raised > 0.3)) | (by_color & (track.size[2] < 0.006))
