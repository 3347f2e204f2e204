"""Servers that are down, slow, dying or wrong. Each fault is named, in time, and then survived."""

import pickle
import re
import socket
import struct
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

import msgpack
import numpy as np
import pytest

from instructmove_ros.data.manifest import METADATA_KEY
from instructmove_ros.errors import PolicyError
from instructmove_ros.policies.remote import SCHEMES, base, remote_client
from support.policy_servers import (
    PROTOCOLS,
    Raw,
    connected,
    free_port,
    hold,
    observation_for,
    openpi_pack,
    orchard_pack,
    serving,
    tcp_server,
    websocket_server,
)
from support.processes import eventually, stopwatch

SLACK = 2.0  # Seconds past a deadline.


@contextmanager
def fails(url, cause, within=5.0):
    message = f"^{re.escape(url)}: .*{cause}"
    with stopwatch() as elapsed, pytest.raises(PolicyError, match=message) as error:
        yield
    assert elapsed() < within + SLACK
    assert str(error.value).isprintable()


def port_of(url):
    return int(url.rpartition(":")[2])


@contextmanager
def relay(url):
    """Passes bytes on until its mode, which it gives with its URL, is changed."""
    mode, done = ["pass"], threading.Event()

    def requests(client, server):
        with suppress(OSError):
            while (data := client.recv(65536)) and mode != ["deaf"]:
                server.sendall(data)

    def handle(client):
        with socket.create_connection(("127.0.0.1", port_of(url))) as server:
            threading.Thread(target=requests, args=(client, server), daemon=True).start()
            while data := server.recv(65536):
                if mode == ["cut"]:
                    client.sendall(data[: len(data) // 2])
                    return client.shutdown(socket.SHUT_RDWR)
                step = 1 if mode == ["trickle"] else len(data)
                for start in range(0, len(data), step):
                    client.sendall(data[start : start + step])
                    done.wait(0.03 if mode == ["trickle"] else 0)
        return None

    with tcp_server(handle) as port:
        yield f"{url.rpartition(':')[0]}:{port}", mode
        done.set()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_server_that_is_down_is_awaited_until_the_deadline(robot, scheme):
    url = f"{scheme}://127.0.0.1:{free_port()}"
    client = remote_client(url, robot)
    with fails(url, r"is down \(connection refused", 0.3):
        client.connect(0.3)
    with ExitStack() as stack:
        late = threading.Timer(0.1, stack.enter_context, [serving(scheme, hold, port=port_of(url))])
        late.start()
        stack.callback(client.close)
        client.connect(10)
        assert client.infer(observation_for(client), 10).actions.shape == (16, 14)


def test_a_name_that_takes_long_to_look_up_keeps_the_deadline(robot, monkeypatch):
    done = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: done.wait(30) and [])
    with fails("openpi://localhost:1", "is down", 0.2):
        remote_client("openpi://localhost:1", robot).connect(0.2)
    done.set()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_server_that_accepts_and_says_nothing_is_slow(robot, scheme):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        with fails(url, "too slow: no whole reply within 0.5 s", 0.5):
            remote_client(url, robot).connect(0.5)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_late_reply_is_never_taken_for_the_next(scheme):
    wake = threading.Event()

    def policy(state, words):
        wake.wait(10)
        return hold(state, words)[: len(words)]

    with serving(scheme, policy) as url, connected(url) as client:
        with fails(url, "too slow: no whole reply within 0.1 s", 0.1):
            client.infer(observation_for(client, instruction="first"), 0.1)
        wake.set()
        with fails(url, "connection is closed"):
            client.infer(observation_for(client), 10)
        client.reset(10)
        assert len(client.infer(observation_for(client, instruction="second"), 10).actions) == 6


@pytest.mark.parametrize("fault", ["trickle", "deaf", "cut"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_broken_stream_is_named_in_time(scheme, fault):
    with serving(scheme, hold) as direct, relay(direct) as (url, mode), connected(url) as client:
        observation = observation_for(client)
        client.infer(observation, 10)
        if fault == "deaf":  # More than the sockets' buffers take, so that sending blocks.
            observation.images["overhead"] = np.zeros((2048, 2048, 3), np.uint8)
        mode[:] = [fault]
        with fails(url, "closed the connection before" if fault == "cut" else "too slow", 0.3):
            client.infer(observation, 10 if fault == "cut" else 0.3)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_restart_spoils_the_episode_but_not_the_next(robot, scheme):
    with serving(scheme, hold) as url:
        client = remote_client(url, robot)
        client.connect(10)
    with serving(scheme, hold, port=port_of(url)), closing(client):
        with fails(url, "closed the connection"):
            client.infer(observation_for(client), 10)
        client.reset(10)
        assert client.infer(observation_for(client), 10).actions.shape == (16, 14)


def test_a_server_that_comes_back_with_other_units_is_refused(robot):
    with serving("openpi", hold) as url:
        client = remote_client(url, robot)
        client.connect(10)
    metadata = {METADATA_KEY: '{"gripper": "open_fraction"}'}
    with serving("openpi", hold, port=port_of(url), metadata=metadata):
        for _ in range(2):
            with fails(url, "another manifest"):
                client.reset(10)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_closing_from_another_thread_ends_a_call(scheme):
    wake = threading.Event()

    def policy(*_):
        threading.Thread(target=client.close).start()
        wake.wait(30)

    with serving(scheme, policy) as url, connected(url) as client:
        observation = observation_for(client)
        with fails(url, "the connection was closed", 0.1):
            client.infer(observation, 30)
        wake.set()


def boom(*_):
    raise ValueError("out of\x1b[2J\x07 memory")


WITHOUT_ACTIONS = {
    "openpi": msgpack.packb({"action": 1}),
    "groot": msgpack.packb([{"action": 1}, {}]),
    "groot-npy": msgpack.packb([{"action": 1}, {}]),
    "roboorchard": orchard_pack({"action": 1}),
    "robofollow": b'{"action": 1}',
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_bad_reply_is_named_and_the_next_episode_works(protocol):
    faults = {
        "reported an error: .*out of memory$": boom,
        "pickled": lambda *_: Raw(pickle.dumps({"actions": np.zeros((16, 14))})),
        "oversized: over 16 MiB": lambda *_: Raw(2**24 + 1),
        "malformed": lambda *_: Raw(b"\xc1 nonsense"),
        "missing key '.*': the message has action$": lambda *_: Raw(WITHOUT_ACTIONS[protocol]),
    }
    with (
        serving(protocol, lambda state, words: faults.get(words, hold)(state, words)) as url,
        connected(url) as client,
    ):
        for cause in faults:
            with fails(url, cause):
                client.infer(observation_for(client, instruction=cause), 10)
            client.reset(10)
        assert client.infer(observation_for(client), 10).actions.shape == (16, 14)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_nan_reaches_the_caller_unchanged(protocol):
    with serving(protocol, lambda *_: np.full((2, 14), np.nan)) as url, connected(url) as client:
        assert np.isnan(client.infer(observation_for(client), 10).actions).all()


@pytest.mark.parametrize("protocol", ["groot", "roboorchard"])
def test_a_part_of_the_wrong_width_is_named(protocol):
    with (
        serving(protocol, lambda *_: np.zeros((2, 12))) as url,
        connected(url) as client,
        fails(url, "has the shape"),
    ):
        client.infer(observation_for(client), 10)


def test_a_huge_length_is_refused_before_its_bytes_come(robot):
    def websocket(connection):
        connection.socket.sendall(struct.pack("!BBQ", 0x82, 127, 2**40))
        connection.recv()

    def tcp(stream):
        stream.sendall(struct.pack("!I", 2**31 - 1))
        while stream.recv(4096):
            pass

    for scheme, server in (
        ("openpi", websocket_server(websocket)),
        ("robofollow", tcp_server(tcp)),
    ):
        with server as port, fails(url := f"{scheme}://127.0.0.1:{port}", "oversized"):
            remote_client(url, robot).connect(2)


def test_a_spare_reply_is_not_taken_for_the_next():
    def handle(connection):
        connection.send(openpi_pack({}))
        connection.send(openpi_pack({"actions": np.zeros((1, 14))}))
        sent.append(connection.ping().wait(10))
        connection.recv()

    sent = []
    with websocket_server(handle) as port, connected(url := f"openpi://127.0.0.1:{port}") as client:
        eventually(lambda: sent, 10)
        with fails(url, "nothing asked for"):
            client.infer(observation_for(client), 10)


@pytest.mark.parametrize(
    ("spoken", "typed"),
    [
        ("openpi", "groot"),
        ("openpi", "roboorchard"),
        ("groot", "openpi"),
        ("roboorchard", "openpi"),
    ],
)
def test_the_wrong_protocol_is_answered_with_the_right_url(robot, monkeypatch, spoken, typed):
    monkeypatch.setattr(base, "_FIRST_TRY", 0.2)
    with serving(spoken, hold) as url:
        wrong = url.replace(spoken, typed)
        with fails(wrong, f"wrong protocol: .* use {url}$"):
            remote_client(wrong, robot).connect(30)


def test_a_server_that_hangs_up_on_every_connection_may_speak_another_protocol(robot):
    with serving("robofollow", hold) as url:
        wrong = url.replace("robofollow", "openpi")
        with fails(wrong, "speaks another protocol", 1):
            remote_client(wrong, robot).connect(1)
