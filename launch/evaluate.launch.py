"""Trials of a policy: a backend, the evaluator and the recorder."""

from launch import LaunchDescription

from instructmove_ros.nodes.upstream import describe


def generate_launch_description() -> LaunchDescription:
    return describe("evaluate")
