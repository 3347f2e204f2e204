"""The published URDF, as an independent reader understands it."""

from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.config.sections import Poses
from instructmove_ros.geometry import transform
from instructmove_ros.robot.description import urdf_of

CALIBRATED = Poses(
    left_base={"position": (0.02, 0.31, 0.004), "quaternion": (0.01, 0.02, 0.1, 0.9947)},
    overhead={"position": (0.1, 0, 0.7), "quaternion": (0, 0.5**0.5, 0, 0.5**0.5)},  # Gimbal lock.
    right_wrist={"position": (0.01, -0.07, 0.05), "quaternion": (-0.2, 0.03, 0.01, 0.9793)},
)


def frames_by_mujoco(urdf, positions):
    root = ElementTree.fromstring(urdf)
    for mesh in root.iter("mesh"):
        mesh.set("filename", unquote(urlsplit(mesh.get("filename")).path))
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    spec.compiler.fusestatic = spec.strippath = False
    model = spec.compile()
    data = mujoco.MjData(model)
    assert {model.joint(index).name for index in range(model.njnt)} == set(positions)
    for name, position in positions.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    bodies = map(data.body, range(model.nbody))
    return {body.name: transform(body.xpos, body.xmat.reshape(3, 3)) for body in bodies}


@pytest.mark.parametrize(("name", "poses"), [("dual_piperx", CALIBRATED), ("franka", Poses())])
def test_the_description_puts_every_camera_where_the_robot_has_it(name, poses):
    robot = robot_of(poses, name)
    rng = np.random.default_rng(0)
    state = np.concatenate([rng.uniform(arm.lower, arm.upper) for arm in robot.arms.values()])
    frames = frames_by_mujoco(urdf_of(robot), robot.link_positions(state))
    for camera in robot.cameras:
        expected = robot.camera_frame(camera, state)
        np.testing.assert_allclose(frames[interface.optical_frame(camera)], expected, atol=1e-6)
