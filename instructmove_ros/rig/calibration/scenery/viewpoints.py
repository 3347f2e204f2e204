"""Chooses where an arm stands to look around, and to let the fixed cameras see behind it."""

from collections.abc import Sequence

import numpy as np

from instructmove_ros.geometry import Array, to_local
from instructmove_ros.planning.obstacles import Box
from instructmove_ros.planning.rrt import with_opening
from instructmove_ros.rig.calibration.identity import cameras_on
from instructmove_ros.rig.calibration.viewpoints import keep_clear, tour
from instructmove_ros.rig.watching.hand_detector import WATCHED_AREA
from instructmove_ros.robot.cameras import NATIVE_RESOLUTION
from instructmove_ros.robot.embodiment import Arm, Robot
from instructmove_ros.robot.scenery import directions
from instructmove_ros.robot.snapshot import Snapshot

_CANDIDATES = 2000
_STOPS = 7  # For an arm with a camera.
_REACH = ((0.1, -0.5, 0.15), (0.55, 0.5, 0.5))
"""The corners of the box over the work area that the hand stays in, since no camera need have seen
what stands beyond it."""
_TURNS = np.array([1.2, 1.0, 1.0, 1.4, 1.4, 0.8])  # Radians from home, which spares the cables.
_FROM_CAMERA = 0.18  # Metres between an arm and the table camera.
_HIGHEST = 0.3  # The sine of the elevation above which a wrist camera seldom looks.


def scenery_viewpoints(
    robot: Robot, arm: Arm, pictures: Snapshot, boxes: Sequence[Box] = ()
) -> Array:
    """Configurations in the order to visit them from home, while any other arm stays there.

    `pictures` tell how much the rig's cameras see.
    """
    turns = np.random.default_rng(0).uniform(-_TURNS, _TURNS, (_CANDIDATES, len(_TURNS)))
    found = with_opening(arm.home[:-1] + turns, arm.home[-1])
    found = keep_clear(robot, arm, found[_is_watched(robot, arm, found, pictures)], boxes)
    if not len(found):
        return found
    if not (cameras := cameras_on(robot, arm)):
        return tour(arm.home, found[[found[:, 0].argmin(), found[:, 0].argmax()]])
    frames = arm.chain.flange(np.vstack([found, arm.home])[:, :-1]) @ cameras[0].mount.matrix
    lens = cameras[0].intrinsics(NATIVE_RESOLUTION)
    points = _points_to_see()
    *sees, at_home = lens.sees(to_local(frames, points))
    unseen, chosen = ~at_home * 1.0, []
    for _ in range(min(_STOPS, len(found))):
        chosen.append(int((np.array(sees) @ unseen).argmax()))
        unseen[sees[chosen[-1]]] = 0
    return tour(arm.home, found[sorted(set(chosen))])


def _is_watched(robot: Robot, arm: Arm, stops: Array, pictures: Snapshot) -> Array:
    """Whether each keeps the arm where a person or an obstacle in its way would be seen."""
    hands = arm.grasp_frame(stops)[:, :3, 3]
    kept = ((hands > _REACH[0]) & (hands < _REACH[1])).all(axis=1)
    # The bases stand behind the area's near edge, so only its other three count.
    (_, right), (far, left) = WATCHED_AREA
    spheres, radii = arm.spheres(stops), arm.collision.radii
    x, y = spheres[..., 0], spheres[..., 1]
    kept &= ((x + radii < far) & (y + radii < left) & (y - radii > right)).all(axis=1)
    if camera := robot.table_camera:
        lens = pictures.images[camera.name].intrinsics_for(camera)
        kept &= lens.sees(to_local(camera.mount.matrix, hands))
        gaps = np.linalg.norm(spheres - camera.mount.position, axis=-1) - radii
        kept &= gaps.min(axis=1) > _FROM_CAMERA
    return np.asarray(kept)


def _points_to_see() -> Array:
    """Points that are worth seeing: on the table, and all round it."""
    x, y = np.meshgrid(np.linspace(0, 0.9, 12), np.linspace(-0.8, 0.8, 20))
    around = directions(19, 37).reshape(-1, 3)
    around = around[(around[:, 2] < _HIGHEST) & (around[:, 2] > -0.6)]
    return np.vstack(
        [np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]), 2 * around + (0, 0, 0.3)]
    )
