"""Draws a posed model with Filament."""

import itertools
import weakref
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.tasks.spec import Light
from sim_bridge.capsule import Capsule
from sim_bridge.model.quality import FAR, NEAR
from sim_bridge.photo import process

_FRUSTUM = ("center", "width", "bottom", "top", "near", "far")
_VIEW = ("pos", "forward", "up", *(f"frustum_{part}" for part in _FRUSTUM))

_keys = itertools.count()


class PhotoDrawing:
    """One model's scene in the drawing process, which gets it with the first frame."""

    def __init__(
        self, model: mujoco.MjModel, resolution: tuple[int, int], light: Light, *, depth: bool
    ) -> None:
        self._with_depth = depth
        self._model, self._resolution, self._key = model, resolution, next(_keys)
        self._setup = model, np.array(light.direction), np.array(light.color), light.ambient
        self.close = weakref.finalize(self, process.closed.append, self._key)

    def images(
        self, data: mujoco.MjData, cameras: Sequence[str], person: Sequence[Capsule]
    ) -> dict[str, CameraImage]:
        if not self.close.alive:
            raise RuntimeError("the renderer is closed")
        if not cameras:
            return {}
        views = [self._view(data, name) for name in cameras]
        frame = (data.geom_xpos, data.geom_xmat, person), views, self._resolution, self._with_depth
        pictures = process.draw(self._key, self._setup, frame)
        return {
            name: CameraImage(color, _millimetres(*depth)) if depth else CameraImage(color)
            for name, (color, *depth) in zip(cameras, pictures, strict=True)
        }

    def _view(self, data: mujoco.MjData, name: str) -> dict[str, Any]:
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = (
            mujoco.mjtCamera.mjCAMERA_FIXED,
            self._model.camera(name).id,
        )
        view = mujoco.mjv_camera2GLCamera(self._model, data, camera)
        return {field: getattr(view, field) for field in _VIEW}


def _millimetres(buffer: Array) -> Array:
    depth = 1000 * NEAR * FAR / (NEAR + buffer * (FAR - NEAR))
    return np.where(buffer > 0, depth + 0.5, 0).astype(np.uint16)
