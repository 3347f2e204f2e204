"""The bodies and joints that the physics model and the drawn model share."""

from typing import Any

import mujoco
import numpy as np

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.urdf import Geometry

# The InstructMove benchmark's table.
TABLE_CENTER = np.array([0.4, 0, -0.32])
TABLE_SIZE = np.array([1.0, 1.6, 0.64])

_JOINT_TYPES = {"revolute": mujoco.mjtJoint.mjJNT_HINGE, "prismatic": mujoco.mjtJoint.mjJNT_SLIDE}


def new_spec() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    return spec


def pose_args(pose: Pose) -> dict[str, Array]:
    """A pose as MuJoCo's keyword arguments; its quaternions put w first."""
    return {"pos": pose.position, "quat": np.roll(pose.quaternion, 1)}


def set_inertia(body: mujoco.MjsBody, mass: float, center: Array, inertia: Array) -> None:
    body.explicitinertial = True
    body.mass, body.ipos = mass, center
    body.fullinertia = inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]


def add_robot(spec: mujoco.MjSpec, robot: Robot) -> dict[str, mujoco.MjsBody]:
    """Add the links, with no shapes yet, and return them by name."""
    bodies = {"world": spec.worldbody}
    for link in robot.links.values():
        origin = pose_args(Pose.from_matrix(link.origin))
        body = bodies[link.parent].add_body(name=link.name, **origin)
        if link.mass:
            set_inertia(body, link.mass, link.center_of_mass, link.inertia)
        if link.kind != "fixed":
            kind, limits = _JOINT_TYPES[link.kind], (link.lower, link.upper)
            body.add_joint(name=link.joint, type=kind, axis=(0, 0, 1), range=limits)
        bodies[link.name] = body
    return bodies


def add_shape(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, shape: Geometry, **options: Any
) -> mujoco.MjsGeom:
    geom = body.add_geom(**pose_args(Pose.from_matrix(shape.origin)), **options)
    if shape.faces is not None:
        geom.type = mujoco.mjtGeom.mjGEOM_MESH
        geom.meshname = add_mesh(spec, shape.vertices, userface=shape.faces.ravel())
    elif shape.kind == "cylinder":
        geom.type, geom.size = mujoco.mjtGeom.mjGEOM_CYLINDER, shape.size[[0, 2, 2]] / 2
    else:
        geom.type, geom.size = mujoco.mjtGeom.mjGEOM_BOX, shape.size / 2
    return geom


def add_mesh(spec: mujoco.MjSpec, vertices: Array, **arrays: Array | None) -> str:
    name = f"mesh{len(spec.meshes)}"
    lists = {key: np.ravel(each).tolist() for key, each in arrays.items() if each is not None}
    # Shell inertia, which goes unused, is the one kind that open and flat meshes allow.
    shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    spec.add_mesh(name=name, uservert=vertices.ravel().tolist(), inertia=shell, **lists)
    return name


def state_map(model: mujoco.MjModel, robot: Robot) -> tuple[Array, Array]:
    """The robot's indices in `qpos` and `qvel`, and the matrix that takes a state to them."""
    size = len(robot.home)
    columns = [list(robot.link_positions(unit).values()) for unit in np.eye(size)]
    indices = [int(model.joint(name).qposadr[0]) for name in robot.link_positions(robot.home)]
    return np.array(indices), np.array(columns).T
