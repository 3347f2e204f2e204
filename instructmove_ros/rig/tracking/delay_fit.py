"""How well each candidate delay explains the change between two pictures of one camera.

Points of the first picture are moved as the joints say: with their link for a fixed camera, and
against the camera for one on a wrist. The second picture should show them there. Since only the
motion is predicted, an error of calibration matters little.
"""

from functools import cached_property

import cv2
import numpy as np

from instructmove_ros.geometry import Array, invert, to_local, to_parent
from instructmove_ros.rig.tracking.views import downsampled_focal
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage

_DRAWN, _KEPT, _FEWEST = 600, 250, 30  # Points.
_FINGERS, _FARTHEST = 0.16, 0.8  # Metres from a wrist camera.
_HELD = 0.1  # Metres from the pads, within which a point may move with the hand.
_LOWEST, _AROUND = 0.06, 0.03  # Metres: above the table, and beyond an arm's sphere.
_DEPTH_NOISE, _GRAY_NOISE = 0.008, 12.0  # Metres, and grey levels.
_EDGE = 30.0  # Grey levels across five pixels.
_LEAST_SHIFT = 0.004  # Metres between the candidates' places for a point, if it is to count.
_AMPLE = 100  # Points, below which the evidence counts for less.


def reduced(camera: Camera, image: CameraImage) -> CameraImage:
    """A copy at the size that is compared, with its intrinsics."""
    full = image.intrinsics_for(camera)
    step = max(round(full.fx / downsampled_focal(camera)), 1)
    color, depth = image.color[::step, ::step].copy(), image.depth[::step, ::step].copy()
    return CameraImage(color, depth, full.subsampled(step, (color.shape[1], color.shape[0])))


class DelaySample:
    """A picture, its stamp, and the joint states (candidates, joints) at which it may have been
    taken. Nothing is worked out until it is compared."""

    def __init__(
        self, robot: Robot, camera: Camera, image: CameraImage, stamp: int, states: Array
    ) -> None:
        self.robot, self.camera, self.stamp, self.states = robot, camera, stamp, states
        self._image = image

    @cached_property
    def _small(self) -> CameraImage:
        return reduced(self.camera, self._image)

    @cached_property
    def gray(self) -> Array:
        """Less its mean, which auto-exposure changes."""
        gray = cv2.blur(self._small.color[..., 1].astype(np.float32), (3, 3))
        return np.asarray(gray - gray.mean())

    def depth(self, pixels: Array) -> Array:
        """In metres; 0 where there is no reading."""
        if not self._small.has_depth:
            return np.zeros(pixels.shape, np.float32)
        return self._small.depth.ravel()[pixels] * np.float32(0.001)

    @cached_property
    def bodies(self) -> Array:
        """Frames (candidates, bodies, 4, 4) in the optical frame: the world's, or every link's."""
        robot, camera = self.robot, self.camera
        arms = [robot.arms[camera.arm]] if camera.arm else robot.arms.values()
        links = np.hstack([arm.chain.frames(self.states[:, arm.span][:, :-1]) for arm in arms])
        return invert(camera.mount.matrix) @ (invert(links[:, -1:]) if camera.arm else links)

    def pixels(self, points: Array) -> tuple[Array, Array]:
        """The flat index of each point (..., 3) of the optical frame, and whether it is in view."""
        lens, ranges = self._small.intrinsics_for(self.camera), np.maximum(points[..., 2], 1e-3)
        x = np.rint(points[..., 0] / ranges * lens.fx + lens.cx).astype(np.intp)
        y = np.rint(points[..., 1] / ranges * lens.fy + lens.cy).astype(np.intp)
        inside = (x >= 0) & (x < lens.width) & (y >= 0) & (y < lens.height)
        return (y * lens.width + x) * inside, inside

    def rays(self, pixels: Array) -> Array:
        lens = self._small.intrinsics_for(self.camera)
        rows, columns = np.divmod(pixels, lens.width)
        return lens.unproject(columns, rows)


