"""Trajectory messages for tests, made of rclpy's own classes."""

import numpy as np
from rclpy.duration import Duration
from rclpy.time import Time
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint


def trajectory(names, times, positions, velocities=None, accelerations=None, stamp=0):
    """A bare number among `names` is that joint of the left arm. `stamp` is in nanoseconds."""
    names = [name if isinstance(name, str) else f"left_joint{name}" for name in names]
    message = JointTrajectory(joint_names=names)
    message.header.stamp = Time(nanoseconds=stamp).to_msg()
    fields = {"positions": positions, "velocities": velocities, "accelerations": accelerations}
    for index, time in enumerate(times):
        point = JointTrajectoryPoint(time_from_start=Duration(seconds=time).to_msg())
        for field, rows in fields.items():
            if rows is not None:
                setattr(point, field, np.ravel(rows[index]).astype(float).tolist())
        message.points.append(point)
    return message
