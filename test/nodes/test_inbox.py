"""What an inbox can tell of lost messages and rival publishers, with and without their numbers."""

import time
import uuid
from types import SimpleNamespace

import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import JointState

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode, Inbox
from support.processes import eventually

TOPIC = interface.joint_states("left")


class Unnumbered:
    """A subscription's handle that gives no sequence numbers, as under Cyclone DDS."""

    def __init__(self, handle):
        self._handle = handle

    def __enter__(self):
        return self._handle.__enter__()

    def __exit__(self, *error):
        return self._handle.__exit__(*error)

    def take_message(self, *arguments):
        taken = self._handle.take_message(*arguments)
        return taken and (taken[0], taken[1] | {"publication_sequence_number": None})


@pytest.fixture(params=["numbered", "unnumbered"])
def graph(request):
    rclpy.init(args=["--ros-args", "-r", f"__ns:=/test_{uuid.uuid4().hex}"])
    nodes = BaseNode("driver"), BaseNode("rival")
    real = nodes[0].create_subscription(JointState, TOPIC.name, print, 5, raw=True)
    handle = real.handle if request.param == "numbered" else Unnumbered(real.handle)
    seen = SimpleNamespace(handle=handle, qos_profile=real.qos_profile, msg_type=JointState)
    inbox = Inbox(TOPIC, seen)
    for node in nodes:
        node.advertise(TOPIC)
        eventually(lambda node=node: node.subscribers_of(TOPIC))

    def exchange(node, *stamps):
        for stamp in stamps:
            node.send(TOPIC, messages.joints(stamp, ["joint"], np.zeros(1)))
        time.sleep(0.05)
        eventually(lambda: stamps[-1] in [messages.stamp_of(TOPIC, d) for d in inbox.take()])

    yield inbox, exchange, *nodes
    for node in nodes:
        node.destroy_node()
    rclpy.shutdown()


def test_an_overflow_and_a_second_publisher_are_noticed_and_nothing_else(graph):
    inbox, exchange, driver, rival = graph
    exchange(driver, 101, 102, 103)
    assert (inbox.missed, inbox.reversals) == (0, 0)
    exchange(driver, *range(104, 120))
    assert inbox.missed
    assert not inbox.reversals
    exchange(rival, 7)
    assert inbox.reversals == 1
