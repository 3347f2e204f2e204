"""Whether a rig has room for a task's scenes, and if not, what would give it room."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, Pose, rotation_about_z, to_local, to_parent, transform
from instructmove_ros.robot.cameras import Camera
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.tasks.layout import SPAWN_AREA
from instructmove_ros.tasks.robofollow import cells
from instructmove_ros.tasks.robofollow.task import Task
from instructmove_ros.tasks.robofollow.wide.layouts import AREA
from instructmove_ros.tasks.spec import SceneObject, Spec
from instructmove_ros.tasks.visibility import corners_of, in_frame, in_plain_view, in_sight
from instructmove_ros.tasks.workspace import Workspace, layout_robot

_LEAST_ROOM, _LEAST_WIDE_ROOM = 0.5, 0.8  # Of the area where objects are put.
_OBJECT_HEIGHT, _OBJECT_RADIUS = 0.06, 0.05
_LEANS, _UPRIGHT = (0, 20, 40), (0, 10)  # Degrees from straight down at which a hand can grasp.
_NEAR = 0.02  # Metres, and the share of a picture, by which a calibration may differ.
_HIGHEST = 150  # Centimetres by which a camera might be raised.
_THEN = "then run `instructmove calibrate`, or set its poses"


@lru_cache(maxsize=256)
def require_room(task: str, robot_name: str, workspace: Workspace) -> None:
    """Refuses at once a rig on which some seed of the task would have no scene."""
    robot = layout_robot(robot_name, workspace)
    if cells.round_size(task):
        _require_fixed_layouts(task, robot, moved=bool(workspace.bases))
        return
    seen, reached = _room(task, robot)
    if (seen & reached).mean() < (_LEAST_WIDE_ROOM if task in cells.WIDE else _LEAST_ROOM):
        raise no_room(task, robot)


def no_room(task: str, robot: Robot) -> InstructMoveError:
    """The error for a rig that sees or reaches too little of where a task's objects are put."""
    area, (seen, reached) = _area(task), _room(task, robot)
    (near, right), (far, left) = area
    where = f"the work area (x from {near:g} to {far:g} m, y from {right:g} to {left:g} m)"
    if reached.mean() < seen.mean():
        cause = f"the robot reaches {reached.mean():.0%} of {where}"
        remedy = f"move the bases towards the benchmark's places, {_THEN}"
    else:
        cause = f"its cameras see {seen.mean():.0%} of {where}"
        remedy = _camera_remedy(robot, _grid(area + np.outer((-1, 1), (1, 1)) * _OBJECT_RADIUS))
    return InstructMoveError(f"this rig has no room for {task}: {cause}; {remedy}")


def are_near(robot_name: str, first: Workspace | None, second: Workspace | None) -> bool:
    """Whether two workspaces differ by no more than two calibrations of one rig might."""
    ours, theirs = layout_robot(robot_name, first), layout_robot(robot_name, second)
    points = _grid(np.array(SPAWN_AREA))
    for arm, other in zip(ours.arms.values(), theirs.arms.values(), strict=True):
        moved = to_parent(other.chain.base, to_local(arm.chain.base, points)) - points
        if np.linalg.norm(moved, axis=1).max() > _NEAR:
            return False
    return ours.cameras.keys() == theirs.cameras.keys() and all(
        np.abs(_places(ours, name, points) - _places(theirs, name, points)).max() <= _NEAR
        for name in ours.cameras
    )


def misfit(spec: Spec, workspace: Workspace | None) -> str | None:
    """What plainly keeps a rig from playing a scene that was laid out for another, if anything."""
    robot = layout_robot(spec.robot, workspace)
    if not in_plain_view(robot, spec.state, spec.objects, -_NEAR):
        return "an object is out of view"
    by_id = spec.by_id()
    needed = {name for goal in spec.candidates for name in (goal.pick, *goal.targets)}
    needed |= {each.object for goal in spec.candidates for each in goal.actions}
    points = np.array([by_id[name].position for name in needed])
    return None if _reached(robot.arms.values(), points).all() else "an object is out of reach"


def _require_fixed_layouts(name: str, robot: Robot, *, moved: bool) -> None:
    tasks = cells.tasks_of(name).values()
    layouts = [ends for layout in {task.layout for task in tasks} for ends in layout.extremes]
    if not all(in_plain_view(robot, robot.home, objects) for objects in layouts):
        corners = np.vstack([corners_of(objects) for objects in layouts]).reshape(-1, 3)
        raise InstructMoveError(
            f"{name} has fixed layouts, which this rig's cameras do not wholly see; "
            + _camera_remedy(robot, corners)
        )
    usual = layout_robot(robot.name, None)
    for arm, points in _visits(tasks).items() if moved else ():
        could = _reached([usual.arms[arm]], points, _UPRIGHT)
        if (could & ~_reached([robot.arms[arm]], points, (*_UPRIGHT, 20))).any():
            x, y, _ = usual.arms[arm].chain.base[:3, 3]
            raise InstructMoveError(
                f"{name} has fixed layouts, which the {arm} arm cannot reach; "
                f"move its base towards x = {x:g} m, y = {y:g} m, {_THEN}"
            )


