"""Measures how far a joint has turned, from the pictures of the camera on that arm's wrist.

It needs no board, and only a rough mount. The edges of the first picture are placed by their depth,
and the answer is the angle that carries them onto the same edges in the second.
"""

import cv2
import numpy as np

from instructmove_ros.geometry import Array, invert, to_local, to_parent
from instructmove_ros.robot.cameras import Camera, Intrinsics
from instructmove_ros.robot.distortion import rays
from instructmove_ros.robot.embodiment import Arm
from instructmove_ros.robot.snapshot import CameraImage

_WIDTH = 160  # Pixels. At this size, a mount that is a few degrees off misplaces no edge.
_FINGERS = 0.16  # Metres. Whatever is nearer moves with the camera.
_FAR = 1.5  # Metres, for a pixel with no depth.
_EDGES = 1500
_LEAST_EDGES = 100
_LEAST_CONTRAST = 0.5  # Grey levels to a pixel; the sensor's noise gives a fifth of it.
_STEP = 0.004  # Radians.
_LEAST_MATCH = 0.55  # Correlation.
_LEAST_LEAD = 0.1  # Of the best match over any other that is `_APART` from it.
_APART = 0.06


def small_gray(color: Array) -> Array:
    """A picture's detail at a small size, without the brightness that auto-exposure changes."""
    gray = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY).astype(np.float32)
    size = _WIDTH, round(_WIDTH * gray.shape[0] / gray.shape[1])
    small = cv2.resize(gray, size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 4)


def small_view(image: CameraImage, camera: Camera) -> tuple[Intrinsics, Array]:
    """The intrinsics of `small_gray`, and the depth at its size in metres, or 0 for none."""
    full = image.intrinsics_for(camera)
    scale = _WIDTH / full.width
    size = _WIDTH, round(scale * full.height)
    cx, cy = (full.cx + 0.5) * scale - 0.5, (full.cy + 0.5) * scale - 0.5
    measured = image.depth if image.has_depth else np.zeros((1, 1))
    depth = cv2.resize(measured, size, interpolation=cv2.INTER_NEAREST_EXACT) / 1000
    return Intrinsics(*size, full.fx * scale, full.fy * scale, cx, cy), depth


def _expected_depth(arm: Arm, mount: Array, joints: Array, intrinsics: Intrinsics) -> Array:
    """For a camera without depth: that of the table, and of the fingers at any opening."""
    frame = arm.chain.flange(joints) @ mount
    fall = -rays(intrinsics) @ frame[2, :3]
    depth = np.minimum(frame[2, 3] / np.maximum(fall, 1e-6), _FAR).astype(np.float32)
    hand = to_local(mount, arm.collision.hand_outline(arm.max_opening))
    if len(ahead := hand[hand[:, 2] > _FINGERS / 3]):
        outline = cv2.convexHull(intrinsics.project(ahead).astype(np.int32))
        cv2.fillConvexPoly(depth, outline, _FINGERS / 2)
    return depth


class TurnMeter:
    """Compares later pictures with one that was taken with the arm at `joints`."""

    def __init__(self, arm: Arm, camera: Camera, joints: Array, image: CameraImage) -> None:
        self._arm, self._mount, self._joints = arm, camera.mount.matrix, joints
        self._intrinsics, depth = small_view(image, camera)
        if not image.has_depth:
            depth = _expected_depth(arm, self._mount, joints, self._intrinsics)
        gray = small_gray(image.color)
        contrast = np.hypot(*np.gradient(gray))
        fingers = ((depth > 0) & (depth < _FINGERS)).astype(np.uint8)
        self._hidden = cv2.dilate(fingers, np.ones((13, 13), np.uint8))
        contrast[self._hidden > 0] = 0
        # Each half has its share, since a board at the bottom leaves the view as the hand rises.
        halves = np.array_split(np.arange(contrast.size), 2)
        best = np.hstack([each[contrast.flat[each].argsort()[-_EDGES // 2 :]] for each in halves])
        rows, columns = np.unravel_index(best[contrast.flat[best] > _LEAST_CONTRAST], gray.shape)
        ranges = np.where(depth > 0, depth, _FAR)[rows, columns]
        self._points = self._intrinsics.unproject(columns, rows) * ranges[:, None]
        self._levels = gray[rows, columns]

    def turn(self, joint: int, gray: Array, reach: float) -> float | None:
        """Radians by which the joint has turned, up to `reach` either way, in a `small_gray`.

        None if the pictures cannot tell, as before a blank wall.
        """
        if len(self._points) < _LEAST_EDGES:
            return None
        angles = np.arange(-reach, reach + _STEP, _STEP)
        matches = self._matches(joint, angles, gray)
        best = int(matches.argmax())
        rival = matches[np.abs(angles - angles[best]) > _APART].max(initial=0)
        if matches[best] < max(_LEAST_MATCH, rival + _LEAST_LEAD) or best in (0, len(angles) - 1):
            return None
        before, at, after = matches[best - 1 : best + 2]
        return float(angles[best] + _STEP * (after - before) / (4 * at - 2 * (before + after)))

    def _matches(self, joint: int, angles: Array, gray: Array) -> Array:
        """For each angle, the correlation between the edges and what lies where they would be."""
        turned = self._joints + np.outer(angles, np.eye(len(self._joints))[joint])
        start = self._arm.chain.flange(self._joints) @ self._mount
        moved = invert(self._arm.chain.flange(turned) @ self._mount) @ start
        pixels = self._intrinsics.project(to_parent(moved, self._points)).astype(np.float32)
        found = cv2.remap(gray, pixels, None, cv2.INTER_LINEAR)
        hidden = cv2.remap(self._hidden, pixels, None, cv2.INTER_NEAREST, borderValue=1)
        found, levels = found * (hidden == 0), self._levels * (hidden == 0)
        spread = np.sqrt((found**2).sum(axis=1) * (levels**2).sum(axis=1))
        enough = (hidden == 0).sum(axis=1) >= _LEAST_EDGES
        return enough * (found * levels).sum(axis=1) / np.maximum(spread, 1e-9)
