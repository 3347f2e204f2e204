"""The drawn model's cameras, and their lenses' distortion.

A renderer draws through `pinhole`, and `through_lens` makes of that what the rig's camera gives:
colour with the lens's distortion, and depth without it.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import cv2
import mujoco
import numpy as np

from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.distortion import rays
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge.model import bodies

_OPTICAL_TO_MUJOCO = transform(rotation=np.diag([1.0, -1, -1]))
_PIXEL = 1e-5  # Metres. Any size would do.
_SMOOTH = 20  # Millimetres. A larger step in depth is an edge, which must not be blended.


def add_cameras(
    by_link: Mapping[str, mujoco.MjsBody], robot: Robot, resolution: tuple[int, int]
) -> None:
    for camera in robot.cameras.values():
        lens = pinhole(camera.intrinsics(resolution))
        added = by_link[robot.arms[camera.arm].flange_link if camera.arm else "world"].add_camera(
            name=camera.name,
            fovy=np.degrees(2 * np.arctan(lens.height / 2 / lens.fy)),
            **bodies.pose_args(Pose.from_matrix(camera.mount.matrix @ _OPTICAL_TO_MUJOCO)),
        )
        if lens != Intrinsics.centred(*resolution, lens.fy):
            size = np.array(resolution)
            added.resolution, added.sensor_size = size, size * _PIXEL
            added.focal_pixel = lens.fx, lens.fy
            added.principal_pixel = (size - 1) / 2 - (lens.cx, lens.cy)


@lru_cache(maxsize=64)
def pinhole(lens: Intrinsics) -> Intrinsics:
    """The camera without distortion, of the same size, that sees all that this one does."""
    if not any(lens.distortion):
        return lens
    plain = lens.pinhole
    pixels, last = plain.project(rays(lens)), np.array([lens.width, lens.height]) - 1
    low, high = np.minimum(pixels.min(axis=(0, 1)), 0), np.maximum(pixels.max(axis=(0, 1)), last)
    scale = last / (high - low)
    fx, fy = (scale * (lens.fx, lens.fy)).tolist()
    cx, cy = (scale * ((lens.cx, lens.cy) - low)).tolist()
    return replace(plain, fx=fx, fy=fy, cx=cx, cy=cy)


def through_lens(image: CameraImage, lens: Intrinsics) -> CameraImage:
    """An image that was drawn through `pinhole(lens)`, as the camera with that lens gives it."""
    if not any(lens.distortion):
        return image
    edge, undistorted = cv2.BORDER_REPLICATE, _lookup(lens, distorted=False)
    # Linear interpolation would leave the picture softer than an undistorted one.
    color = cv2.remap(image.color, _lookup(lens, distorted=True), None, cv2.INTER_CUBIC, None, edge)
    if not image.has_depth:
        return replace(image, color=color)
    nearest, blended = (
        cv2.remap(image.depth, undistorted, None, method, None, edge)
        for method in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)
    )
    spread = cv2.morphologyEx(nearest, cv2.MORPH_GRADIENT, None)
    return replace(image, color=color, depth=np.where(spread < _SMOOTH, blended, nearest))


def without_distortion(robot: Robot) -> Robot:
    """The robot for a drawing to which something else adds the distortion."""
    cameras = {
        name: replace(camera, lens=camera.lens.pinhole) for name, camera in robot.cameras.items()
    }
    return replace(robot, cameras=cameras)


@lru_cache(maxsize=32)
def _lookup(lens: Intrinsics, *, distorted: bool) -> Array:
    """For each of the camera's pixels, where it lies in the drawing."""
    seen = rays(lens if distorted else lens.pinhole)
    return pinhole(lens).project(seen).astype(np.float32)