def misfits(
    first: DelaySample, second: DelaySample, likely: Array, rng: np.random.Generator
) -> Array | None:
    """For each candidate, from 0 to 1, how badly the second picture fits. None if nothing tells.

    `likely` are the indices of the candidates by which to look for the arms in the first.
    """
    on_wrist = first.camera.arm is not None
    points, bodies, pixels = (_still_points if on_wrist else _arm_points)(first, likely, rng)
    points, bodies, pixels = points[:_KEPT], bodies[:_KEPT], pixels[:_KEPT]
    moved = np.empty((len(first.states), len(points), 3), np.float32)
    for body in np.unique(bodies):
        motions = second.bodies[:, body] @ invert(first.bodies[:, body])
        moved[:, bodies == body] = to_parent(motions, points[bodies == body])
    telling = np.ptp(moved[::4], axis=0).max(axis=1) > _LEAST_SHIFT
    moved, pixels = moved[:, telling], pixels[telling]
    found, valid = second.pixels(moved)
    seen = second.depth(found)
    if on_wrist:
        valid &= (seen == 0) | (seen > _FINGERS)
    costs = _robust(second.gray.ravel()[found] - first.gray.ravel()[pixels], _GRAY_NOISE)
    by_depth = _robust(seen - moved[..., 2], _DEPTH_NOISE)
    costs = np.where((seen > 0) & (first.depth(pixels) > 0), (costs + by_depth) / 2, costs)
    counts = valid.sum(axis=1)
    if not (enough := counts >= _FEWEST).any():
        return None
    means = (costs * valid).sum(axis=1) / np.maximum(counts, 1)
    # A candidate that puts the points out of view is neither favoured nor ruled out.
    means = np.where(enough, means, np.median(means[enough]))
    return np.asarray(means * min(counts.max() / _AMPLE, 1))


def _robust(errors: Array, noise: float) -> Array:
    """Geman and McClure's loss."""
    squares = errors * errors
    return np.asarray(squares / (squares + noise**2))


def _still_points(
    seen: DelaySample, likely: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Points of the table and its objects in a wrist camera's frame, their body, and pixels."""
    camera, gray = seen.camera, seen.gray
    arm = seen.robot.arms[str(camera.arm)]
    # On a blank table, only the edges show motion along it.
    contrast = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).ravel()
    drawn = rng.integers(gray.size, size=4 * _DRAWN)
    pixels = drawn[rng.random(len(drawn)) < np.maximum(contrast[drawn] / _EDGE, 0.15)][:_DRAWN]
    rays, ranges = seen.rays(pixels), seen.depth(pixels)
    pads = to_local(camera.mount.matrix, np.array([(0, 0, arm.pad_offset)]))
    if not ranges.any():  # Without depth, all is taken to lie on the table but the fingers.
        up = invert(seen.bodies[likely[len(likely) // 2], 0])[2]
        ranges = up[3] / np.maximum(-rays @ up[:3], 1e-6)
        ranges[np.linalg.norm(rays * pads[0, 2] - pads, axis=1) < arm.max_opening * 0.7] = 0
    points = rays * ranges[:, None]
    kept = (ranges > _FINGERS) & (ranges < _FARTHEST)
    kept &= np.linalg.norm(points - pads, axis=1) > _HELD
    return points[kept], np.zeros(kept.sum(), np.intp), pixels[kept]


def _arm_points(
    seen: DelaySample, likely: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Points of the arms in a fixed camera's frame, the link of each, and its pixel."""
    mount, arms = seen.camera.mount.matrix, seen.robot.arms.values()
    states = seen.states[likely[np.linspace(0, len(likely) - 1, 3).astype(int)]]
    spheres = to_local(mount, np.hstack([arm.spheres(states[:, arm.span]) for arm in arms]))
    firsts = np.cumsum([0, *(len(arm.joint_names) for arm in arms)])
    links = np.hstack([arm.collision.links + at for arm, at in zip(arms, firsts, strict=False)])
    radii = np.hstack([arm.collision.radii for arm in arms])
    areas = radii**2 * seen.pixels(spheres[1])[1] + 1e-12
    drawn = rng.choice(len(radii), _DRAWN, p=areas / areas.sum())
    centers = spheres[rng.integers(len(states), size=_DRAWN), drawn]
    pixels, kept = seen.pixels(centers + rng.normal(0, 0.5, centers.shape) * radii[drawn, None])
    # An arm that is dark, or close to the camera, has no depth.
    ranges = np.where((depth := seen.depth(pixels)) > 0, depth, centers[:, 2] - radii[drawn] / 2)
    points = seen.rays(pixels) * ranges[:, None]
    kept &= np.abs(ranges - centers[:, 2]) < radii[drawn] + _AROUND
    kept &= to_parent(mount, points)[:, 2] > _LOWEST
    return points[kept], links[drawn[kept]], pixels[kept]
