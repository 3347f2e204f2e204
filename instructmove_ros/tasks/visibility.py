"""How much of each object the fixed camera sees."""

from collections.abc import Mapping

import numpy as np

from instructmove_ros.geometry import Array, to_local, to_parent
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.planning.pinches import surface
from instructmove_ros.robot.cameras import NATIVE_RESOLUTION
from instructmove_ros.robot.embodiment import Robot

_RAYS = 60


def visible_shares(robot: Robot, state: Array, bodies: Mapping[str, Body]) -> dict[str, float]:
    """The share of each object that is in frame with neither an arm nor an object in front.

    Boxes and spheres stand in for what is in front, so the true share is no smaller.
    """
    camera = next(camera for camera in robot.cameras.values() if camera.arm is None)
    eye = camera.mount.position
    centers = np.vstack([arm.spheres(state[arm.span]) for arm in robot.arms.values()]) - eye
    radii = np.concatenate([arm.envelope.radii for arm in robot.arms.values()])
    shares = {}
    for name, body in bodies.items():
        points = to_parent(body.frame, surface(body.asset).points[:_RAYS])
        clear = camera.intrinsics(NATIVE_RESOLUTION).sees(to_local(camera.mount.matrix, points))
        rays = points - eye
        along = np.clip(rays @ centers.T / (rays * rays).sum(axis=1)[:, None], 0, 1)
        misses = np.linalg.norm(along[..., None] * rays[:, None] - centers, axis=-1) > radii
        clear &= misses.all(axis=1)
        for other in bodies.values():
            if other is not body:
                clear &= ~_crosses(other, eye, points)
        shares[name] = float(clear.mean())
    return shares


def _crosses(body: Body, eye: Array, points: Array) -> Array:
    """Which segments from the eye to the points pass through the body's box."""
    start = to_local(body.frame, eye[None])
    rays = to_local(body.frame, points) - start
    rays[rays == 0] = 1e-12
    faces = (np.array([-0.5, 0.5])[:, None, None] * body.asset.size - start) / rays
    enters, leaves = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
    return (enters < leaves) & (enters < 1) & (leaves > 0)
