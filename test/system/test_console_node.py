"""The console node as a process, against plain rclpy."""

import json
import re
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from instructmove_ros.rig.console.status import PageStatus
from support.console import act, ask, over_websocket
from support.processes import eventually

COLLECTION = ("start", "keep", "redo", "discard", "restore", "next", "cancel", "skip")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Graph:
    """Offers every service but `home`, and refuses all but `stop`."""

    def __init__(self):
        self.namespace, self.keys = f"/test_{uuid.uuid4().hex}", []
        self.node = node = rclpy.create_node("rig", namespace=self.namespace)
        for name in ("stop", "resume", *(f"collection/{action}" for action in COLLECTION)):
            node.create_service(Trigger, name, partial(self._answer, name))
        node.create_subscription(String, "operator/keys", lambda m: self.keys.append(m.data), 30)
        self.status = node.create_publisher(String, "collection/status", LATCHED)
        self.status.publish(
            String(data=PageStatus(state="ready", instruction="Go").model_dump_json())
        )
        self.arms = [
            node.create_publisher(String, f"{a}/state", LATCHED) for a in ("left", "right")
        ]
        self.camera = node.create_publisher(Image, "cameras/overhead/color/image_raw", 10)
        self._health = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        node.create_timer(0.1, self._publish)

    def _answer(self, name, _, response):
        response.success, response.message = name == "stop", name
        return response

    def _publish(self):
        image = Image(height=2, width=2, step=6, encoding="rgb8", data=bytes(12))
        image.header.stamp = self.node.get_clock().now().to_msg()
        self.camera.publish(image)
        status = DiagnosticStatus(name=f"{self.namespace}/rig", level=b"\x01", message="warm")
        self._health.publish(DiagnosticArray(status=[status]))


@pytest.fixture
def graph():
    rclpy.init()
    graph, ended = Graph(), []
    with ThreadPoolExecutor() as pool:
        spin = partial(rclpy.spin_once, graph.node, timeout_sec=0.05)
        spinning = pool.submit(eventually, lambda: ended, 300, spin)
        yield graph
        ended.append(True)
    graph.node.destroy_node()
    rclpy.shutdown()
    spinning.result()


@pytest.fixture
def url(graph, tmp_path):
    command = [sys.executable, "-P", "-m", "instructmove_ros.nodes.console", "--ros-args"]
    command += ["-p", f"out:={tmp_path}"]
    log = tmp_path / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "-r", f"__ns:={graph.namespace}"], stdout=output, stderr=output
        )
    try:
        line = r"^Operator page: (http://127\.0\.0\.1:\d+/\w{32}/)$"
        eventually(lambda: "Operator" in log.read_text() or process.poll() is not None, 60)
        printed = re.search(line, log.read_text(), re.MULTILINE)
        assert printed, log.read_text()
        yield printed[1]
        process.terminate()
        assert process.wait(60) == 0
        assert "Traceback" not in log.read_text()
    finally:
        process.kill()


def view_when(url, condition):
    async def conversation(feed):
        while not condition(view := json.loads(await feed.receive_str())):
            await feed.send_str("")
        return view

    return over_websocket(url + "view", conversation)


def test_the_node_joins_the_page_to_the_graph(graph, url):
    warm = {"name": "Rig", "level": 1, "summary": "warm", "pressing": True}
    view = view_when(url, lambda view: view["status"] and warm in view["health"])
    assert view["status"]["instruction"] == "Go"
    assert view["cameras"] == ["overhead", "left_wrist", "right_wrist"]
    assert view["has_review"]
    assert ask(url, "GET", "review/").status == 200

    services = {action: f"collection/{action}" for action in COLLECTION}
    for action, service in (services | {"stop": "stop", "resume": "resume"}).items():
        answer = {"success": action == "stop", "message": service}
        eventually(lambda action=action, answer=answer: act(url, action) == answer, 60)
    assert "is not running" in act(url, "home")["message"]

    async def drive(keyboard):
        while "a w" not in graph.keys:
            await keyboard.send_str("w a")
            with suppress(TimeoutError):
                await keyboard.receive(0.05)

    over_websocket(url + "keys", drive)
    eventually(lambda: graph.keys[-1] == "", 60)

    for _ in range(2):
        eventually(lambda: graph.camera.get_subscription_count() == 0, 60)
        jpeg = over_websocket(url + "cameras/overhead", lambda feed: feed.receive_bytes())
        assert jpeg.startswith(b"\xff\xd8")

    graph.status.publish(String(data="{not json"))
    graph.node.destroy_publisher(graph.status)
    view = view_when(url, lambda view: view["status"]["state"] == "failed")
    assert "session has ended" in view["status"]["error"]

    assert view["banner"]["state"] == "unknown"
    for arm in graph.arms:
        arm.publish(String(data="parked"))
    for state in ("parked", "unknown"):
        view_when(url, lambda view, state=state: view["banner"]["state"] == state)
