"""A simulated trial as a real rig would sense it, for measuring the tracker against the truth."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.config import Config
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.seeds import random_stream
from instructmove_ros.tasks.spec import SceneObject, Spec
from sim_bridge.emulated.camera_models import D405, D455
from sim_bridge.emulated.history import History
from sim_bridge.emulated.sensor import DepthCamera, image_motion
from sim_bridge.renderer import Renderer

_CAMERA_SHIFT, _CAMERA_TURN = 0.005, np.radians(0.5)
_PLACE_SHIFT, _PLACE_TURN = 0.02, np.radians(15)
_SIZE_ERROR = 0.002
_LONGEST_DELAY = 0.1  # Seconds.


class NoisyRig:
    """Cameras and an operator with realistic errors, each of full size in a seeded direction.

    `delay` is the seconds by which images are older than their stamps, for all cameras or for
    each. By default each has its own, of up to 100 ms. Without `drops`, every frame arrives.
    Without `wrists`, the rig has only its fixed cameras.
    """

    def __init__(
        self,
        spec: Spec,
        resolution: tuple[int, int],
        delay: float | Mapping[str, float] | None = None,
        *,
        drops: bool = True,
        wrists: bool = True,
    ) -> None:
        self._spec, self._resolution, self._drops = spec, resolution, drops
        self._rng = rng = random_stream("imperfections", spec.task, spec.split, spec.seed)
        true = spec.variation.applied_to(load_robot(spec.robot))
        if not wrists:
            true = replace(true, cameras={n: c for n, c in true.cameras.items() if not c.arm})
        mounts = {name: self._perturb(camera.mount) for name, camera in true.cameras.items()}
        objects = tuple(map(self._perturb_object, spec.objects))
        self.spec = spec.model_copy(update={"objects": objects})
        """The spec with the objects' sizes as measured, and their places as asked for."""
        self.delays = {name: rng.uniform(0, _LONGEST_DELAY) for name in true.cameras}
        """The true seconds by which each camera's images are older than their stamps."""
        if delay is not None:
            given = delay if isinstance(delay, Mapping) else dict.fromkeys(true.cameras, delay)
            self.delays = {name: given.get(name, 0.0) for name in true.cameras}
        self.sensors: dict[str, DepthCamera] = {}
        cameras = {}
        for name, camera in true.cameras.items():
            own = random_stream("sensor", name, spec.task, spec.split, spec.seed)
            sensor = DepthCamera(D405 if camera.arm else D455, camera.intrinsics(resolution), own)
            lens = replace(camera.lens, distortion=sensor.lens.distortion)
            self.sensors[name] = sensor
            cameras[name] = replace(camera, mount=mounts[name], lens=lens)
        self.robot: Robot = replace(true, cameras=cameras)
        """The robot as its imperfect calibration has it."""

    def render(
        self, truth: Iterable[Snapshot], renderer: Renderer | None = None, every: int = 2
    ) -> Iterator[Snapshot]:
        """Yields `truth[::every]`, with noisy images and no objects. It closes the renderer.

        A dropped image is left out, though never from the first. Before that, nothing moved.
        """
        renderer = renderer or Renderer.of(
            self._spec, self._resolution, Config().with_quality("fast")
        )
        history = History()
        with closing(renderer):
            for index, snapshot in enumerate(truth):
                history.add(snapshot)
                if index % every:
                    continue
                images = {}
                for name, sensor in self.sensors.items():
                    if sensor.drops_frame() and self._drops and index:
                        continue
                    then = history.before(snapshot.stamp, self.delays[name])
                    clean = renderer.draw(then, [name]).images[name]
                    images[name] = sensor.expose(clean, image_motion(self.robot, name, then))
                yield replace(snapshot, objects={}, images=images)

    def _perturb(self, mount: Pose) -> Pose:
        turn = Rotation.from_rotvec(_CAMERA_TURN * self._direction(3)).as_matrix()
        return Pose.from_matrix(mount.matrix @ transform(_CAMERA_SHIFT * self._direction(3), turn))

    def _perturb_object(self, item: SceneObject) -> SceneObject:
        size = np.maximum(item.size + self._rng.uniform(-_SIZE_ERROR, _SIZE_ERROR, 3), 0.001)
        shift = (*_PLACE_SHIFT * self._direction(2), (size[2] - item.size[2]) / 2)
        position = tuple(np.add(item.position, shift))
        yaw = item.yaw + self._rng.uniform(-_PLACE_TURN, _PLACE_TURN)
        return item.model_copy(update={"position": position, "yaw": yaw, "size": tuple(size)})

    def _direction(self, dimensions: int) -> Array:
        vector = self._rng.standard_normal(dimensions)
        return vector / np.linalg.norm(vector)
