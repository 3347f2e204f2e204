"""The one path from a camera's picture to a policy's. Pictures are height x width x 3 bytes."""

import cv2
import numpy as np

from instructmove_ros.geometry import Array

MOSAIC_SIZE = (320, 384)


def letterbox(picture: Array, size: tuple[int, int] | None) -> Array:
    """Scaled to fit a width and height, and centred between black bars, as openpi's clients do."""
    height, width = picture.shape[:2]
    if size is None or (width, height) == size:
        return picture
    ratio = max(width / size[0], height / size[1])
    inner = _resized(picture, (max(int(width / ratio), 1), max(int(height / ratio), 1)))
    top, left = (size[1] - inner.shape[0]) // 2, (size[0] - inner.shape[1]) // 2
    boxed = np.zeros((size[1], size[0], 3), np.uint8)
    boxed[top : top + inner.shape[0], left : left + inner.shape[1]] = inner
    return boxed


def mosaic(top: Array, left: Array, right: Array) -> Array:
    """Motus's one frame: the main view, over the other two at half its size."""
    width = MOSAIC_SIZE[0]
    height = 2 * round(width * top.shape[0] / top.shape[1] / 2)
    below = [_resized(view, (width // 2, height // 2)) for view in (left, right)]
    return letterbox(np.vstack([_resized(top, (width, height)), np.hstack(below)]), MOSAIC_SIZE)


def _resized(picture: Array, size: tuple[int, int]) -> Array:
    shrinks = size[0] < picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
