"""Where a camera was when it took an image."""

import numpy as np
import pytest

from instructmove_ros.robot.camera_poses import CameraPoses


def test_a_wrist_cameras_pose_is_for_the_instant_of_capture(robot):
    poses, arm = CameraPoses(robot), robot.arms["left"]
    turned, halfway = arm.home + np.eye(7)[0] * 0.2, robot.home + np.eye(14)[0] * 0.05
    poses.add_joints("left", 1000, arm.home)
    for stamp in (1250, 10**9):
        poses.add_image("left_wrist", stamp)
    assert list(poses.take()) == []
    poses.add_joints("left", 2000, turned)
    poses.add_joints("left", 2 * 10**9, turned)
    ((_, stamp, pose),) = poses.take()
    assert (stamp, pose.matrix) == (1250, pytest.approx(robot.camera_frame("left_wrist", halfway)))
