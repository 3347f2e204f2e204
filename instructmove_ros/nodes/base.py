"""What every node shares: topics as bytes, parameters, health, and a clean exit."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from instructmove_ros import interface, messages
from instructmove_ros.errors import EXPLAINED, InstructMoveError, explain
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.graph import LAUNCHER_VARIABLE
from instructmove_ros.nodes.settings import Argument

OK, WARN = 0, 1

Health = tuple[int, str, Mapping[str, object]]
"""A level, a summary and named values."""


class _ShutdownError(Exception):
    """The node has been asked to end."""


class BaseNode(Node):
    default_name: str
    status_when_stopped = 0
    ending = False
    """Set by a signal. It is acted on between callbacks, so no write is ever cut in half."""

    def __init__(self) -> None:
        super().__init__(self.default_name)
        self._outlets: dict[Topic, Any] = {}
        self._received = 0
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self.advertise(interface.DIAGNOSTICS)
        self.create_timer(1.0, self._report_health)

    def run(self) -> None:
        while True:
            self.spin()

    def health(self) -> Health:
        return OK, "running", {}

    def close(self) -> None:
        """Called on every way out."""

    def arguments(self, arguments: Iterable[Argument]) -> dict[str, str]:
        """Declare launch arguments as parameters, and read them as text whatever their type."""
        values = {}
        for name, default, description in arguments:
            descriptor = ParameterDescriptor(
                description=description, read_only=True, dynamic_typing=True
            )
            values[name] = str(self.declare_parameter(name, default, descriptor).value)
        return values

    def advertise(self, *topics: Topic) -> None:
        for topic in topics:
            self._outlets[topic] = self.create_publisher(
                _message_class(topic), topic.name, _qos(topic)
            )

    def send(self, topic: Topic, data: bytes) -> None:
        self._outlets[topic].publish(data)

    def listeners(self, topic: Topic) -> int:
        return self._outlets[topic].get_subscription_count()

    def listen(self, topic: Topic, callback: Callable[[bytes], None]) -> None:
        def receive(data: bytes) -> None:
            self._received += 1
            callback(data)

        self.create_subscription(_message_class(topic), topic.name, receive, _qos(topic), raw=True)

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """A Trigger service that answers with the action's text, or with its error's."""

        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = action(), True
            except InstructMoveError as error:
                response.message, response.success = str(error), False
            return response

        self.create_service(Trigger, name, answer)

    def spin(self, timeout: float = 0.1) -> bool:
        """Run one callback. Returns whether it was for a message."""
        launcher = os.environ.get(LAUNCHER_VARIABLE)
        if BaseNode.ending or (launcher and str(os.getppid()) != launcher):
            raise _ShutdownError
        before = self._received
        self._spinner.spin_once(timeout)
        return self._received != before

    def wait_for(
        self, condition: Callable[[], object], timeout: float, problem: Callable[[], str]
    ) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                raise InstructMoveError(f"after {timeout:g} s, {problem()}")
            self.spin()

    def _report_health(self) -> None:
        name = self.get_fully_qualified_name()
        self.send(interface.DIAGNOSTICS, messages.diagnostics(time.time_ns(), name, *self.health()))


def run_node(node_class: type[BaseNode]) -> None:
    def end(*_: object) -> None:
        BaseNode.ending = True

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, end)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        try:
            node.run()
        finally:
            node.close()
            node.destroy_node()
    except _ShutdownError:
        sys.exit(node_class.status_when_stopped)
    except (InstructMoveError, OSError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(EXPLAINED)
    finally:
        rclpy.shutdown()


def _message_class(topic: Topic) -> type:
    package, _, name = topic.type.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def _qos(topic: Topic) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=topic.depth, durability=durability)
