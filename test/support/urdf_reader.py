"""Forward kinematics by MuJoCo's own reading of a URDF."""

from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import mujoco

from instructmove_ros.geometry import transform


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
