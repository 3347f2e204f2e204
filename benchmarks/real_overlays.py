"""A picture of a real scene with its outlines, its reference boxes and what the tracker saw."""

from collections.abc import Sequence

import cv2
import numpy as np
from real_scenes import RealScene

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import Snapshot

_GREEN, _MAGENTA, _WHITE, _BLACK = (0, 255, 0), (255, 0, 255), (255, 255, 255), (0, 0, 0)
_HEIGHTS = (-0.01, 0.05)  # Metres above the table, from blue to red.
_EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]


def overlay(scene: RealScene, tracked: Snapshot | None) -> Array:
    """BGR. Left: reference boxes in green and tracked ones in magenta. Right: heights."""
    frame = scene.frames[0]
    left = cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR)
    levels = np.interp(scene.points[..., 2], _HEIGHTS, (0, 255)).astype(np.uint8)
    right = cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * (frame.depth > 0)[..., None]
    for name, box in scene.boxes.items():
        mask = scene.masks[name].astype(np.uint8)
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(right, outlines, -1, _WHITE)
        corners = scene.corner_pixels(box.pose, box.size)
        _draw_box(left, corners, _GREEN)
        text = "lost" if tracked else name
        if tracked and (pose := tracked.objects.get(name)):
            _draw_box(left, scene.corner_pixels(pose, box.size), _MAGENTA)
            text = f"{1000 * np.linalg.norm(pose.position - box.pose.position):.0f} mm"
        _write(left, text, corners.mean(axis=0) - (20, 0))
    for row, line in enumerate([scene.name, *(tracked.warnings if tracked else ())]):
        _write(right, line, (4, 16 + 18 * row))
    return np.hstack([left, right])


def _draw_box(image: Array, corners: Array, color: Sequence[int]) -> None:
    edges = np.rint(corners[_EDGES]).astype(np.int32)
    cv2.polylines(image, list(edges), isClosed=False, color=color, lineType=cv2.LINE_AA)


def _write(image: Array, text: str, at: Array | tuple[int, int]) -> None:
    origin = (int(at[0]), int(at[1]))
    for color, weight in ((_BLACK, 3), (_WHITE, 1)):
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.45, color, weight, cv2.LINE_AA)
