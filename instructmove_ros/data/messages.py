"""Our values as ROS messages in CDR bytes, and back.

Nodes publish and receive these bytes as they are, and batch runs write them straight to MCAP. So
there is one translation, and it needs no ROS installation.
"""

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from instructmove_ros import interface
from instructmove_ros.errors import InstructMoveError, check_size
from instructmove_ros.geometry import Array, Pose
from instructmove_ros.interface import WORLD_FRAME, Topic
from instructmove_ros.robot.cameras import Intrinsics
from instructmove_ros.robot.snapshot import NANOSECONDS
from instructmove_ros.tasks.spec import SceneObject
from instructmove_ros.utils.image_decoding import decode_image

_EMPTY = np.zeros(0)
_CUBE, _TEXT, _ADD, _DELETE = 1, 9, 0, 2  # Constants of visualization_msgs/Marker.
_IMAGE_LAYOUTS: dict[str, tuple[str, Sequence[int]]] = {"rgb8": ("u1", (3,)), "16UC1": ("<u2", ())}
# A JointState is decoded inside an arm's control period.
_MAX_BYTES = {"JointState": 10_000, "Image": 64 << 20, "CompressedImage": 64 << 20}
_MAX_OTHER_BYTES = 2_000_000


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def decode(topic: Topic, data: bytes) -> Any:
    limit = _MAX_BYTES.get(topic.type.rpartition("/")[2], _MAX_OTHER_BYTES)
    check_size(f"a message on {topic.name}", len(data), limit)
    try:
        return typestore().deserialize_cdr(data, topic.type)
    except (SerdeError, AssertionError, ValueError, struct.error) as error:
        raise InstructMoveError(f"a message on {topic.name} is not a {topic.type}") from error


def stamp_of(topic: Topic, data: bytes) -> int:
    """The header's stamp, or the first marker's, in nanoseconds, without decoding the rest."""
    offset = 8 if topic.type == interface.OBJECTS.type else 4
    if len(data) < offset + 8:
        return 0
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, offset)
    return seconds * NANOSECONDS + nanoseconds


def text(value: str) -> bytes:
    return _encode(_new("std_msgs/String", value))


def header(stamp: int, frame: str) -> bytes:
    return _encode(_header(stamp, frame))


def clock(stamp: int) -> bytes:
    return _encode(_new("rosgraph_msgs/Clock", _time(stamp)))


def joints(
    stamp: int, names: Sequence[str], position: Array, velocity: Array = _EMPTY, frame: str = ""
) -> bytes:
    head = _header(stamp, frame)
    return _encode(_new("sensor_msgs/JointState", head, list(names), position, velocity, _EMPTY))


def read_joints(topic: Topic, data: bytes, names: Sequence[str]) -> tuple[Array, Array]:
    """Positions and velocities in the order of `names`. Velocities left out are zero."""
    message = decode(topic, data)
    if not set(names) <= set(message.name) or len(message.position) != len(message.name):
        raise InstructMoveError(f"a message on {topic.name} lacks one of {', '.join(names)}")
    order = [message.name.index(name) for name in names]
    measured = len(message.velocity) == len(message.name)
    return message.position[order], message.velocity[order] if measured else np.zeros(len(order))


def image(stamp: int, camera: str, pixels: Array) -> bytes:
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "16UC1"
    data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
    head = _header(stamp, interface.optical_frame(camera))
    step = len(data) // height
    return _encode(_new("sensor_msgs/Image", head, height, width, encoding, 0, step, data))


def read_image(topic: Topic, data: bytes) -> Array:
    """Decodes an image message to RGB (H, W, 3), or to depth (H, W) in millimetres."""
    message = decode(topic, data)
    if topic.type.endswith("CompressedImage"):
        return decode_color(message.data, f"{topic.name} holds an image")
    if message.encoding not in _IMAGE_LAYOUTS:
        raise InstructMoveError(f"{topic.name} is {message.encoding}; it must be rgb8 or 16UC1")
    dtype, channels = _IMAGE_LAYOUTS[message.encoding]
    row = message.width * np.dtype(dtype).itemsize * math.prod(channels)
    if message.step < row or message.data.size != message.step * message.height:
        raise InstructMoveError(f"{topic.name} holds an image of another size than it says")
    rows = np.ascontiguousarray(message.data.reshape(message.height, message.step)[:, :row])
    return rows.view(dtype).reshape(message.height, message.width, *channels)


def decode_color(data: Array, what: str) -> Array:
    """Decodes a JPEG or PNG to RGB (H, W, 3). `what` begins the error if it is neither."""
    return cv2.cvtColor(decode_image(data, cv2.IMREAD_COLOR, what), cv2.COLOR_BGR2RGB)


def jpeg(stamp: int, camera: str, data: Array) -> bytes:
    head = _header(stamp, interface.optical_frame(camera))
    return _encode(_new("sensor_msgs/CompressedImage", head, "rgb8; jpeg compressed bgr8", data))


