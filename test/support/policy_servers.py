"""A loopback server for each policy protocol, for two PiperX arms. None uses the clients' codec.

    with serving("groot", lambda state, instruction: [state] * 16) as url: ...

The function takes a state and returns rows, both in radians and metres.
"""

import base64
import io
import json
import socket
import socketserver
import struct
import threading
import traceback
from contextlib import closing, contextmanager, suppress
from functools import partial

import msgpack
import numpy as np
import zmq
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from instructmove_ros.data.images import letterbox
from instructmove_ros.policies.policy import Observation
from instructmove_ros.policies.remote import remote_client
from instructmove_ros.robot.catalog import load_robot

MAX_OPENING = 0.1
GROUPS = {
    "left_arm": slice(0, 6),
    "left_gripper": slice(6, 7),
    "right_arm": slice(7, 13),
    "right_gripper": slice(13, 14),
}
VIDEO = ("cam_high", "cam_left_wrist", "cam_right_wrist")
LANGUAGE = "annotation.human.task_description"


class Raw(bytes):
    """Returned in place of rows, it is sent as the whole reply."""


@contextmanager
def serving(protocol, policy, *, port=0, seen=None, **options):
    """Gives the URL. Every decoded request is appended to `seen`."""
    with _SERVERS[protocol](policy, port, [] if seen is None else seen, **options) as port:
        yield f"{protocol.removesuffix('-npy')}://127.0.0.1:{port}"


def hold(state, instruction):
    return [state] * 16


@contextmanager
def connected(url, layout="", robot="dual_piperx"):
    with closing(remote_client(url, load_robot(robot), layout)) as client:
        client.connect(10)
        yield client


