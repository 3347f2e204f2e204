"""Publishes what robot_state_publisher and MoveIt read, from within a backend's node."""

import math

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.geometry import Array
from instructmove_ros.nodes.base import BaseNode
from instructmove_ros.nodes.bringup.viewers import STATE_PUBLISHER
from instructmove_ros.robot.description import urdf_of
from instructmove_ros.robot.embodiment import Robot


class DescriptionPublisher:
    """The publisher of `robot_description` and of the combined `joint_states`."""

    def __init__(self, node: BaseNode, robot: Robot) -> None:
        """`robot` is the one that the launch gave to robot_state_publisher."""
        self._node, self._robot, self._stamp = node, robot, 0
        self._urdf = self._their_urdf = urdf_of(robot)
        self._setter = node.create_client(SetParameters, f"{STATE_PUBLISHER}/set_parameters")
        node.advertise(interface.DESCRIPTION, interface.JOINT_STATES)
        node.send(interface.DESCRIPTION, messages.text(self._urdf))

    def publish(self, robot: Robot, stamp: int, state: Array) -> None:
        """Publishes `state`, but for NaN joints. `robot` changes when a spec moves the cameras."""
        if robot is not self._robot:
            self._describe(robot)
        if self._urdf != self._their_urdf and self._setter.service_is_ready():
            # It takes a description as a parameter only, and then renews its fixed transforms.
            self._their_urdf = self._urdf
            parameter = Parameter("robot_description", value=self._urdf).to_parameter_msg()
            self._setter.call_async(SetParameters.Request(parameters=[parameter]))
        if stamp != self._stamp and self._node.subscribers_of(interface.JOINT_STATES):
            self._stamp = stamp
            joints = {k: v for k, v in robot.link_positions(state).items() if not math.isnan(v)}
            data = messages.joints(stamp, list(joints), np.array(list(joints.values())))
            self._node.send(interface.JOINT_STATES, data)

    def _describe(self, robot: Robot) -> None:
        self._robot, urdf = robot, urdf_of(robot)
        if urdf != self._urdf:
            self._urdf = urdf
            self._node.send(interface.DESCRIPTION, messages.text(urdf))
