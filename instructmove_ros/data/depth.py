"""Depth images as a dataset holds them, alike in export and at run time."""

import numpy as np

from instructmove_ros.config.cameras import MIN_SIDE
from instructmove_ros.data.images import letterbox_window, resized
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array
from instructmove_ros.robot.views import size_of


def depth_sizes(manifest: Manifest) -> dict[str, tuple[int, int]]:
    """By camera, the size of its image without any black bars. Empty if the data has no depth."""
    if not manifest.max_depth or not manifest.image_size:
        return {}
    sizes = {}
    for camera, (view, *_) in manifest.views.items():
        width, height = letterbox_window(size_of(view), manifest.image_size)[1]
        sizes[camera] = max(width, MIN_SIDE), max(height, MIN_SIDE)
    return sizes


def fitted_depth(depth: Array, size: tuple[int, int], manifest: Manifest) -> Array:
    """Depth at this size, with no reading wherever it is beyond the data's range."""
    depth = resized(depth, size)
    return np.where(depth > manifest.max_depth, 0, depth)
