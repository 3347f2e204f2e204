"""How much of a scene the cameras see. The robot is one from `workspace.layout_robot`."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from instructmove_ros.geometry import BOX_CORNERS, Array, segments_cross_box, to_local, to_parent
from instructmove_ros.planning.grasp_sampling import sample_surface
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.tasks.spec import SceneObject
from instructmove_ros.tasks.workspace import scene_cameras

_RAYS = 60
_EDGE = 0.004  # Of a picture: the outer half pixel of a small one.


def visible_fractions(robot: Robot, state: Array, bodies: Mapping[str, Body]) -> dict[str, float]:
    """The share of each object that is in frame with neither an arm nor an object in front.

    Each object counts the camera that sees it best. Boxes and spheres stand in for what is in
    front, so the true share is no smaller.
    """
    views = [_View(robot, state, camera) for camera in scene_cameras(robot)]
    shares = {}
    for name, body in bodies.items():
        points = to_parent(body.frame, sample_surface(body.asset)[:_RAYS])
        others = [other for other in bodies.values() if other is not body]
        shares[name] = max(float(view.sees(points, others).mean()) for view in views)
    return shares


def in_plain_view(
    robot: Robot, state: Array, objects: Sequence[SceneObject], margin: float = _EDGE
) -> bool:
    """Whether each object is wholly in frame, and no arm hides half of it. They may be piled."""
    corners = corners_of(objects)
    if not in_frame(robot, state, corners, margin).all():
        return False
    seen = in_sight(robot, state, corners.reshape(-1, 3)).reshape(len(corners), -1)
    return bool(seen.mean(axis=1).min() >= 0.5)


def in_sight(robot: Robot, state: Array, points: Array) -> Array:
    """Which points (N, 3) some camera has in frame, with no arm in front."""
    views = (_View(robot, state, camera) for camera in scene_cameras(robot))
    return np.any([view.sees(points, ()) for view in views], axis=0)


def in_frame(robot: Robot, state: Array, corners: Array, margin: float = _EDGE) -> Array:
    """For boxes (..., corners, 3), whether some camera has each wholly in its picture.

    `margin` is the share of the picture's width and height that does not count, at each edge.
    """
    framed = []
    for camera in scene_cameras(robot):
        local, lens = to_local(robot.camera_frame(camera.name, state), corners), camera.lens
        with np.errstate(divide="ignore", invalid="ignore"):
            place = lens.project(local) / (lens.width - 1, lens.height - 1)
        inside = (np.abs(place - 0.5) <= 0.5 - margin).all(axis=-1) & (local[..., 2] > 0)
        framed.append(inside.all(axis=-1))
    return np.any(framed, axis=0)


def corners_of(objects: Iterable[SceneObject]) -> Array:
    """The corners (objects, 8, 3) of each bounding box, in the world."""
    return np.array([to_parent(item.pose.matrix, BOX_CORNERS * item.size) for item in objects])


class _View:
    """A camera, and the arms that may be in its way. The arm that carries it is behind it."""

    def __init__(self, robot: Robot, state: Array, camera: Camera) -> None:
        self._lens, self._frame = camera.lens, robot.camera_frame(camera.name, state)
        arms = [arm for arm in robot.arms.values() if arm.name != camera.arm]
        self._centers = np.vstack([np.empty((0, 3)), *(a.spheres(state[a.span]) for a in arms)])
        self._radii = np.concatenate([np.empty(0), *(arm.collision.radii for arm in arms)])

    def sees(self, points: Array, others: Iterable[Body]) -> Array:
        eye = self._frame[:3, 3]
        clear = self._lens.sees(to_local(self._frame, points))
        rays, centers = points - eye, self._centers - eye
        lengths, overlaps = (rays * rays).sum(axis=1)[:, None], rays @ centers.T
        along = np.clip(overlaps / lengths, 0, 1)
        gaps = along * (along * lengths - 2 * overlaps) + (centers * centers).sum(axis=1)
        clear &= (gaps > self._radii**2).all(axis=1)
        for other in others:
            clear &= ~_crosses(other, eye, points)
        return clear


def _crosses(body: Body, eye: Array, points: Array) -> Array:
    """Which segments from the eye to the points pass through the body's box."""
    start, ends = to_local(body.frame, eye[None]), to_local(body.frame, points)
    return segments_cross_box(start, ends, body.asset.size)
