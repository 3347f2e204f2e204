"""Pictures whose camera's pose is known, with whatever is not scenery masked out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np

from instructmove_ros.geometry import (
    BOX_CORNERS,
    Array,
    rotation_about_z,
    to_local,
    to_parent,
    transform,
)
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.distortion import pixels_of, rays
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot

WORK_AREA = np.array([(-0.1, -0.55, 0), (0.65, 0.55, 0.55)])
"""The corners of the box in which nothing is scenery but the table."""

_CLEARANCE = 0.02  # Metres around an arm's parts, for its cables and for errors of pose.
_OWN_CLEARANCE = 0.004  # Around the hand that carries the camera.
_SHEET = (0.36, 0.29, 0.002)  # With its tape, and its pattern off its centre.
_NEAREST = 0.02
_RAISED = 0.02  # Metres above the table, beyond the noise of depth.
_FEATHER = 0.03  # Of a picture's width.
_MOST_MERGED = 9
_PAIRS = np.array(list(combinations(range(8), 2)))


@dataclass(frozen=True, eq=False)
class Photo:
    """One view of the scenery. `depth` is in metres, or 0 where there is none."""

    frame: Array
    lens: Intrinsics
    color: Array
    depth: Array
    clear: Array
    """Whether each pixel shows scenery. Like `depth`, it is free of the lens's distortion."""
    is_fixed: bool

    @property
    def position(self) -> Array:
        return self.frame[:3, 3]

    def points(self, step: int) -> Array:
        """What every few pixels' depth shows, in the world."""
        depth = (self.depth * self.clear)[::step, ::step]
        every = rays(self.lens.pinhole)[::step, ::step]
        return to_parent(self.frame, (every * depth[..., None])[depth > 0])

    def look_at(self, points: Array) -> tuple[Array, Array, Array]:
        """For a grid of world points: the colour, a weight from 0 to 1, and the measured depth as
        a share of the point's."""
        local = to_local(self.frame.astype(np.float32), points)
        pixels, plain = pixels_of(self.lens, local), pixels_of(self.lens.pinhole, local)
        color = cv2.remap(self.color, pixels, None, cv2.INTER_LINEAR)
        weight = cv2.remap(self._trust, plain, None, cv2.INTER_LINEAR)
        weight *= cv2.inRange(pixels, (0, 0), (self.lens.width - 1, self.lens.height - 1)) > 0
        depth = cv2.remap(self.depth, plain, None, cv2.INTER_NEAREST)
        return color, weight, depth / np.maximum(local[..., 2], _NEAREST)

    @cached_property
    def _trust(self) -> Array:
        """It fades towards the edges and the masks, so that no seam shows."""
        inside = cv2.copyMakeBorder(self.clear.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        distance = cv2.distanceTransform(inside, cv2.DIST_L2, 3)[1:-1, 1:-1]
        return np.minimum(distance / np.float32(_FEATHER * self.lens.width), 1) ** 2


def photos_of(
    robot: Robot, pictures: Sequence[Snapshot], sheet: Array, last: Snapshot | None
) -> list[Photo]:
    """Each different view, fixed cameras first. The board lies at `sheet` in all but `last`."""
    photos = []
    for name, camera in sorted(robot.cameras.items(), key=lambda item: bool(item[1].arm)):
        photos += [_photo(robot, name, last, None)] if last else []
        if camera.arm is None:
            chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), _MOST_MERGED)).round()
            photos.append(_merged([_photo(robot, name, pictures[int(n)], sheet) for n in chosen]))
            continue
        span = robot.arms[camera.arm].span
        distinct = {each.state[span].round(1).tobytes(): each for each in pictures}
        photos += [_photo(robot, name, each, sheet) for each in distinct.values()]
    return photos


def in_work_area(points: Array) -> Array:
    """Whether each point stands above the table there."""
    low, high = WORK_AREA
    return np.asarray(((points > low) & (points < high)).all(axis=-1) & (points[..., 2] > _RAISED))


