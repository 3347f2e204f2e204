"""Chooses where an arm holds its camera to look at the board."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, invert, to_local, to_parent, transform
from instructmove_ros.planning.obstacles import FIRST_OBSTACLE, Box, Obstacles
from instructmove_ros.planning.rrt import with_opening
from instructmove_ros.rig.calibration import board
from instructmove_ros.rig.calibration.stands import stands
from instructmove_ros.robot.cameras import NATIVE_RESOLUTION, Camera
from instructmove_ros.robot.embodiment import Arm, Robot

_VIEWS = 14  # For each wrist camera.
_CANDIDATES = 3000
_DISTANCES = (0.25, 0.42)  # From the camera to the middle of the board.
_STEEPEST = np.radians(42)  # From straight down. Corners are found less well beyond it.
_HEIGHT = 0.1  # Of the hand above the table, which may not be where it is believed to be.
_CLEARANCE = 0.04  # From other arms and boxes, beyond the planner's margin, for the same reason.
_JOINT_MARGIN = 0.1  # Radians from the ends of each joint's range.
_WINDOWS = (((0.15, 0.15), (0.85, 0.7)), ((0.06, 0.06), (0.94, 0.85)), ((0, 0), (1, 1)))
"""The parts of the image that the board's corners are to lie in. The first leaves room for a rough
mount, and for the fingers at the bottom. A narrow lens needs the others."""


def viewpoints(robot: Robot, camera: Camera, arm: Arm, boxes: Sequence[Box] = ()) -> Array:
    """Configurations in the order to visit them from home, while the other arm stays there."""
    frames = _camera_frames(np.random.default_rng(0))
    for window in _WINDOWS:
        flanges = frames[_shows_board(camera, frames, window)] @ invert(camera.mount.matrix)
        joints = arm.inverse_kinematics(flanges, arm.home[:-1])
        found = keep_clear(robot, arm, with_opening(joints, arm.home[-1]), boxes)
        if len(found) >= _VIEWS:
            return tour(arm.home, found[_most_varied(arm.chain.flange(found[:, :-1]))])
    raise InstructMoveError(
        f"the {arm.name} arm cannot bring its camera over the board; clear the table, and "
        f"check poses.{arm.name}_base and poses.{camera.name} in the configuration"
    )


def keep_clear(robot: Robot, arm: Arm, stops: Array, boxes: Sequence[Box]) -> Array:
    """The configurations that keep well clear of everything, while any other arm is at home."""
    low, high = arm.chain.lower + _JOINT_MARGIN, arm.chain.upper - _JOINT_MARGIN
    found = stops[((stops[:, :-1] > low) & (stops[:, :-1] < high)).all(axis=1)]
    if not len(found):
        return found
    gaps = Obstacles(robot, arm, robot.home, [*boxes, *stands(robot)]).gaps(found)
    is_high = arm.grasp_frame(found)[:, 2, 3] > _HEIGHT
    own, others = gaps[:, :FIRST_OBSTACLE], gaps[:, FIRST_OBSTACLE:]
    is_clear = (own > 0).all(axis=1) & (others > _CLEARANCE).all(axis=1)
    return found[is_high & is_clear]


def _camera_frames(rng: np.random.Generator) -> Array:
    """Random optical frames that look roughly at the board, with its far side roughly up."""
    bearing = rng.uniform(-np.pi, np.pi, _CANDIDATES)
    slope = _STEEPEST * np.sqrt(rng.uniform(size=_CANDIDATES))
    leaning = np.column_stack([np.cos(bearing), np.sin(bearing), np.zeros(_CANDIDATES)])
    down = Rotation.from_matrix([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])
    aimed = Rotation.from_rotvec(leaning * slope[:, None]) * down
    distances = rng.uniform(*_DISTANCES, (_CANDIDATES, 1))
    position = board.PLACE.position - aimed.apply((0, 0, 1)) * distances
    angles = rng.uniform((-1.2, -0.25, -0.35), (1.2, 0.1, 0.35), (_CANDIDATES, 3))
    return transform(position, (aimed * Rotation.from_euler("ZXY", angles)).as_matrix())


def _shows_board(camera: Camera, frames: Array, window: Sequence[Sequence[float]]) -> Array:
    points = to_local(frames, to_parent(board.PLACE.matrix, board.corners()))
    fractions = camera.intrinsics(NATIVE_RESOLUTION).project(points) / NATIVE_RESOLUTION
    low, high = window
    return np.asarray(((fractions > low) & (fractions < high)).all(axis=(1, 2)))


def _most_varied(flanges: Array) -> list[int]:
    """Picks varied poses: only turns about several axes tell a camera's offset from the board's."""
    features = np.hstack([flanges[:, :3, 0], 2 * flanges[:, :3, 2], 4 * flanges[:, :3, 3]])
    distances = np.linalg.norm(features[:, None] - features, axis=-1)
    chosen = [int(distances.sum(axis=1).argmax())]
    while len(chosen) < _VIEWS:
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return chosen


def tour(home: Array, stops: Array) -> Array:
    """Orders the stops for a short round trip, by reversing stretches while that helps."""
    places = np.vstack([home, stops])
    cost = np.abs(places[:, None] - places).max(axis=-1)
    order = [*range(len(places)), 0]
    for _ in places:
        for i in range(1, len(stops)):
            for j in range(i + 1, len(places)):
                before, first, last, after = order[i - 1], order[i], order[j], order[j + 1]
                reversed_cost = cost[before, last] + cost[first, after]
                if reversed_cost < cost[before, first] + cost[last, after]:
                    order[i : j + 1] = order[j : i - 1 : -1]
    return places[order[1:-1]]
