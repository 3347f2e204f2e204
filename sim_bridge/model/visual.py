"""The MuJoCo model that is drawn. It is posed from snapshots and never stepped."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from instructmove_ros.config.simulation import SimulationConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.asset import VisualMesh
from instructmove_ros.objects.importers.files import MAX_FILE_BYTES
from instructmove_ros.objects.importers.limits import check_triangles
from instructmove_ros.objects.markers import label_surface, marker_height
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.urdf import Geometry
from instructmove_ros.tasks.spec import Light, SceneObject, Variation
from instructmove_ros.utils.files import read_bounded
from sim_bridge.model import bodies, cameras, quality, room, textures
from sim_bridge.model.surfaces import add_surface
from sim_bridge.photo import materials, piperx

NEAR, FAR = quality.NEAR, quality.FAR

DEFAULT_LIGHT = Light(direction=(0.3, -0.25, -1), color=(1, 1, 1), ambient=1)
_VENDOR_NAMES = {"finger1": "gripper_link1", "finger2": "gripper_link2"}


def build(
    robot: Robot,
    objects: Sequence[SceneObject],
    fixtures: Sequence[VisualMesh],
    resolution: tuple[int, int],
    settings: SimulationConfig,
    variation: Variation,
) -> mujoco.MjModel:
    """The model to draw. Each object is a mocap body, in order; `fixtures` never move."""
    spec = bodies.new_spec()
    spec.memory = 1 << 20
    spec.default.geom.contype = spec.default.geom.conaffinity = 0
    quality.set_quality(spec, resolution, settings.quality)
    _add_lights(spec, variation.light or DEFAULT_LIGHT, shadowed=settings.quality == "shadowed")
    physical = settings.quality == "photo"
    by_link = _add_robot(spec, robot, settings.vendor_meshes, physical=physical)
    cameras.add_cameras(by_link, robot, resolution)
    for item in objects:
        _add_object(spec, item, physical=physical)
    for surface in fixtures:
        add_surface(spec, spec.worldbody, surface)
    # Bodies are drawn in order, so the largest come last and skip the pixels already covered.
    room.add_room(spec, robot, variation, settings.quality)
    if physical:
        materials.make_physical(spec)
    return spec.compile()


def _add_object(spec: mujoco.MjSpec, item: SceneObject, *, physical: bool) -> None:
    body, asset = spec.worldbody.add_body(mocap=True), item.load()
    for own in asset.surfaces():
        surface = materials.without_streaks(own) if physical else own
        if item.texture is not None:
            surface = textures.patterned(surface, item.texture)
        geom = add_surface(spec, body, surface)
        if physical:
            materials.finish(spec, geom, own, asset)
    if marker := item.marker:
        height = marker_height(item.size, item.cavity)
        add_surface(spec, body, label_surface(marker.id, marker.side, height))


def _add_lights(spec: mujoco.MjSpec, main: Light, *, shadowed: bool) -> None:
    spec.visual.headlight.active = 0
    for direction, diffuse, ambient in (
        (main.direction, 0.5 * np.array(main.color), 0),
        ((-0.6, 0.7, -0.45), np.full(3, 0.28), 0.42 * main.ambient),
    ):
        spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            pos=np.array([0.4, 0, 0]) - 1.5 * np.array(direction),
            dir=direction,
            diffuse=diffuse,
            ambient=[ambient] * 3,
            specular=diffuse,
            castshadow=shadowed and not ambient,
        )


def _add_robot(
    spec: mujoco.MjSpec, robot: Robot, meshes: Path | None, *, physical: bool
) -> dict[str, mujoco.MjsBody]:
    by_link, is_piper = bodies.add_robot(spec, robot), robot.driver == "piper"
    spec.add_material(name="robot", specular=0.3, shininess=0.3)
    for link in robot.links.values():
        shapes = link.visuals
        if is_piper and meshes:
            part = link.name.split("_", 1)[1]
            shapes = (_vendor_shape(meshes, _VENDOR_NAMES.get(part, part)),)
        elif is_piper and physical:
            piperx.add_link(spec, by_link[link.name], link)
            continue
        for shape in shapes:
            bodies.add_shape(spec, by_link[link.name], shape, rgba=shape.rgba, material="robot")
    return by_link


@cache
def _vendor_shape(folder: Path, name: str) -> Geometry:
    import trimesh  # Slow to import, and few runs have these meshes.

    path = next((p for p in folder.glob("*") if p.name.lower() == f"{name}.stl"), None)
    if path is None:
        raise InstructMoveError(
            f"{folder} holds no {name}.stl; set vendor_meshes to piper_x/meshes in agx_arm_urdf"
        )
    mesh = trimesh.load_mesh(io.BytesIO(read_bounded(path, MAX_FILE_BYTES)), "stl")
    check_triangles(len(mesh.faces), path)
    if len(mesh.faces) < 4 or mesh.extents.max() > 1:
        raise InstructMoveError(f"{path} is not an STL mesh of an arm link, in metres")
    return Geometry("mesh", np.eye(4), mesh.vertices, mesh.faces, np.array([0.24, 0.24, 0.26, 1]))
