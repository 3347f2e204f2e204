"""The tf tree of a recording, worked out from the URDF and the joint states."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import Array, Pose, transform, turn_about_z
from instructmove_ros.robot.embodiment import Arm, Robot

Edge = tuple[str, str, Pose]


def fixed_edges(robot: Robot) -> Iterator[Edge]:
    for link in robot.links.values():
        if link.kind == "fixed":
            yield link.parent, link.name, Pose.from_matrix(link.origin)


def moving_edges(robot: Robot, arm: Arm, configuration: Array) -> Iterator[Edge]:
    links = [
        *(link for link in robot.links.values() if link.joint in arm.joint_names),
        *arm.fingers,
    ]
    slide = transform((0, 0, configuration[-1] / len(arm.fingers)))
    motions = np.concatenate([turn_about_z(configuration[:-1]), [slide] * len(arm.fingers)])
    frames = np.array([link.origin for link in links]) @ motions
    quaternions = Rotation.from_matrix(frames[:, :3, :3]).as_quat()
    for link, frame, quaternion in zip(links, frames, quaternions, strict=True):
        yield link.parent, link.name, Pose(frame[:3, 3], quaternion)
