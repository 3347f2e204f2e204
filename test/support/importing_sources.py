"""Writes small assets in each layout, and runs the import command in this process."""

import json
from types import SimpleNamespace

import numpy as np
import trimesh
from click.testing import CliRunner
from PIL import Image

from instructmove_ros.errors import InstructMoveError
from sim_bridge.assets.import_command import import_objects

RED, BLUE = (220, 20, 20), (20, 20, 220)


def run(source, library, *options):
    done = CliRunner().invoke(import_objects, [*map(str, (source, "--into", library, *options))])
    if isinstance(done.exception, InstructMoveError | OSError):
        return SimpleNamespace(ok=False, text=done.output + str(done.exception))
    if not isinstance(done.exception, SystemExit | None):
        raise done.exception
    return SimpleNamespace(ok=done.exit_code == 0, text=done.output)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def box(size=(0.06, 0.04, 0.05), at=(0, 0, 0)):
    return trimesh.creation.box(size).apply_translation(at)


def tray_parts():
    """200 x 140 x 50 mm outside, with walls and a floor of 5 mm."""
    return [
        box((0.2, 0.14, 0.005), (0, 0, 0.0025)),
        *(box((0.005, 0.14, 0.05), (x, 0, 0.025)) for x in (-0.0975, 0.0975)),
        *(box((0.2, 0.005, 0.05), (0, y, 0.025)) for y in (-0.0675, 0.0675)),
    ]


def saved(mesh, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(path)
    return path


def textured(mesh, path, side=64):
    """An OBJ whose upper half is red and whose lower half is blue."""
    path.parent.mkdir(parents=True, exist_ok=True)
    heights = (mesh.vertices[:, 2] - mesh.bounds[0, 2]) / mesh.extents[2]
    lines = ["mtllib material.mtl", "usemtl paint"]
    lines += [f"v {x} {y} {z}" for x, y, z in mesh.vertices]
    lines += [f"vt 0.5 {0.05 + 0.9 * height}" for height in heights]
    lines += [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in mesh.faces + 1]
    path.write_text("\n".join(lines))
    (path.parent / "material.mtl").write_text("newmtl paint\nKd 0.8 0.8 0.8\nmap_Kd texture.png\n")
    pixels = np.repeat(np.array([[RED] * side, [BLUE] * side], np.uint8), side // 2, axis=0)
    Image.fromarray(pixels).save(path.parent / "texture.png")
    return path


def colors_at(surface, uv):
    height, width, _ = surface.texture.shape
    return surface.texture[(uv[:, 1] % 1 * height).astype(int), (uv[:, 0] % 1 * width).astype(int)]


def instructmove_asset(root, name, parts, *, rpy="0 0 0", scale=1, mass=0.12, **info):
    folder = root / "OBJECTS" / "kitchen_supplies" / "ware" / name
    textured(trimesh.util.concatenate(parts), folder / "mesh" / f"{name}.obj")
    trimesh.Scene(parts).export(folder / "mesh" / f"{name}_collision.obj")
    captions = {"uuid": f"id-{name}", "seen": ["small  red thing"], "unseen": ["crimson thing"]}
    (folder / "caption_candidates.json").write_text(json.dumps(captions))
    info = {"uuid": f"id-{name}", "domain": "kitchen_supplies", "super_category": "ware"} | info
    visual, collision = (
        f'<origin xyz="0.1 0 0" rpy="{rpy}"/><geometry>'
        f'<mesh filename="mesh/{name}{ending}.obj" scale="{scale} {scale} {scale}"/></geometry>'
        for ending in ("", "_collision")
    )
    (folder / f"{name}.urdf").write_text(
        f'<robot name="{name}"><link name="{name}"><visual>{visual}</visual>'
        f"<collision>{collision}<gazebo><mu1>0.9</mu1><mu2>0.6</mu2></gazebo></collision>"
        f'<inertial><mass value="{mass}"/><inertia ixx="1" iyy="1" izz="1"/></inertial><extra_info>'
        + "".join(f"<{key}>{value}</{key}>" for key, value in info.items())
        + "</extra_info></link></robot>"
    )
    return folder


def scanned_object(folder, parts):
    textured(trimesh.util.concatenate(parts), folder / "model.obj", side=1024)
    (folder / "material.mtl").unlink()
    names = [saved(p, folder / f"model_collision_{i}.obj").stem for i, p in enumerate(parts)]
    (folder / "model.xml").write_text(
        '<mujoco><asset><texture type="2d" name="texture" file="texture.png"/>'
        '<material name="paint" texture="texture"/>'
        + "".join(f'<mesh name="{name}" file="{name}.obj"/>' for name in ("model", *names))
        + '</asset><worldbody><body name="model">'
        '<geom material="paint" mesh="model" type="mesh" contype="0" conaffinity="0" group="2"/>'
        + "".join(f'<geom mesh="{name}" type="mesh" group="3"/>' for name in names)
        + "</body></worldbody></mujoco>"
    )
    return folder