def _visits(tasks: Iterable[Task]) -> dict[str, Array]:
    """The places (N, 3) of the objects that each arm has to go to."""
    found: dict[str, set[tuple[float, ...]]] = {}
    for task in tasks:
        objects: dict[str, SceneObject] = {item.id: item for item in task.layout.nominal}
        for step in task.goal.steps:
            names = filter(None, (step.source, step.target))
            found.setdefault(step.arm, set()).update(objects[name].position for name in names)
    return {arm: np.array(sorted(points)) for arm, points in found.items()}


def _camera_remedy(robot: Robot, points: Array) -> str:
    """The least that would bring these points into one fixed camera's picture."""
    fixed = [camera for camera in robot.cameras.values() if camera.arm is None]
    if not fixed:
        return "add a fixed camera"
    for rise, camera in product(range(0, _HIGHEST + 1, 5), fixed):
        aimed, (x, y) = _aimed(camera, rise / 100, points)
        rig = replace(robot, cameras={camera.name: aimed})
        is_framed = in_frame(rig, robot.home, points, _NEAR)
        if is_framed and in_sight(rig, robot.home, points).mean() >= _LEAST_WIDE_ROOM:
            first = f"raise {camera.name} by {rise} cm and aim it" if rise else f"aim {camera.name}"
            return f"{first} at x = {x:.2f} m, y = {y:.2f} m on the table, {_THEN}"
    return f"mount {fixed[0].name} where no arm is in its way, or use a wider lens, {_THEN}"


def _aimed(camera: Camera, rise: float, points: Array) -> tuple[Camera, Array]:
    """The camera, higher and level, looking at the points' middle; and that place on the table."""
    eye = camera.mount.position + np.array([0, 0, rise])
    rays = (points - eye) / np.linalg.norm(points - eye, axis=1, keepdims=True)
    middle = rays.min(axis=0) + rays.max(axis=0)
    target = (eye[:2] + middle[:2] * eye[2] / max(-middle[2], 1e-6)).round(2) + 0.0
    forward = np.append(target, 0) - eye
    forward /= max(float(np.linalg.norm(forward)), 1e-9)
    axes = camera.mount.matrix[:3, :3]
    turn = Rotation.align_vectors([forward, axes[:, 0]], [axes[:, 2], axes[:, 0]], [np.inf, 1])[0]
    return replace(camera, mount=Pose.from_matrix(transform(eye, turn.as_matrix() @ axes))), target


def _room(task: str, robot: Robot) -> tuple[Array, Array]:
    """For points all over a task's area, whether each is seen, and whether it is reached."""
    points, leans = _grid(_area(task)), (0,) if task in cells.WIDE else _LEANS
    return in_sight(robot, robot.home, points), _reached(robot.arms.values(), points, leans)


def _reached(arms: Iterable[Arm], points: Array, leans: Sequence[float] = _LEANS) -> Array:
    """Which points (N, 3) some hand can be at, leaning outwards by one of these angles."""
    reached = np.zeros(len(points), bool)
    for arm, lean, turn in product(arms, leans, (90, -90)):
        if len(left := points[~reached]):
            x, y = (left[:, :2] - arm.chain.base[:2, 3]).T
            hand = Rotation.from_euler("YZ", (180 - lean, turn), degrees=True).as_matrix()
            frames = transform(left) @ rotation_about_z(np.arctan2(y, x)) @ transform(rotation=hand)
            reached[~reached] = np.isfinite(arm.solve(frames, arm.home[:-1])).all(axis=1)
    return reached


def _places(robot: Robot, camera: str, points: Array) -> Array:
    """Where points are in a camera's picture, as shares of its width and height."""
    lens = robot.cameras[camera].lens
    pixels = lens.project(to_local(robot.camera_frame(camera, robot.home), points))
    return np.asarray(pixels / (lens.width, lens.height))


def _area(task: str) -> Array:
    return AREA if task in cells.WIDE else np.array(SPAWN_AREA)


def _grid(area: Array) -> Array:
    (near, right), (far, left) = area
    xs, ys = np.linspace(near, far, 7), np.linspace(right, left, 11)
    return np.array(list(product(xs, ys, (0, _OBJECT_HEIGHT))))
