"""Draws what the cameras see of a snapshot."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

import mujoco

from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from instructmove_ros.tasks.spec import SceneObject, Spec, Variation
from sim_bridge import image_effects
from sim_bridge.capsule import Capsule
from sim_bridge.classic.drawing import ClassicDrawing
from sim_bridge.model import bodies, visual
from sim_bridge.model.cameras import through_lens
from sim_bridge.photo.drawing import PhotoDrawing

__all__ = ["Capsule", "Renderer"]


class Renderer:
    """Renders one scene's RGB-D images, from any thread. Closing it frees the device's memory."""

    def __init__(
        self,
        robot: Robot,
        objects: Sequence[SceneObject],
        resolution: tuple[int, int],
        settings: SimulationConfig,
        fixtures: Sequence[VisualMesh] = (),
        variation: Variation | None = None,
        *,
        depth: bool = True,
    ) -> None:
        """`robot` has the cameras where the variation puts them. Without `depth`, images need not
        have any."""
        self._variation = variation = variation or Variation()
        self._model = visual.build(robot, objects, fixtures, resolution, settings, variation)
        self._data = mujoco.MjData(self._model)
        self._ids = [item.id for item in objects]
        self._joints, self._to_joints = bodies.state_map(self._model, robot)
        self._lenses = {name: each.intrinsics(resolution) for name, each in robot.cameras.items()}
        self._locks = defaultdict[int, threading.Lock](threading.Lock)
        light = variation.light or visual.DEFAULT_LIGHT
        self._drawing = (
            PhotoDrawing(self._model, resolution, light, depth=depth)
            if settings.quality == "photo"
            else ClassicDrawing(self._model, resolution, depth=depth)
        )

    @classmethod
    def of(
        cls, spec: Spec, resolution: tuple[int, int], config: Config, *, depth: bool = True
    ) -> Self:
        robot = spec.variation.applied_to(robot_of(config.for_robot(spec.robot)))
        return cls(
            robot, spec.objects, resolution, config.simulation, (), spec.variation, depth=depth
        )

    def draw(
        self, snapshot: Snapshot, cameras: Iterable[str], person: Sequence[Capsule] = ()
    ) -> Snapshot:
        """The snapshot with these cameras' images."""
        wanted = [name for name in cameras if name not in snapshot.images]
        with self._locks[os.getpid()]:  # A fork may have copied one that was held.
            self._pose(snapshot)
            missing = self._drawing.images(self._data, wanted, person)
        missing = {name: self._sensed(name, each, snapshot.stamp) for name, each in missing.items()}
        return replace(snapshot, images=snapshot.images | missing)

    def close(self) -> None:
        self._drawing.close()

    def _sensed(self, camera: str, drawn: CameraImage, stamp: int) -> CameraImage:
        image = through_lens(drawn, self._lenses[camera])
        color = image_effects.randomized(image.color, self._variation, camera, stamp)
        return replace(image, color=color)

    def _pose(self, snapshot: Snapshot) -> None:
        model, data = self._model, self._data
        data.qpos[self._joints] = self._to_joints @ snapshot.state
        for index, name in enumerate(self._ids):
            data.mocap_pos[index] = snapshot.objects[name].position
            data.mocap_quat[index] = snapshot.objects[name].quaternion[[3, 0, 1, 2]]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