def observation_for(client, state=None, instruction="pick up the cup"):
    """With noise for images, so that no two cameras agree."""
    robot, rng, size = load_robot(client.manifest.robot), np.random.default_rng(0), (36, 64)
    state = robot.home if state is None else state
    images = {camera: rng.integers(256, size=(*size, 3), dtype="u1") for camera in client.cameras}
    return Observation(
        images={c: letterbox(pixels, client.manifest.image_size) for c, pixels in images.items()},
        depths={camera: rng.integers(1000, size=size, dtype="u2") for camera in client.cameras},
        state=client.manifest.to_policy(state),
        instruction=instruction,
        poses={camera: robot.camera_frame(camera, state) for camera in client.cameras},
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def websocket_server(handler, port=0, **options):
    connections = []

    def handle(connection):
        connections.append(connection)
        with suppress(ConnectionClosed):
            handler(connection)

    with serve(handle, "127.0.0.1", port, max_size=None, close_timeout=0.1, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.socket.getsockname()[1]
        finally:
            for connection in connections:
                with suppress(OSError):
                    connection.socket.shutdown(socket.SHUT_RDWR)


@contextmanager
def tcp_server(handler, port=0):
    streams = []

    def handle(stream, *_):
        streams.append(stream)
        with suppress(OSError):
            handler(stream)

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with Server(("127.0.0.1", port), handle) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
            for stream in streams:
                with suppress(OSError):
                    stream.shutdown(socket.SHUT_RDWR)


def openpi_pack(message):
    def encode(array):
        form = {b"dtype": array.dtype.str, b"shape": array.shape}
        return {b"__ndarray__": True, b"data": array.tobytes(), **form}

    return msgpack.packb(message, default=encode)


def openpi_unpack(data):
    def decode(fields):
        if b"__ndarray__" not in fields:
            return fields
        return np.ndarray(fields[b"shape"], fields[b"dtype"], fields[b"data"])

    return msgpack.unpackb(data, object_hook=decode)


def _openpi(policy, port, seen, metadata=None, **options):
    def answer(request):
        seen.append(request)
        assert all(image.shape[0] == 3 for image in request["images"].values())
        rows = policy(request["state"].astype(float), request["prompt"])
        if isinstance(rows, Raw):
            return bytes(rows)
        return openpi_pack({"actions": np.asarray(rows), "server_timing": {"infer_ms": 12.5}})

    def handle(connection):
        connection.send(openpi_pack(metadata or {}))
        for data in connection:
            try:
                reply = answer(openpi_unpack(data))
            except Exception:
                connection.send(traceback.format_exc())
                return connection.close(1011)
            connection.send(reply)
        return None

    return websocket_server(handle, port, **options)


def _npy_encode(array):
    file = io.BytesIO()
    np.save(file, array)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def _npy_decode(fields):
    return np.load(io.BytesIO(fields["as_npy"])) if "__ndarray_class__" in fields else fields


def nd_encode(array):
    form = {b"type": array.dtype.str, b"kind": b"", b"shape": array.shape}
    return {b"nd": True, **form, b"data": array.tobytes()}


def _nd_decode(fields):
    if b"nd" not in fields:
        return fields
    return np.ndarray(fields[b"shape"], fields[b"type"], fields[b"data"])


def _groot(policy, port, seen, *, npy, groups=GROUPS, video=VIDEO, token=None, changes=None):
    """`changes` overrides fields of the modality configs, by modality."""
    encode, decode = (_npy_encode, _npy_decode) if npy else (nd_encode, _nd_decode)
    keys = {"video": video, "state": groups, "action": groups, "language": [LANGUAGE]}
    configs = {
        name: {
            "__ModalityConfig_class__" if npy else "__ModalityConfig__": True,
            "as_json": {
                "delta_indices": [*range(16 if name == "action" else 1)],
                "modality_keys": [*keys[name]],
                **(changes or {}).get(name, {}),
            },
        }
        for name in keys
    }

    def get_action(observation, options):
        images = [observation["video"][key] for key in video]
        pieces = [observation["state"][key] for key in groups]
        frames = len(configs["video"]["as_json"]["delta_indices"])
        assert all(image.shape[:2] + image.shape[4:] == (1, frames, 3) for image in images)
        assert all(piece.dtype == np.float32 for piece in pieces)
        [[*_, state]], [[words]] = np.concatenate(pieces, 2), observation["language"][LANGUAGE]
        rows = policy(state.astype(float), words)
        if isinstance(rows, Raw):
            return rows
        return {key: np.float32(rows)[None, :, span] for key, span in groups.items()}, {}

    def answer(data):
        seen.append(request := msgpack.unpackb(data, object_hook=decode))
        handlers = {"get_modality_config": lambda: configs, "reset": lambda options: {}}
        try:
            if token and request.get("api_token") != token:
                raise PermissionError("Unauthorized: Invalid API token")
            handler = (handlers | {"get_action": get_action})[request["endpoint"]]
            reply = handler(**request.get("data", {}))
        except Exception as error:
            reply = {"error": str(error)}
        return reply if isinstance(reply, Raw) else msgpack.packb(reply, default=encode)

    return _reply_socket(answer, port)


@contextmanager
def _reply_socket(answer, port):
    context = zmq.Context()
    server = context.socket(zmq.REP)
    server.linger = 0
    server.bind(f"tcp://127.0.0.1:{port or '*'}")
    port = int(server.last_endpoint.rpartition(b":")[2])

    def run():
        with server, suppress(zmq.ContextTerminated):
            while True:
                server.send(answer(server.recv()))

    threading.Thread(target=run, daemon=True).start()
    try:
        yield port
    finally:
        context.term()


def orchard_pack(header, blobs=()):
    parts = (json.dumps(header).encode(), *blobs)
    return b"".join(struct.pack("!Q", len(part)) + part for part in parts)


def orchard_unpack(data):
    file, parts = io.BytesIO(data), []
    while length := file.read(8):
        parts.append(file.read(*struct.unpack("!Q", length)))

    def decode(fields):
        if "__tensor__" in fields:
            form, index = fields["__tensor__"], fields["__tensor_idx__"]
        elif "dtype" in fields and "data" in fields:
            form, index = fields, fields["data"]["__bytes_idx__"]
        else:
            return fields
        return np.frombuffer(parts[1 + index], form["dtype"]).reshape(form["shape"])

    return json.loads(parts[0], object_hook=decode)


def _roboorchard(policy, port, seen):
    # Right arm first, since a command may list its joints in any order.
    names = [f"{side}_joint{number}" for side in ("right", "left") for number in range(1, 9)]

    def answer(request):
        seen.append(request)
        if request["type"] == "reset":
            return orchard_pack({"ok": True})
        arms = request["obs_data"]["manipulators"]
        joints = [arms[slot]["joint_position"][0] for slot in ("left_arm", "right_arm")]
        state = np.array([(*arm[:6], 2 * arm[6]) for arm in joints], float).ravel()
        rows = policy(state, request["instruction"])
        if isinstance(rows, Raw):
            return bytes(rows)
        blobs, actions = [], []
        for index, row in enumerate(rows):
            values = [(*arm[:-1], arm[-1] / 2, -arm[-1] / 2) for arm in (row[7:], row[:7])]
            blobs.append(np.concatenate(values).astype("<f4").tobytes())
            form = {"dtype": "float32", "shape": [1, len(row) + 2]}
            tensor = {"__tensor__": form, "__tensor_idx__": index}
            actions.append({"__joint_command__": {"values": tensor, "joint_names": names}})
        return orchard_pack({"actions": actions}, blobs)

    def handle(connection):
        for data in connection:
            try:
                reply = answer(orchard_unpack(data))
            except Exception as error:
                reply = orchard_pack({"error": str(error)})
            connection.send(reply)

    return websocket_server(handle, port)


def _robofollow(policy, port, seen):
    def scale(size):
        return np.where(np.arange(size) % 7 == 6, MAX_OPENING, 1)

    def decode(fields):
        if "__numpy_array__" not in fields:
            return fields
        return np.ndarray(fields["shape"], fields["dtype"], base64.b64decode(fields["data"]))

    def answer(request):
        seen.append(request)
        if request["cmd"] != "predict":
            return b'{"res": null}'
        inputs = request["obs"]
        rows = policy(inputs["joint_action"]["vector"] * scale(14), inputs["instruction"])
        if isinstance(rows, Raw):
            return rows
        rows = np.float32(rows / scale(np.shape(rows)[-1]))
        form = {"dtype": "float32", "shape": rows.shape}
        data = base64.b64encode(rows.tobytes()).decode()
        return json.dumps({"res": {"__numpy_array__": True, "data": data, **form}}).encode()

    def handle(stream):
        with stream.makefile("rb") as file:
            while 0 < (size := int.from_bytes(file.read(4))) <= 2**27:
                try:
                    reply = answer(json.loads(file.read(size), object_hook=decode))
                except Exception as error:
                    reply = json.dumps({"error": str(error), "traceback": ""}).encode()
                stream.sendall(struct.pack("!I", len(reply)) + reply)

    return tcp_server(handle, port)


_SERVERS = {
    "openpi": _openpi,
    "groot": partial(_groot, npy=False),
    "groot-npy": partial(_groot, npy=True),
    "roboorchard": _roboorchard,
    "robofollow": _robofollow,
}
PROTOCOLS = tuple(_SERVERS)
