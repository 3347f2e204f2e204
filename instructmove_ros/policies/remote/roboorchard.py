"""RoboOrchardSim's protocol: over a WebSocket, a JSON header and then each tensor's bytes."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from instructmove_ros.data.images import letterbox, letterbox_window
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array, Pose
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.base import RemoteClient, refuse_layout
from instructmove_ros.policies.remote.errors import (
    MalformedError,
    OversizedError,
    ServerError,
    WireError,
    quoted,
)
from instructmove_ros.policies.remote.transport import Deadline, WebSocketTransport
from instructmove_ros.robot.action_spaces import ACTION_SPACES, action_names
from instructmove_ros.robot.embodiment import Arm, Robot

_LENGTH_BYTES = 8


@dataclass(frozen=True)
class _Manipulator:
    """An arm, as RoboOrchardSim's `orchard_env/embodiments/*/schema.py` describes it."""

    slot: str
    joints: tuple[str, ...]
    fingers: tuple[str, str]
    coupling: str
    key_prefix: str
    """The prefix of the keys under which a policy may return the arm and the fingers instead."""

    def positions(self, configuration: Array) -> Array:
        half = configuration[-1] / 2
        return np.append(configuration[:-1], (half, -half if self.coupling == "mirrored" else half))

    def description(self) -> dict[str, Any]:
        return {
            "slot": self.slot,
            "arm_joint_names": self.joints,
            "gripper_joint_names": self.fingers,
            "gripper_policy_representation": "first_joint",
            "gripper_decode_coupling": self.coupling,
            "gripper_policy_scale": 2.0,
        }


def _piperx(side: str) -> _Manipulator:
    *joints, first, second = (f"{side}_joint{number}" for number in range(1, 9))
    return _Manipulator(f"{side}_arm", tuple(joints), (first, second), "mirrored", f"{side}_robot")


_MANIPULATORS = {
    "left": _piperx("left"),
    "right": _piperx("right"),
    "panda": _Manipulator(
        "single_arm",
        tuple(f"panda_joint{number}" for number in range(1, 8)),
        ("panda_finger_joint1", "panda_finger_joint2"),
        "symmetric",
        "robot",
    ),
}
_EMBODIMENTS = {"dual_piperx": "dualarm_piperx", "franka": "franka_panda"}
_CAMERAS = {"overhead": "base", "left_wrist": "left_wrist", "right_wrist": "right_wrist"}


class RoboOrchardClient(RemoteClient):
    """The client for `roboorchard://`."""

    transport = WebSocketTransport
    declares_cameras = False

    def __init__(self, address: Address, robot: Robot, layout: str) -> None:
        super().__init__(address, robot)
        refuse_layout(address, layout)
        if robot.name not in _EMBODIMENTS:
            raise InstructMoveError(
                f"{address}: RoboOrchardSim has no robot like {robot.name}; "
                f"use {' or '.join(_EMBODIMENTS)}, or serve the policy over openpi://"
            )
        self._arms = [(_MANIPULATORS[name], arm.span) for name, arm in robot.arms.items()]

    def _begin(self, deadline: Deadline) -> None:
        codec.field(self._call({"type": "reset"}, deadline), "ok")

    def _infer(self, observation: Observation, deadline: Deadline) -> Reply:
        inputs = {
            "format": "canonical",
            "instruction": observation.instruction,
            "action_layout": {
                "embodiment_type": _EMBODIMENTS[self._robot.name],
                "schema_version": "1",
                "manipulator_order": [arm.slot for arm, _ in self._arms],
                "manipulators": {arm.slot: arm.description() for arm, _ in self._arms},
            },
            "cameras": {
                _CAMERAS.get(name, f"{name}_camera"): _camera(observation, name)
                for name in observation.images
            },
            "manipulators": {
                _MANIPULATORS[name].slot: _manipulator(observation, arm)
                for name, arm in self._robot.arms.items()
            },
        }
        request = {"type": "act_sequence", "obs_data": inputs, "instruction": inputs["instruction"]}
        steps = codec.field(self._call(request, deadline), "actions")
        rows = [self._row(step) for step in (steps if isinstance(steps, list) else [steps])]
        if len({len(row) for row in rows}) > 1:
            raise WireError("some actions name joints and others hands; return one kind")
        return Reply(np.array(rows) if rows else np.empty((0, len(observation.state))))

    def _row(self, step: Any) -> list[float]:
        targets: dict[str, float] = {}
        if isinstance(step, dict) and "__joint_command__" in step:
            command = step["__joint_command__"]
            targets = _named(codec.field(command, "joint_names"), codec.field(command, "values"))
            # The protocol has only joint commands, so other spaces go by an export's names.
            for keys in (action_names(self._robot, space) for space in ACTION_SPACES[1:]):
                if targets.keys() >= set(keys):
                    return [targets[key] for key in keys]
        elif isinstance(step, dict):
            for arm, _ in self._arms:
                for key, names in ("joint_position", arm.joints), ("gripper_control", arm.fingers):
                    targets |= _named(names, codec.field(step, f"{arm.key_prefix}_{key}"))
        else:
            raise WireError("an action does not name its joints; return a UnifiedJointCommand")
        row = []
        for arm, _ in self._arms:
            *angles, first, second = (codec.field(targets, n) for n in arm.joints + arm.fingers)
            row += [*angles, first - second if arm.coupling == "mirrored" else first + second]
        return row

    def _call(self, request: dict[str, Any], deadline: Deadline) -> Any:
        reply = decode(self._transport.call(encode(request), deadline))
        if isinstance(reply, dict) and "error" in reply:
            raise ServerError(reply["error"])
        return reply