def _photo(robot: Robot, name: str, pictures: Snapshot, sheet: Array | None) -> Photo:
    camera, image = robot.cameras[name], pictures.images[name]
    frame, lens = robot.camera_frame(name, pictures.state), camera.intrinsics(image.size)
    shape, pinhole = image.color.shape[:2], lens.pinhole
    depth: Array = np.zeros(shape, np.float32)
    hidden = np.zeros(shape, np.uint8)
    if image.has_depth:
        depth = image.depth.astype(np.float32) / 1000
        points = to_parent(frame, rays(pinhole)[::2, ::2] * depth[::2, ::2, None])
        raised = (in_work_area(points) & (depth[::2, ::2] > 0)).astype(np.uint8)
        raised = cv2.morphologyEx(raised, cv2.MORPH_OPEN, None)
        # An object's foot is too low to tell from the table.
        raised = cv2.dilate(raised, None, iterations=round(lens.fx / 50))
        hidden = cv2.resize(raised, image.size, interpolation=cv2.INTER_NEAREST)
    boxes = list(_arm_boxes(robot, camera.arm, pictures.state))
    for corners in boxes + ([] if sheet is None else [to_parent(sheet, BOX_CORNERS * _SHEET)]):
        _cover(hidden, pinhole, to_local(frame, corners))
    return Photo(frame, lens, image.color, depth, hidden == 0, camera.arm is None)


def _arm_boxes(robot: Robot, carrier: str | None, state: Array) -> Iterator[Array]:
    """The corners of a box around each part of each arm, in the world."""
    frames, positions = {"world": np.eye(4)}, robot.link_positions(state)
    hand = {robot.arms[carrier].flange_link} if carrier else set()
    for link in robot.links.values():
        moved = positions.get(link.joint, 0)
        joint = transform((0, 0, moved)) if link.kind == "prismatic" else rotation_about_z(moved)
        frames[link.name] = frames[link.parent] @ link.origin @ joint
        hand |= {link.name} if link.parent in hand else set()
        clearance = _OWN_CLEARANCE if link.name in hand else _CLEARANCE
        for shape in link.visuals:
            middle = shape.vertices.min(axis=0) + shape.size / 2
            corners = middle + BOX_CORNERS * (shape.size + 2 * clearance)
            yield to_parent(frames[link.name] @ shape.origin, corners)


def _cover(mask: Array, lens: Intrinsics, corners: Array) -> None:
    """Marks the pixels that show a box, of which a part may be behind the camera."""
    ahead = corners[:, 2] - _NEAREST
    first, second = _PAIRS[ahead[_PAIRS].prod(axis=1) < 0].T
    shares = (ahead[first] / (ahead[first] - ahead[second]))[:, None]
    points = np.vstack(
        [corners[ahead > 0], corners[first] * (1 - shares) + corners[second] * shares]
    )
    if len(points):
        cv2.fillConvexPoly(mask, cv2.convexHull(lens.project(points).round().astype(np.int32)), 1)


def _merged(photos: Sequence[Photo]) -> Photo:
    """One camera's median picture, which leaves out the arms' shadows and whoever walked by."""
    clear = np.array([photo.clear for photo in photos])
    color = _median(np.array([photo.color for photo in photos]), clear[..., None])
    depths = np.array([photo.depth for photo in photos])
    depth = _median(depths, clear & (depths > 0)) * (clear & (depths > 0)).any(axis=0)
    return replace(photos[0], color=color, depth=depth, clear=np.asarray(clear.any(axis=0)))


def _median(values: Array, counts: Array) -> Array:
    """Along the first axis, of the values that count."""
    ordered = np.sort(np.where(counts, values, values.max()), axis=0)
    return np.take_along_axis(ordered, counts.sum(axis=0, keepdims=True) // 2, axis=0)[0]
