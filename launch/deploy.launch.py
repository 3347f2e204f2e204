"""A policy following typed instructions."""

from launch import LaunchDescription

from instructmove_ros.nodes.bringup.ros2_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("deploy")
