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
from sim_bridge.modelled_sensors import ModelledSensors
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
        self._with_depth = robot.with_depth_cameras.cameras.keys()
        self._sensors: ModelledSensors | None = None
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
        """For an episode on a simulated rig, with that rig's `simulation.sensors`."""
        config = config.for_robot(spec.robot)
        robot = spec.variation.applied_to(robot_of(config))
        renderer = cls(
            robot, spec.objects, resolution, config.simulation, (), spec.variation, depth=depth
        )
        if config.simulation.sensors == "modelled":
            renderer._sensors = ModelledSensors(spec, robot, resolution, config)
        return renderer

    def draw(
        self, snapshot: Snapshot, cameras: Iterable[str], person: Sequence[Capsule] = ()
    ) -> Snapshot:
        """The snapshot with these cameras' images.

        Give it every step of an episode, even with no cameras, since a late picture is drawn from
        the steps before its own.
        """
        wanted, stamp = [name for name in cameras if name not in snapshot.images], snapshot.stamp
        if sensors := self._sensors:
            sensors.add(snapshot)
            drawn = {n: self._drawn(sensors.shown(n, stamp), [n], person)[n] for n in wanted}
        else:
            drawn = self._drawn(snapshot, wanted, person) if wanted else {}
        missing = {name: self._sensed(name, each, stamp) for name, each in drawn.items()}
        return replace(snapshot, images=snapshot.images | missing) if missing else snapshot

    def close(self) -> None:
        self._drawing.close()

    def _drawn(
        self, snapshot: Snapshot, cameras: Sequence[str], person: Sequence[Capsule]
    ) -> dict[str, CameraImage]:
        with self._locks[os.getpid()]:  # A fork may have copied one that was held.
            self._pose(snapshot)
            return self._drawing.images(self._data, cameras, person)

    def _sensed(self, camera: str, drawn: CameraImage, stamp: int) -> CameraImage:
        drawn = drawn if camera in self._with_depth else CameraImage(drawn.color)
        image = through_lens(drawn, self._lenses[camera])
        if self._sensors:
            image = self._sensors.expose(camera, image, stamp)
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
