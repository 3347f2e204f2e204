"""A node that takes the place of a killed one, beside a publisher that has outlived it."""

import mmap
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from instructmove_ros.nodes.bringup.environment import node_environment

NODE = """
import sys
from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.nodes.base import BaseNode, run_node

class Node(BaseNode):
    default_name = sys.argv[1]

    def run(self):
        self.advertise(interface.KEYS)
        received = []
        if self.default_name == "reader":
            self.subscribe(interface.KEYS, received.append)
            self.wait_for(lambda: received, 30, lambda: "nothing has come")
        print("ready", flush=True)
        for _ in self.ticks(0.01):
            if self.default_name == "writer":
                self.send(interface.KEYS, messages.text("hello"))

run_node(Node)
"""
LISTENERS, IN_USE = 1024 * 20, 1  # The bytes of `listeners_status`, and the first flag of each.


def kill_between_two_messages(process):
    """Leaves its port as a kill does in those few microseconds: in use, idle and not waiting."""
    locks = [Path(file.path) for file in psutil.Process(process.pid).open_files()]
    ports = [p.with_name(p.name[:-3]) for p in locks if p.match("fastrtps_port*_el")]
    assert ports
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    for port in ports:
        with port.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
            first = memory.find(b"fastrtps\0") - LISTENERS
            assert memory[first] & IN_USE
            memory[first] = IN_USE
    process.kill()
    process.wait()


def test_a_node_gets_messages_on_the_port_of_one_that_was_killed():
    def start(role):
        environment = os.environ | node_environment("localhost")
        command = [sys.executable, "-P", "-c", NODE, role]
        nodes.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        assert "ready\n" in nodes[-1].stdout, f"the {role} has ended"
        return nodes[-1]

    nodes = []
    try:
        start("writer")
        kill_between_two_messages(start("reader"))
        start("reader")
    finally:
        for node in nodes:
            node.terminate()
            node.communicate(timeout=30)
