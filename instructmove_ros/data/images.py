"""Resizes camera images for a policy, alike in export and at run time. Sizes are width, height."""

from collections.abc import Collection

import cv2
import numpy as np

from instructmove_ros.config.cameras import MIN_SIDE
from instructmove_ros.geometry import Array
from instructmove_ros.robot.views import same_aspect

DEFAULT_RESOLUTION = (320, 240)
"""The size of a policy's images unless it or the user asks otherwise: half of a rig's."""
MOSAIC_SIZE = (320, 384)


def choose_size(sizes: Collection[tuple[int, int]], preferred: tuple[int, int]) -> tuple[int, int]:
    """`preferred` if it is among a policy's training sizes or there are none, else the smallest."""
    return preferred if preferred in sizes else min(sizes, default=preferred)


def policy_size(camera: tuple[int, int]) -> tuple[int, int]:
    """The default size of a policy's images from cameras of this size. It keeps their shape."""
    width = DEFAULT_RESOLUTION[0]
    if camera[0] <= width:
        return camera
    return width, max(2 * int(camera[1] * width / camera[0] / 2), MIN_SIDE)


def letterbox(image: Array, size: tuple[int, int] | None) -> Array:
    """Scales an image to fit `size`, and centres it between black bars, as openpi's clients do.

    The image is colour (H, W, 3) or depth (H, W). One of nearly that shape fills it.
    """
    height, width = image.shape[:2]
    if size is None or (width, height) == size:
        return image
    (left, top), (width, height) = letterbox_window((width, height), size)
    boxed = np.zeros((size[1], size[0], *image.shape[2:]), image.dtype)
    boxed[top : top + height, left : left + width] = resized(image, (width, height))
    return boxed


def letterbox_window(
    own: tuple[int, int], size: tuple[int, int]
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The top left corner, and the size, that `letterbox` gives an image of size `own`."""
    if same_aspect((own, size)):
        return (0, 0), size
    ratio = max(own[0] / size[0], own[1] / size[1])
    width, height = (max(int(side / ratio), 1) for side in own)
    return ((size[0] - width) // 2, (size[1] - height) // 2), (width, height)


def mosaic(top: Array, left: Array, right: Array) -> Array:
    """Tiles three images into Motus's one frame: `top`, over the other two at half its size."""
    width = MOSAIC_SIZE[0]
    height = 2 * round(width * top.shape[0] / top.shape[1] / 2)
    below = [resized(view, (width // 2, height // 2)) for view in (left, right)]
    return letterbox(np.vstack([resized(top, (width, height)), np.hstack(below)]), MOSAIC_SIZE)


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Colour (H, W, 3) or depth (H, W), stretched to this size."""
    if image.ndim == 2:
        # A mean of two depths lies on neither surface.
        return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
    shrinks = size[0] < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