@dataclass(frozen=True, eq=False)
class Tensor:
    """An array outside a camera, which the protocol marks in another way."""

    array: Array


def encode(message: dict[str, Any]) -> bytes:
    blobs: list[bytes] = []

    def refer(value: Array | Tensor) -> dict[str, Any]:
        array = value.array if isinstance(value, Tensor) else value
        form, index = {"dtype": array.dtype.name, "shape": array.shape}, len(blobs)
        blobs.append(array.tobytes())
        if isinstance(value, Tensor):
            return {"__tensor__": form, "__tensor_idx__": index}
        return form | {"data": {"__bytes_idx__": index}}

    header = json.dumps(message, default=refer, separators=(",", ":")).encode()
    return b"".join(len(part).to_bytes(_LENGTH_BYTES) + part for part in (header, *blobs))


def decode(data: bytes) -> Any:
    codec.refuse_pickle(data)
    blobs: list[bytes] = []
    end = 0
    while end < len(data) or not blobs:
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(data[end:start])
        if end > len(data):
            raise MalformedError("a part is shorter than its stated length")
        blobs.append(data[start:end])
        if len(blobs) > codec.MAX_VALUES:
            raise OversizedError(f"{codec.MAX_VALUES:,} tensors")
    tensors = dict(enumerate(blobs[1:]))

    def resolve(fields: dict[str, Any]) -> Any:
        if "__tensor__" not in fields:
            return fields
        form = fields["__tensor__"]
        return codec.array_from(tensors.pop(fields["__tensor_idx__"]), form["dtype"], form["shape"])

    return codec.parse_json(blobs[0], resolve)


def _named(names: Any, values: Any) -> dict[str, float]:
    row = codec.numbers(values, "an action")
    if not isinstance(names, list | tuple) or row.shape != (1, len(names)):
        raise WireError(f"an action has the shape {row.shape} for the joints {quoted(names)}")
    return dict(zip(map(str, names), row[0].tolist(), strict=True))


def _batch(values: Array) -> Array:
    return values.astype(np.float32)[None]


def _manipulator(observation: Observation, arm: Arm) -> dict[str, Tensor]:
    """One arm's inputs. A pose is in the world: x, y, z, and a quaternion with w first."""
    configuration = observation.state[arm.span]
    found = {"joint_position": _MANIPULATORS[arm.name].positions(configuration)}
    for key, frame in ("ee_pose", arm.grasp_frame(configuration)), ("base_pose", arm.chain.base):
        pose = Pose.from_matrix(frame)
        found[key] = np.append(pose.position, np.roll(pose.quaternion, 1))
    return {key: Tensor(_batch(values)) for key, values in found.items()}


def _camera(observation: Observation, name: str) -> dict[str, Any]:
    """One camera's inputs. Depth and intrinsics are letterboxed to match the image."""
    image, depth = observation.images[name], observation.depths.get(name)
    camera: dict[str, Any] = {"rgb": image[None]}
    if name in observation.poses:
        pose = Pose.from_matrix(observation.poses[name])
        camera["pose"] = {"xyz": _batch(pose.position), "quat": _batch(np.roll(pose.quaternion, 1))}
    if depth is None:
        return camera
    own, size = (depth.shape[1], depth.shape[0]), (image.shape[1], image.shape[0])
    corner, inner = letterbox_window(own, size)
    scale = np.divide(inner, own)
    camera["depth"] = _batch(letterbox(depth, size)[..., None] / 1000)
    if name in observation.intrinsics:
        # Resizing keeps the outer edges in place, half a pixel beyond the outer centres.
        pixels = np.eye(3)
        pixels[:2, :2], pixels[:2, 2] = np.diag(scale), corner + (scale - 1) / 2
        camera["intrinsic_matrices"] = _batch(pixels @ observation.intrinsics[name])
    return camera
