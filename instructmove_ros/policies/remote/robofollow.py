"""RoboFollow's protocol: JSON over TCP."""

import json
from typing import Any

import numpy as np

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.base import RemoteClient, refuse_layout
from instructmove_ros.policies.remote.errors import ServerError
from instructmove_ros.policies.remote.transport import Deadline, TcpTransport
from instructmove_ros.robot.embodiment import Robot

_CAMERAS = {"overhead": "head_camera", "right_wrist": "right_camera", "left_wrist": "left_camera"}


class RoboFollowClient(RemoteClient):
    """The client for `robofollow://`."""

    transport = TcpTransport

    def __init__(self, address: Address, robot: Robot, layout: str) -> None:
        super().__init__(address, robot)
        refuse_layout(address, layout)
        if len(robot.arms) != 2:
            raise InstructMoveError(f"{address}: this protocol is for two arms; use dual_piperx")
        if lacking := [camera for camera in _CAMERAS if camera not in robot.cameras]:
            raise InstructMoveError(
                f"{address}: this protocol needs the camera {lacking[0]}, which this rig lacks; "
                "serve the policy over openpi://"
            )
        self.cameras = tuple(camera for camera in robot.cameras if camera in _CAMERAS)
        self.manifest = Manifest(robot=robot.name, image_size=(320, 240), gripper="open_fraction")
        self._instruction: str | None = None

    def _begin(self, deadline: Deadline) -> None:
        self._call("reset", None, deadline)
        self._instruction = None

    def _infer(self, observation: Observation, deadline: Deadline) -> Reply:
        if observation.instruction != self._instruction:
            self._call("set_instruction", observation.instruction, deadline)
            self._instruction = observation.instruction
        inputs = {
            "observation": {key: {"rgb": observation.images[c]} for c, key in _CAMERAS.items()},
            "joint_action": {"vector": observation.state.astype(np.float64)},
            "instruction": observation.instruction,
            "hands": dict(observation.hands),  # Ours. Its server hands a policy the whole map.
        }
        return Reply(codec.numbers(self._call("predict", inputs, deadline), "'res'"))

    def _call(self, command: str, argument: object, deadline: Deadline) -> Any:
        request = json.dumps({"cmd": command, "obs": argument}, default=codec.robofollow_array)
        data = self._transport.call(request.encode(), deadline)
        reply = codec.parse_json(data, codec.from_robofollow)
        if isinstance(reply, dict) and "error" in reply:
            raise ServerError(reply["error"])
        return codec.field(reply, "res")
