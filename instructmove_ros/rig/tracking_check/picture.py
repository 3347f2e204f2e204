"""The check's picture: a row for each camera, with boxes and holes, and then heights."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.rig.tracking_check.depth_quality import DepthSamples
from instructmove_ros.rig.tracking_check.finding import Finding
from instructmove_ros.rig.tracking_check.tracking_log import TrackingLog
from instructmove_ros.utils.lettering import put_text, text_size

_WIDTH, _CAPTION = 800, 26  # Pixels, of each panel.
_INKS = {"ok": (60, 220, 60), "warning": (255, 200, 0), "problem": (255, 50, 50)}
_HOLE, _WHITE = (255, 0, 255), (255, 255, 255)
_FONT_SCALE = 0.45
_HEIGHTS = -0.01, 0.03
_EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]


def draw(seen: TrackingLog, views: Mapping[str, DepthSamples], objects: Sequence[Finding]) -> Array:
    """An RGB image. `objects` are the findings of the log's objects, in their order."""
    rows = []
    for name, view in views.items():
        holes = (view.depth == 0).mean(axis=0, dtype=np.float32)[..., None]
        photo = _enlarged((view.color + 0.7 * holes * (np.array(_HOLE) - view.color)).astype("u1"))
        _draw_boxes(photo, view, seen, objects)
        low, high = (f"{1000 * height:g}" for height in _HEIGHTS)
        panels = (
            _captioned(photo, f"{name}: boxes are green if ok; holes in depth are magenta"),
            _captioned(_heights(view), f"height: blue is {low} mm, red is {high} mm or more"),
        )
        rows.append(np.hstack(panels))
    return np.vstack(rows)


def _draw_boxes(
    photo: Array, view: DepthSamples, seen: TrackingLog, objects: Sequence[Finding]
) -> None:
    scale, labels = _WIDTH / view.intrinsics.width, []
    for item, each in zip(seen.objects, objects, strict=True):
        if (corners := view.corners(seen.place(item), item.size)) is None:
            continue
        corners, ink = ((corners + 0.5) * scale).astype(np.int32), _INKS[each.level]
        cv2.polylines(photo, list(corners[_EDGES]), isClosed=False, color=ink, lineType=cv2.LINE_AA)
        text = each.subject if each.figures["found"] else f"{each.subject}: not found"
        labels.append((text, (corners.min(axis=0) - (0, 6)).tolist(), ink))
    for text, (x, y), ink in labels:
        width, height, below = text_size(text, _FONT_SCALE)
        if 0 <= x < _WIDTH:
            x = min(x, _WIDTH - width)
            cv2.rectangle(photo, (x, y - height - 1), (x + width, y + below), (0, 0, 0), cv2.FILLED)
            put_text(photo, text, (x, y), _FONT_SCALE, ink)


def _heights(view: DepthSamples) -> Array:
    heights = view.heights()
    count = np.isfinite(heights).sum(axis=0)
    mean = np.nansum(heights, axis=0) / np.maximum(count, 1)
    levels = np.interp(mean, _HEIGHTS, (20, 240)).astype(np.uint8)
    colors = cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1]
    return _enlarged(colors * (count > 0)[..., None])


def _enlarged(image: Array) -> Array:
    return cv2.resize(image, (_WIDTH, round(_WIDTH * image.shape[0] / image.shape[1])))


def _captioned(panel: Array, text: str) -> Array:
    caption = np.zeros((_CAPTION, _WIDTH, 3), np.uint8)
    put_text(caption, text, (6, _CAPTION - 8), _FONT_SCALE, _WHITE)
    return np.vstack([caption, panel])
