"""The ArUco markers that a lab sticks on objects: their pattern, and where they sit.

A marker's frame has the object's axes: x along the marker's top edge, and z out of the paper.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.objects.asset import Cavity, VisualMesh

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CELLS = 6
"""Cells across the black square. The label has one more, of white, on each side."""
CORNERS = np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)]) / 2
"""The corners of a black square of side 1, clockwise from the top left, as OpenCV reports them."""

_PAPER_THICKNESS = 0.0005  # Any thinner, and the object would show through in the depth buffer.
_CELL_PIXELS = 16


def label_cells(marker_id: int) -> Array:
    """An image with one pixel for each cell: 0 for ink and 255 for paper."""
    return np.pad(DICTIONARY.generateImageMarker(marker_id, CELLS), 1, constant_values=255)


def marker_height(size: Sequence[float], cavity: Cavity | None) -> float:
    """The marker's height above the centre of the object's box, in metres."""
    return (cavity.floor_z if cavity else size[2] / 2) + _PAPER_THICKNESS


def label_surface(marker_id: int, side: float, height: float) -> VisualMesh:
    """The printed label as a textured square, in the object's frame."""
    texture = label_cells(marker_id).repeat(_CELL_PIXELS, axis=0).repeat(_CELL_PIXELS, axis=1)
    return VisualMesh(
        vertices=CORNERS * side * (CELLS + 2) / CELLS + (0, 0, height),
        faces=np.array([[0, 2, 1], [0, 3, 2]]),
        rgb=(1, 1, 1),
        gloss=0,
        uv=CORNERS[:, :2] * (1, -1) + 0.5,
        texture=np.dstack([texture.clip(20, 245)] * 3),
    )
