"""The operator page's server, over plain HTTP and websockets."""

import asyncio
import socket
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import urlsplit

import aiohttp
import cv2
import numpy as np
import psutil
import pytest

from instructmove_ros.config import OperatorConfig
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.console.server import PageServer
from support.console import CAMERAS, Rig, act, ask, over_websocket
from support.processes import eventually

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
ROUTES = [
    *(("GET", path, {}, 200) for path in ("", "page.css", "page.js", "keys.js", "scene.js")),
    *(("GET", path, UPGRADE, 101) for path in ("view", "keys", "cameras/overhead")),
    ("POST", "actions/home", {}, 200),
]


@pytest.fixture
def rig():
    return Rig()


@pytest.fixture
def server(rig):
    with closing(PageServer(rig, CAMERAS, OperatorConfig(), deadline=0.3)) as server:
        yield server


@pytest.mark.parametrize(("method", "path", "headers", "status"), ROUTES)
def test_every_route_needs_the_token_a_local_host_and_its_own_origin(
    server, rig, method, path, headers, status
):
    address = urlsplit(server.url)
    token = address.path.strip("/")
    for prefix in ("/", "//", "/%C3%A9%FF/", f"/{token[:-1]}/", f"/{token}0/", f"/x/{token}/"):
        assert ask(server.url, method, path, headers, prefix=prefix).status == 403
    for wrong in (
        {"Host": f"rebound.example:{address.port}"},
        {"Host": "localhost.example", "Origin": "http://localhost.example"},
        {"Host": ""},
        {"Origin": "http://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert ask(server.url, method, path, headers | wrong).status == 403
    assert rig.calls == []

    for host in (address.netloc, "localhost:9000", "[::1]:9000"):
        tunnelled = {"Host": host, "Origin": f"http://{host}"}
        assert ask(server.url, method, path, headers | tunnelled).status == status


def test_it_listens_on_loopback_only_with_a_new_token_for_each_run(server, rig):
    port = urlsplit(server.url).port
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
    server.close()
    with closing(PageServer(rig, CAMERAS, OperatorConfig(port=port))):
        assert ask(server.url, "GET", "").status == 403


def test_a_busy_port_is_one_line_with_the_remedy(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InstructMoveError, match=f"^[^\n]*port {port} .*operator.port.*$"):
            PageServer(rig, CAMERAS, OperatorConfig(port=port))


@pytest.mark.parametrize("prefix", [None, "/wrong/"])
def test_pages_and_refusals_forbid_framing_referrers_and_outside_resources(server, prefix):
    headers = ask(server.url, "GET", "", prefix=prefix).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert (headers["Referrer-Policy"], headers["X-Frame-Options"]) == ("no-referrer", "DENY")


def test_only_a_small_post_of_a_known_action_acts(server, rig, caplog):
    assert ask(server.url, "GET", "actions/home").status == 405
    assert ask(server.url, "POST", "actions/fly").status == 404
    assert ask(server.url, "POST", "actions/home", body=b"x" * 2000).status == 413
    assert ask(server.url, "POST", "actions/home", {"Transfer-Encoding": "chunked"}).status == 411
    assert ask(server.url, "POST", "actions/home", {"Padding": "x" * 10000}).status == 400
    assert rig.calls == []
    assert caplog.records == []


def test_only_the_pages_own_files_are_served(server):
    for path in ("server.py", "../errors.py", "..%2Ferrors.py", "cameras/other"):
        assert ask(server.url, "GET", path).status == 404
    path = urlsplit(server.url).path
    assert ask(server.url, "GET", "", prefix=path.rstrip("/")).headers["Location"] == path


def test_a_silent_service_meets_a_deadline_and_its_late_answer_is_harmless(server, rig):
    rig.answers = {"home": None, "collection/keep": (False, "not recording")}
    assert "no answer" in act(server.url, "home")["message"]
    rig.unanswered[0](True, "late")
    assert act(server.url, "keep") == {"success": False, "message": "not recording"}


@pytest.mark.parametrize(
    "last",
    [None, "w rm", "w " * 500, b"w", "w:1.5", "w:nan", "w:-1", "w:1e-1", "w:0.1 w:0.2"],
    ids=lambda last: repr(last)[:12],
)
def test_keys_are_let_go_when_their_socket_closes_or_talks_nonsense(server, rig, last):
    async def conversation(keyboard):
        await keyboard.send_str("w 1")
        if last:
            await (keyboard.send_str if isinstance(last, str) else keyboard.send_bytes)(last)
            await keyboard.receive()

    over_websocket(server.url + "keys", conversation)
    eventually(lambda: rig.keys == ["1 w", ""], 30)


def test_one_page_drives_at_a_time_and_a_flood_is_cut_off(server, rig):
    async def conversation(first):
        async with aiohttp.ClientSession() as client:
            second = await client.ws_connect(server.url + "keys")
            await first.send_str("w:0.25")
            eventually(lambda: rig.keys, 30)
            await second.send_str("")
            await second.send_str("s")
            assert await second.receive_str() == "another page is driving the robot"
            assert rig.keys == ["w:0.25"]
            clock.now += 1  # The first has gone silent.
            await second.send_str("s")
            eventually(lambda: rig.keys == ["w:0.25", "s"], 30)
            await first.close()
            for _ in range(300):
                await second.send_str("a")
            await second.receive()

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    with patch("instructmove_ros.rig.console.driving.time", clock):
        over_websocket(server.url + "keys", conversation)
    assert rig.keys == ["w:0.25", "s", *["a"] * 199, ""]


def test_a_slow_viewer_misses_images_and_does_not_hold_up_stop(server):
    def show(color):
        server.show_image("overhead", np.full((720, 1280, 3), color, np.uint8))

    async def conversation(viewer):
        for color in ((255, 0, 0), (0, 255, 0), (0, 255, 0)):
            show(color)
        assert act(server.url, "stop")["success"]
        assert server.watched() == {"overhead"}
        first = await viewer.receive_bytes()
        await viewer.send_str("")
        second = asyncio.create_task(viewer.receive_bytes())
        while not second.done():
            show((0, 0, 255))
            await asyncio.sleep(0.05)
        return first, second.result()

    jpegs = over_websocket(server.url + "cameras/overhead", conversation)
    red, blue = (cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) for jpeg in jpegs)
    assert red.shape == (360, 640, 3)
    assert red[0, 0].tolist() == pytest.approx([0, 0, 255], abs=3)
    assert blue[0, 0].tolist() == pytest.approx([255, 0, 0], abs=3)
    eventually(lambda: not server.watched(), 30)
