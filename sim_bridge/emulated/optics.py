"""Turns a rendered pinhole image into what a RealSense camera's imagers see."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.cameras import Intrinsics

DISTORTION = (-0.0565, 0.0682, 0.00037, 0.00069, -0.0218)
"""Of one real D455's colour lens. Depth has none, since the camera rectifies it."""


def distort(color: Array, intrinsics: Intrinsics) -> Array:
    """A pinhole colour image as the lens of `intrinsics` shows it."""
    lookup = _distortion_lookup(intrinsics)
    return cv2.remap(color, *lookup, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def depth_intrinsics(color: Intrinsics, size: tuple[int, int]) -> Intrinsics:
    """Of a depth image of `size`, with the colour image's viewpoint and width of view."""
    (width, height), scale = size, size[0] / color.width
    cx = (color.cx + 0.5) * scale - 0.5
    cy = (color.cy - (color.height - 1) / 2) * scale + (height - 1) / 2
    pinhole = Intrinsics(width, height, color.fx * scale, color.fy * scale, cx, cy)
    # Alignment truncates. Were the two grids identical, rounding errors would leave stripes.
    return replace(pinhole, cx=cx - 0.25, cy=cy - 0.25) if scale == 1 else pinhole


def resample(depth: Array, color: Intrinsics, size: tuple[int, int]) -> Array:
    """A depth image that was rendered with the colour image, at another size."""
    if size == (color.width, color.height):
        return depth
    change = depth_intrinsics(color, size).matrix @ np.linalg.inv(color.matrix)
    return cv2.warpAffine(depth, change[:2], size, flags=cv2.INTER_NEAREST)


@lru_cache(maxsize=8)
def _distortion_lookup(intrinsics: Intrinsics) -> tuple[Array, Array]:
    matrix, size = intrinsics.matrix, (intrinsics.width, intrinsics.height)
    pixels = np.indices(size, np.float32).T.reshape(-1, 1, 2)
    pinhole = cv2.undistortPoints(pixels, matrix, np.array(intrinsics.distortion), P=matrix)
    return cv2.convertMaps(pinhole.reshape(*size[::-1], 2), None, cv2.CV_16SC2)
