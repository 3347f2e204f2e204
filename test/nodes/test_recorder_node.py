"""The recorder node's subscriptions."""

from instructmove_ros import interface
from instructmove_ros.config import Config
from instructmove_ros.data.streams import command_topics
from instructmove_ros.nodes.recorder import backlog


def test_a_second_of_commands_can_wait_as_a_second_of_images_can(robot):
    config = Config()
    assert min(map(backlog, command_topics(robot))) >= config.arms.rate
    assert backlog(interface.depth("overhead")) >= config.cameras.rate