def camera_info(stamp: int, camera: str, intrinsics: Intrinsics) -> bytes:
    projection = np.column_stack([intrinsics.matrix, np.zeros(3)])
    message = _new(
        "sensor_msgs/CameraInfo",
        header=_header(stamp, interface.optical_frame(camera)),
        height=intrinsics.height,
        width=intrinsics.width,
        distortion_model="plumb_bob",
        d=np.array(intrinsics.distortion, float),
        k=projection[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
        binning_x=0,
        binning_y=0,
        roi=_new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )
    return _encode(message)


def read_camera_info(topic: Topic, data: bytes) -> Intrinsics:
    info = decode(topic, data)
    (fx, _, cx, _, fy, cy, *_), distortion = info.k.tolist(), tuple(info.d.tolist())
    return Intrinsics(info.width, info.height, fx, fy, cx, cy, distortion or (0,) * 5)


def pose(stamp: int, value: Pose) -> bytes:
    return _encode(_new("geometry_msgs/PoseStamped", _header(stamp, WORLD_FRAME), _pose(value)))


def read_pose(message: Any) -> Pose:
    at, turn = message.position, message.orientation
    return Pose(np.array([at.x, at.y, at.z]), np.array([turn.x, turn.y, turn.z, turn.w]))


def transforms(stamp: int, edges: Iterable[tuple[str, str, Pose]]) -> bytes:
    """A tf message. Each edge is a parent frame, a child frame and the child's pose in it."""
    stamped = []
    for parent, child, value in edges:
        head, transform = _header(stamp, parent), _pose(value, "Transform")
        stamped.append(_new("geometry_msgs/TransformStamped", head, child, transform))
    return _encode(_new("tf2_msgs/TFMessage", stamped))


def objects(
    stamp: int,
    scene: Sequence[SceneObject],
    poses: Mapping[str, Pose],
    warnings: Sequence[str] = (),
) -> bytes:
    """A marker array with one box for each object, whose id is its `ns`.

    A lost object's marker is a deletion. Each warning is a text marker over the table.
    """
    head, markers = _header(stamp, WORLD_FRAME), []

    def add(ns: str, at: Pose, size: Sequence[float], **fields: Any) -> None:
        scale = _new("geometry_msgs/Vector3", *size)
        fields |= {"header": head, "ns": ns, "pose": _pose(at), "scale": scale}
        markers.append(_new("visualization_msgs/Marker", **_marker_defaults() | fields))

    for item in scene:
        action = _ADD if item.id in poses else _DELETE
        add(item.id, poses.get(item.id) or item.pose, item.size, text=item.category, action=action)
    for index, warning in enumerate(warnings):
        at = Pose.upright((0.4, 0, 0.5 + 0.04 * index), 0)
        add("warnings", at, (0.0, 0.0, 0.03), text=warning, action=_ADD, id=index + 1, type=_TEXT)
    return _encode(_new("visualization_msgs/MarkerArray", markers))


def read_objects(data: bytes) -> tuple[dict[str, Pose], tuple[str, ...]]:
    """The objects' poses by id, and the tracker's warnings."""
    markers = [m for m in decode(interface.OBJECTS, data).markers if m.action == _ADD]
    poses = {marker.ns: read_pose(marker.pose) for marker in markers if marker.type != _TEXT}
    valid = {
        name: value
        for name, value in poses.items()
        if np.isfinite(value.position).all() and 0.5 < value.quaternion @ value.quaternion < 2
    }
    return valid, tuple(marker.text for marker in markers if marker.type == _TEXT)


def read_boxes(data: bytes) -> list[tuple[Pose, Array]]:
    """The pose and size of each tracked object."""
    scales = {marker.ns: marker.scale for marker in decode(interface.OBJECTS, data).markers}
    return [
        (at, np.array([scales[n].x, scales[n].y, scales[n].z]))
        for n, at in read_objects(data)[0].items()
    ]


def diagnostics(
    stamp: int, name: str, level: int, summary: str, values: Mapping[str, object]
) -> bytes:
    pairs = [_new("diagnostic_msgs/KeyValue", key, str(value)) for key, value in values.items()]
    status = _new("diagnostic_msgs/DiagnosticStatus", level, name, summary, "", pairs)
    return _encode(_new("diagnostic_msgs/DiagnosticArray", _header(stamp, ""), [status]))


@cache
def _marker_defaults() -> dict[str, Any]:
    no_bytes = np.zeros(0, np.uint8)
    return {
        "id": 0,
        "type": _CUBE,
        "color": _new("std_msgs/ColorRGBA", 0.2, 0.6, 1.0, 0.4),
        "lifetime": _new("builtin_interfaces/Duration", 1, 0),
        "frame_locked": False,
        "points": [],
        "colors": [],
        "texture_resource": "",
        "texture": _new("sensor_msgs/CompressedImage", _header(0, ""), "", no_bytes),
        "uv_coordinates": [],
        "mesh_resource": "",
        "mesh_file": _new("visualization_msgs/MeshFile", "", no_bytes),
        "mesh_use_embedded_materials": False,
    }


def _new(short_name: str, /, *fields: Any, **named: Any) -> Any:
    return typestore().types[short_name.replace("/", "/msg/")](*fields, **named)


def _encode(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def _time(stamp: int) -> Any:
    return _new("builtin_interfaces/Time", *divmod(stamp, NANOSECONDS))


def _header(stamp: int, frame: str) -> Any:
    return _new("std_msgs/Header", _time(stamp), frame)


def _pose(value: Pose, kind: str = "Pose") -> Any:
    """As a `Pose` message, or as a `Transform`, which differs only in its position's type."""
    position_type = "geometry_msgs/Point" if kind == "Pose" else "geometry_msgs/Vector3"
    position = _new(position_type, *value.position.tolist())
    rotation = _new("geometry_msgs/Quaternion", *value.quaternion.tolist())
    return _new(f"geometry_msgs/{kind}", position, rotation)
