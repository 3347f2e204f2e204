"""A policy following typed instructions."""

from launch import LaunchDescription

from instructmove_ros.nodes.upstream import describe


def generate_launch_description() -> LaunchDescription:
    return describe("deploy")
