"""A simulated trial as a real rig would sense it, for measuring the tracker against the truth."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.config import SimulationConfig
from instructmove_ros.geometry import Array, Pose, transform
from instructmove_ros.robot.embodiment import Robot, load_robot
from instructmove_ros.robot.snapshot import CameraImage, Snapshot
from instructmove_ros.tasks.seeds import stream
from instructmove_ros.tasks.spec import SceneObject, Spec
from sim_bridge.emulated.noise import D405, D455, Noise
from sim_bridge.renderer import Renderer

_CAMERA_SHIFT, _CAMERA_TURN = 0.005, np.radians(0.5)
_PLACE_SHIFT, _PLACE_TURN = 0.02, np.radians(15)
_SIZE_ERROR = 0.002

_BLOTCH = 12  # Pixels at a width of 640. Stereo matching errs in patches, not pixel by pixel.
_BLOTCH_ERROR = 0.08 / 430  # As much again as the emulated cameras' own.
_HOLES = 0.03
_GAIN = 0.06  # Each camera has its own white balance.


class NoisyRig:
    """Every error has its full size, in a direction drawn from the spec's seed."""

    def __init__(self, spec: Spec, resolution: tuple[int, int]) -> None:
        self._spec, self._resolution = spec, resolution
        self._rng = rng = stream("imperfections", spec.task, spec.split, spec.seed)
        true = spec.variation.applied_to(load_robot(spec.robot))
        self.robot: Robot = replace(
            true,
            cameras={n: replace(c, mount=self._nudged(c.mount)) for n, c in true.cameras.items()},
        )
        """As its calibration has it."""
        self.spec = spec.model_copy(update={"objects": tuple(map(self._misplaced, spec.objects))})
        """With the objects as the operator measured them, and was asked to put them."""
        self._models = {name: D405 if c.arm else D455 for name, c in true.cameras.items()}
        self._noise = {name: Noise(m, resolution, rng) for name, m in self._models.items()}
        self._gains = {name: rng.uniform(1 - _GAIN, 1 + _GAIN, 3) for name in true.cameras}

    def film(
        self, truth: Iterable[Snapshot], renderer: Renderer | None = None
    ) -> Iterator[Snapshot]:
        """The same instants, with images and without objects. It closes the renderer."""
        with closing(
            renderer or Renderer.of(self._spec, self._resolution, SimulationConfig())
        ) as drawing:
            for snapshot in truth:
                drawn = drawing.draw(snapshot, self.robot.cameras).images
                images = {name: self._spoiled(name, image) for name, image in drawn.items()}
                yield replace(snapshot, objects={}, images=images)

    def _spoiled(self, camera: str, image: CameraImage) -> CameraImage:
        model, noise = self._models[camera], self._noise[camera]
        depth = noise.depth(image.depth) * np.float32(1000 * model.depth_unit)
        depth += depth * depth * self._blotches() * np.float32(_BLOTCH_ERROR / model.baseline)
        holes = self._blotches()
        depth *= holes < np.quantile(holes[::8, ::8], 1 - _HOLES)
        color = cv2.transform(noise.color(image.color), np.diag(self._gains[camera]))
        return CameraImage(color, (depth + 0.5).astype(np.uint16))

    def _blotches(self) -> Array:
        width, height = self._resolution
        columns = 640 // _BLOTCH
        coarse = self._rng.standard_normal((columns * height // width, columns), np.float32)
        return cv2.resize(coarse, self._resolution, interpolation=cv2.INTER_CUBIC)

    def _nudged(self, mount: Pose) -> Pose:
        turn = Rotation.from_rotvec(_CAMERA_TURN * self._direction(3)).as_matrix()
        return Pose.from_matrix(mount.matrix @ transform(_CAMERA_SHIFT * self._direction(3), turn))

    def _misplaced(self, item: SceneObject) -> SceneObject:
        size = np.maximum(item.size + self._rng.uniform(-_SIZE_ERROR, _SIZE_ERROR, 3), 0.001)
        shift = (*_PLACE_SHIFT * self._direction(2), (size[2] - item.size[2]) / 2)
        return item.model_copy(
            update={
                "position": tuple(np.add(item.position, shift)),
                "yaw": item.yaw + self._rng.uniform(-_PLACE_TURN, _PLACE_TURN),
                "size": tuple(size),
            }
        )

    def _direction(self, dimensions: int) -> Array:
        vector = self._rng.standard_normal(dimensions)
        return vector / np.linalg.norm(vector)
