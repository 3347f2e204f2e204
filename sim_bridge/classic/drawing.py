"""Draws a posed model's cameras through OpenGL, and of each only what has changed."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import mujoco
import numpy as np

from instructmove_ros.geometry import Array
from instructmove_ros.robot.snapshot import CameraImage
from sim_bridge import opengl
from sim_bridge.capsule import Capsule
from sim_bridge.classic import buffer
from sim_bridge.classic.passes import Passes
from sim_bridge.classic.regions import Bounds, Region, View
from sim_bridge.model.room import UNFILTERED_TABLE


class _Kept(NamedTuple):
    """A camera's last image, with its bottom row first."""

    view: View
    color: Array
    depth: Array


class ClassicDrawing:
    """One model's RGB-D images. If its buffer is larger than they are, colour is drawn at the
    buffer's size and averaged. Depth is always that of each pixel's centre."""

    def __init__(
        self, model: mujoco.MjModel, resolution: tuple[int, int], *, depth: bool = True
    ) -> None:
        self._model, self._resolution, self._with_depth = model, resolution, depth
        self._buffer = model.vis.global_.offwidth, model.vis.global_.offheight
        self._shadows = model.vis.quality.shadowsize > 0
        self._bounds, self._kept = Bounds(model), dict[str, _Kept]()
        with opengl.current():
            self._resources = opengl.Resources(model, partial(_prepare, model))
            self._passes = Passes(model)

    def images(
        self, data: mujoco.MjData, cameras: Sequence[str], person: Sequence[Capsule]
    ) -> dict[str, CameraImage]:
        with opengl.current():
            # Another renderer of this process may have chosen its own buffer since.
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._resources.get())
            self._bounds.update(data)
            return {name: self._image(data, name, person) for name in cameras}

    def close(self) -> None:
        with opengl.current():
            self._resources.free()

    def _image(self, data: mujoco.MjData, name: str, person: Sequence[Capsule]) -> CameraImage:
        camera = self._model.camera(name).id
        self._passes.look_through(data, camera)
        # It is put back only when whole, and without a person, whose place is not tracked.
        kept = self._kept.pop(name, None)
        if kept is None or person:
            kept = self._blank()
        for region in self._changes(data, camera, kept.view):
            geoms = None if self._shadows else kept.view.shows(region, self._bounds)
            self._passes.show(data, geoms, person)
            self._draw(region, kept)
        if not person:
            self._kept[name] = kept
        color = cv2.flip(kept.color, 0)
        return (
            CameraImage(color, cv2.flip(kept.depth, 0)) if self._with_depth else CameraImage(color)
        )

    def _blank(self) -> _Kept:
        view, shape = View(self._passes.eyes[0], self._resolution), self._resolution[::-1]
        return _Kept(view, np.empty((*shape, 3), np.uint8), np.empty(shape, np.uint16))

    def _changes(self, data: mujoco.MjData, camera: int, view: View) -> list[Region]:
        if self._shadows:  # Whatever moves, even out of sight, may shade any pixel.
            return [view.whole]
        eyes = np.array([(each.pos, each.forward, each.up) for each in self._passes.eyes])
        axes = data.cam_xmat[camera].reshape(3, 3).T
        return view.update(eyes, data.cam_xpos[camera], axes, self._bounds)

    def _draw(self, region: Region, kept: _Kept) -> None:
        context, scale = self._resources.get(), self._buffer[0] // self._resolution[0]
        part = np.s_[region.bottom : region.top, region.left : region.right]
        enlarged = Region(*(scale * side for side in region))
        self._passes.draw(context, self._buffer, enlarged, flat=False)
        kept.color[part] = buffer.read_color(context, enlarged, region.size)
        if self._with_depth:
            if scale > 1:
                self._passes.draw(context, self._resolution, region, flat=True)
            kept.depth[part] = buffer.read_depth(context, region)


def _prepare(model: mujoco.MjModel, context: mujoco.MjrContext) -> None:
    """Saves a CPU's time. The table fills most pixels, and filtering doubles the cost of each."""
    from OpenGL.raw.GL.VERSION import GL_1_1  # On the platform that MuJoCo has chosen by now.

    gl = GL_1_1
    buffer.drop_stencil(context)
    if (table := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, UNFILTERED_TABLE)) >= 0:
        texture = model.mat_texid[model.geom_matid[table], mujoco.mjtTextureRole.mjTEXROLE_RGB]
        gl.glBindTexture(gl.GL_TEXTURE_2D, int(context.texture[texture]))
        for name in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
            gl.glTexParameteri(gl.GL_TEXTURE_2D, name, gl.GL_NEAREST)
