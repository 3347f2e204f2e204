"""The part of a rig that decides which scenes it can have: its bases, and its view of the table."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from pydantic import Field

from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.poses import Lens, PoseConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Pose
from instructmove_ros.robot.cameras import PUBLISHED_LENSES, Camera
from instructmove_ros.robot.catalog import load_robot, with_bases
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.utils.schema import StrictModel

_WIDTH, _HEIGHT = 640, 480  # Only the aspect counts.


class BasePlace(PoseConfig):
    """Where an arm's base stands."""

    arm: str


class CameraView(PoseConfig):
    """Where a camera is mounted, and its lens at the aspect in use."""

    name: str
    arm: str | None = None
    lens: Lens


class Workspace(StrictModel):
    """The bases and cameras that scenes are laid out for. A run keeps it through a calibration."""

    bases: tuple[BasePlace, ...] = ()
    """Only the bases that are not where the benchmark has them."""
    cameras: tuple[CameraView, ...] = Field(min_length=1, max_length=8)


def workspace_of(config: Config, resolution: tuple[int, int] | None = None) -> Workspace | None:
    """A rig's workspace, or None if it has the benchmark's bases and cameras."""
    robot, usual = robot_of(config), load_robot(config.robot)
    bases = tuple(
        BasePlace(arm=name, **dict(PoseConfig.of(Pose.from_matrix(arm.chain.base))))
        for name, arm in robot.arms.items()
        if not np.allclose(arm.chain.base, usual.arms[name].chain.base, atol=1e-6)
    )
    width, height = resolution or config.cameras.resolution
    size = _WIDTH, min(max(round(_WIDTH * height / width), 16), 8192)
    cameras = tuple(_view(camera, size) for camera in scene_cameras(robot))
    if not bases and {_view(camera, size) for camera in scene_cameras(usual)} <= set(cameras):
        return None
    return Workspace(bases=bases, cameras=cameras)


def scene_cameras(robot: Robot) -> list[Camera]:
    """The cameras that are to see a scene: fixed ones if any, and with depth for the tracker."""
    cameras = list(robot.cameras.values())
    cameras = [camera for camera in cameras if camera.arm is None] or cameras
    return [camera for camera in cameras if camera.has_depth] or cameras


@lru_cache(maxsize=16)
def layout_robot(name: str, workspace: Workspace | None) -> Robot:
    """The robot in a workspace, with only the cameras that are to see a scene."""
    robot = load_robot(name)
    if workspace is None:
        published = PUBLISHED_LENSES.get(name, {})
        cameras = [
            replace(c, lens=published.get(c.name, c.lens.at((_WIDTH, _HEIGHT))))
            for c in scene_cameras(robot)
        ]
    else:
        named = [base.arm for base in workspace.bases] + [view.arm for view in workspace.cameras]
        if strays := set(named) - {None, *robot.arms}:
            raise InstructMoveError(f"workspace: {name} has no arm {strays.pop()!r}; plan anew")
        if workspace.bases:
            robot = with_bases(robot, {base.arm: base.pose for base in workspace.bases})
        cameras = [Camera(v.name, v.arm, v.pose, v.lens.intrinsics) for v in workspace.cameras]
    return replace(robot, cameras={camera.name: camera for camera in cameras})


def _view(camera: Camera, size: tuple[int, int]) -> CameraView:
    lens = Lens.of(camera.intrinsics(size))
    return CameraView(
        name=camera.name, arm=camera.arm, lens=lens, **dict(PoseConfig.of(camera.mount))
    )
