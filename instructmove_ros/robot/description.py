"""Writes a robot as URDF. `Robot.link_positions` gives the positions of its joints."""

import warnings
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array
from instructmove_ros.interface import WORLD_FRAME, optical_frame
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.urdf import mesh_path
from instructmove_ros.utils.paths import share_path


def urdf_of(robot: Robot) -> str:
    """The robot's URDF, with its own base poses and a link for each camera's optical frame."""
    root = ElementTree.parse(share_path(f"urdf/{robot.name}.urdf")).getroot()
    for extension in root.findall("mujoco"):
        root.remove(extension)
    for link in robot.links.values():
        if link.parent == WORLD_FRAME:
            (origin,) = root.findall(f"joint[@name='{link.joint}']/origin")
            origin.attrib = _origin(link.origin)
    for mesh in root.iter("mesh"):
        # package:// resolves only where our workspace is sourced, and never after a pip install.
        mesh.set("filename", mesh_path(mesh.attrib["filename"]).as_uri())
    for name, camera in robot.cameras.items():
        parent = WORLD_FRAME if camera.arm is None else robot.arms[camera.arm].flange_link
        frame = optical_frame(name)
        joint = SubElement(root, "joint", name=f"{frame}_joint", type="fixed")
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=frame)
        SubElement(joint, "origin", _origin(camera.mount.matrix))
        SubElement(root, "link", name=frame)
    return ElementTree.tostring(root, encoding="unicode")


def _origin(matrix: Array) -> dict[str, str]:
    with warnings.catch_warnings(action="ignore"):  # In gimbal lock, any solution will do.
        angles = Rotation.from_matrix(matrix[:3, :3]).as_euler("xyz")
    parts = {"xyz": matrix[:3, 3], "rpy": angles}
    return {key: " ".join(f"{number:.9f}" for number in part) for key, part in parts.items()}
