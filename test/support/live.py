"""Launches graphs, and talks to them with plain rclpy and its own message classes."""

import os
import subprocess
import uuid
from collections import defaultdict
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from support.commands import COMMAND, WARM_NODES
from support.processes import eventually

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextmanager
def launched(*arguments, cold=False):
    """Only `cold` nodes have their own command lines. Some test starts each launch that way."""
    program = COMMAND if cold else WARM_NODES
    command = [*program, "launch", *map(str, arguments), "resolution:=96x72"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(60)
            if not process.stdout.closed:  # For the report, if the test fails.
                os.set_blocking(process.stdout.fileno(), False)
                print((process.stdout.buffer.read() or b"").decode(errors="replace"))


class Client:
    def __init__(self):
        self.namespace = f"test_{uuid.uuid4().hex}"
        self.node = rclpy.create_node("client", namespace=self.namespace)
        self.received = defaultdict(list)

    def until(self, condition):
        return eventually(condition, pause=lambda: rclpy.spin_once(self.node, timeout_sec=0.05))

    def latest(self, topic, kind, qos=100):
        if topic not in self.received:
            self.node.create_subscription(kind, topic, self.received[topic].append, qos)
        return self.until(lambda: self.received[topic])[-1]

    def publisher(self, topic, kind, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def call(self, service):
        client = self.node.create_client(Trigger, service)
        self.until(client.service_is_ready)
        future = client.call_async(Trigger.Request())
        return self.until(future.result)

    def health(self, node):
        """The node's latest status on /diagnostics, once there is one."""

        def statuses():
            received = (message.status[0] for message in reversed(self.received["/diagnostics"]))
            return next((s for s in received if s.name == f"/{self.namespace}/{node}"), None)

        self.latest("/diagnostics", DiagnosticArray)
        return self.until(statuses)

    def taking_commands(self, backend):
        nodes = ["sim_bridge"] if backend == "sim" else ["left_arm", "right_arm"]
        self.until(
            lambda: all(
                {v.key: v.value for v in self.health(n).values}["holding"] == "False" for n in nodes
            )
        )

    def arm_state(self, arm="left"):
        return self.latest(f"{arm}/state", String, LATCHED).data

    def open_grippers(self):
        """Emulated ones start shut."""
        for arm in ("left", "right"):
            commands = self.publisher(f"{arm}/joint_command", JointState)
            goal = JointState(name=[f"{arm}_gripper"], position=[0.1])

            def is_open(arm=arm, commands=commands, goal=goal):
                commands.publish(goal)
                return self.latest(f"{arm}/joint_states", JointState).position[6] > 0.0999

            self.until(is_open)
            self.node.destroy_publisher(commands)

    def unfold(self):
        """Takes emulated arms from how they are switched on to how simulated ones start."""
        self.open_grippers()
        assert self.call("home").success
        for states in ({"homing"}, {"holding"}):
            self.until(lambda s=states: {self.arm_state("left"), self.arm_state("right")} == s)

    def inject(self, fault):
        client = self.node.create_client(SetParameters, "emulator/set_parameters")
        self.until(client.service_is_ready)
        request = SetParameters.Request(
            parameters=[Parameter("inject", value=fault).to_parameter_msg()]
        )
        return self.until(client.call_async(request).result).results[0]

    def joint(self, index):
        return self.latest("left/joint_states", JointState).position[index]

    def keep_sending(self, publisher, message, steps):
        for _ in range(steps):
            publisher.publish(message)
            count = len(self.received["left/joint_states"])
            self.until(lambda count=count: len(self.received["left/joint_states"]) > count)
