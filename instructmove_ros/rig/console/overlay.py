"""The objects' places as a camera sees them, for the page to draw over its image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from instructmove_ros.geometry import Array, Pose, to_local, to_parent
from instructmove_ros.rig.console.status import ObjectPlace
from instructmove_ros.robot.cameras import Intrinsics

_MARGIN = 0.1  # Of the image's width, that is shown around the places.
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) / 2
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2


@dataclass(frozen=True, eq=False)
class Overlay:
    """Projects the objects' places into one fixed camera's image."""

    camera: str
    pose: Pose
    intrinsics: Intrinsics

    def drawing(self, places: Sequence[ObjectPlace]) -> dict[str, Any]:
        """The outlines in pixels from the top left corner, and `crop`, a corner and a size."""
        outlines = [self._outline(place) for place in places]
        size = self.intrinsics.width, self.intrinsics.height
        points = [point for each in outlines for point in each["base"] + each["top"]]
        corners, margin = np.clip(points or [(0, 0), size], 0, size), _MARGIN * size[0]
        low = np.maximum(corners.min(axis=0) - margin, 0)
        high = np.minimum(corners.max(axis=0) + margin, size)
        crop = np.append(low, high - low).round().tolist()
        return {"camera": self.camera, "size": size, "crop": crop, "outlines": outlines}

    def _outline(self, place: ObjectPlace) -> dict[str, Any]:
        ring, frame = _CIRCLE if place.round else _SQUARE, Pose.upright(place.position, place.yaw)
        base, top = (
            to_parent(frame.matrix, np.column_stack([ring, [level] * len(ring)]) * place.size)
            for level in (-0.5, 0.5)
        )
        way = self._pixels(np.array([place.seen, place.position])) if place.seen else []
        return {"base": self._pixels(base), "top": self._pixels(top), "way": way}

    def _pixels(self, points: Array) -> list[list[float]]:
        """Projects points in the world. The list is empty if any is behind the camera."""
        local, intrinsics, zero = to_local(self.pose.matrix, points), self.intrinsics, np.zeros(3)
        if not (local[:, 2] > 0).all():
            return []
        distortion = np.array(intrinsics.distortion, float)
        pixels = cv2.projectPoints(local, zero, zero, intrinsics.matrix, distortion)[0][:, 0] + 0.5
        return pixels.round(1).tolist() if np.isfinite(pixels).all() else []
