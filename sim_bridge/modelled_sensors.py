"""`simulation.sensors: modelled`: the simulation's pictures with a real camera's errors."""

from dataclasses import replace

from instructmove_ros.config import Config, camera_model
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import Spec
from sim_bridge.emulated.camera_models import MODELS
from sim_bridge.emulated.history import History
from sim_bridge.emulated.sensor import DepthCamera, image_motion


class ModelledSensors:
    """One scene's cameras, each with its delay, and with errors that the scene's seed decides.

    A picture's noise depends on its camera and its time in the scene, and on no other picture.
    """

    def __init__(
        self, spec: Spec, robot: Robot, resolution: tuple[int, int], config: Config
    ) -> None:
        self._robot, self._scene = robot, (spec.task, spec.split, spec.seed)
        self._sensors = {
            name: DepthCamera.behind_lens(
                camera,
                resolution,
                random_stream("sensor", name, *self._scene),
                MODELS.get(camera_model(config, name) or ""),
            )
            for name, camera in robot.cameras.items()
        }
        self._history = History()
        self._first = self._last = -1

    def add(self, snapshot: Snapshot) -> None:
        """Takes each of the scene's snapshots, in order. One may come more than once."""
        if self._first < 0:
            self._first = snapshot.stamp
        if snapshot.stamp > self._last:
            self._last = snapshot.stamp
            self._history.add(snapshot)

    def shown(self, camera: str, stamp: int) -> Snapshot:
        """The earlier scene that a camera's picture with this stamp shows."""
        return self._history.before(stamp, self._robot.cameras[camera].delay)

    def expose(self, camera: str, clean: CameraImage, stamp: int) -> CameraImage:
        """What a camera makes of a drawing of `shown`, which has its lens's distortion already."""
        motion = image_motion(self._robot, camera, self.shown(camera, stamp))
        rng = random_stream("frame", camera, *self._scene, stamp - self._first)
        sensed = self._sensors[camera].expose(clean, motion, rng)
        return replace(clean, color=sensed.color, depth=sensed.depth)
