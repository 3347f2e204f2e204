"""GR00T's protocol: msgpack over ZeroMQ, with a server that describes its own keys."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array
from instructmove_ros.policies.history import MAX_FRAMES, frame_offsets
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.address import KEY_VARIABLE, Address
from instructmove_ros.policies.remote.base import RemoteClient
from instructmove_ros.policies.remote.errors import (
    MalformedError,
    ServerError,
    WireError,
    api_key,
    quoted,
)
from instructmove_ros.policies.remote.groot_poses import pose_actions
from instructmove_ros.policies.remote.key_maps import (
    gather,
    groot_presets,
    hand_parts,
    load_layout,
    state_parts,
)
from instructmove_ros.policies.remote.transport import Deadline
from instructmove_ros.policies.remote.zeromq import ZmqTransport
from instructmove_ros.robot.embodiment import Robot

_MODALITIES = ("video", "state", "action", "language")
_Keys = dict[str, tuple[str, ...]]


class _Modality(BaseModel):
    delta_indices: list[int]
    modality_keys: list[str]
    action_configs: list[dict[str, Any]] | None = None


class GrootClient(RemoteClient):
    """The client for `groot://`."""

    transport = ZmqTransport

    def __init__(self, address: Address, robot: Robot, layout: str) -> None:
        super().__init__(address, robot)
        presets = groot_presets(robot)
        chosen = load_layout(layout, presets, robot, nested=False) if layout else None
        self._layouts = [chosen] if chosen else [*presets.values()]
        self._encoder: codec.Encoder = codec.groot_array

    def _begin(self, deadline: Deadline) -> None:
        reply = self._call({"endpoint": "get_modality_config"}, deadline)
        video, state, action, language = (_modality(reply, name) for name in _MODALITIES)
        self.metadata = reply
        older = "__ModalityConfig_class__" in reply["state"]
        self._encoder = codec.groot_npy_array if older else codec.groot_array
        self._frames = _frames(video=video, state=state, language=language)
        self.history = frame_offsets([*{i for each in self._frames.values() for i in each if i}])
        self._video = _inputs("video", video, [layout.cameras for layout in self._layouts])
        self._actions = _outputs(action, self._action_keys())
        configs = dict(zip(action.modality_keys, action.action_configs or (), strict=False))
        self._poses = pose_actions(self._actions, configs, hand_parts(self._robot))
        self._state = _inputs("state", state, [self._state_keys(e.state) for e in self._layouts])
        self.manifest = Manifest(robot=self._robot.name)
        for pose in self._poses.values():
            self.manifest = self.manifest.with_action_space(pose.space, pose.key)
        self._language = language.modality_keys
        self.cameras = tuple(self._video)
        self._call({"endpoint": "reset", "data": {"options": None}}, deadline)

    def _action_keys(self) -> list[_Keys]:
        """Each layout's keys of actions, and then a preset's with the hands' for the arms'."""
        keys = [layout.actions for layout in self._layouts]
        hands = {arm: (hand,) for arm, hand in hand_parts(self._robot).items()}
        return keys if len(keys) == 1 else [*keys, keys[0] | hands]

    def _state_keys(self, keys: _Keys) -> _Keys:
        """A layout's keys of state. One that the server adds a relative pose to is a hand's."""
        hands: _Keys = {h: (p.state_key,) for h, p in self._poses.items() if p.state_key}
        return {part: key for part, key in keys.items() if key not in hands.values()} | hands

    def _state_of(self, observation: Observation) -> dict[str, Array]:
        found = state_parts(observation, self._robot)
        return found | {hand: pose.encoded(found[hand]) for hand, pose in self._poses.items()}

    def _infer(self, observation: Observation, deadline: Deadline) -> Reply:
        by_offset = dict(zip((*self.history, 0), (*observation.history, observation), strict=True))
        frames = {name: [by_offset[i] for i in each] for name, each in self._frames.items()}
        # The leading axes are batch and time.
        states = [self._state_of(frame) for frame in frames["state"]]
        inputs = {
            "video": {
                key: np.array([[frame.images[camera] for frame in frames["video"]]])
                for camera, (key,) in self._video.items()
            },
            "state": {
                key: np.array([[state[part] for state in states]], np.float32)
                for part, (key,) in self._state.items()
            },
            "language": {k: [[f.instruction for f in frames["language"]]] for k in self._language},
        }
        data = {"observation": inputs, "options": None}
        reply = self._call({"endpoint": "get_action", "data": data}, deadline)
        if not isinstance(reply, list) or len(reply) != 2:
            raise MalformedError("the reply is not a pair of actions and information")
        poses = {pose.key: pose.decoded(reply[0]) for pose in self._poses.values()}
        actions = gather(reply[0] | poses if poses else reply[0], self._actions, self._robot)
        return Reply(actions[0] if actions.ndim == 3 and len(actions) == 1 else actions)

    def _call(self, request: dict[str, Any], deadline: Deadline) -> Any:
        token = {"api_token": api_key()} if api_key() else {}
        data = self._transport.call(codec.pack(request | token, self._encoder), deadline)
        if data == b"ERROR":
            raise ServerError("")
        reply = codec.unpack(data)
        if isinstance(reply, dict) and "error" in reply:
            if str(reply["error"]).startswith("Unauthorized"):
                raise WireError(f"access is denied; check {KEY_VARIABLE}")
            raise ServerError(reply["error"])
        return reply


def _modality(reply: Any, name: str) -> _Modality:
    config = codec.field(reply, name, "as_json")
    try:
        if isinstance(config, str | bytes):
            return _Modality.model_validate_json(config)
        return _Modality.model_validate(config)
    except ValidationError:
        raise MalformedError(f"the {name} modality lacks its keys or indices") from None


def _frames(**modalities: _Modality) -> dict[str, list[int]]:
    """By modality, the offsets of the frames that it takes, in the server's order."""
    for name, modality in modalities.items():
        offsets = modality.delta_indices
        if not 0 < len(offsets) <= MAX_FRAMES or max(offsets) > 0:
            raise WireError(
                f"the policy wants frames of {name} that cannot be given (delta_indices "
                f"{quoted(offsets)}); train it with up to {MAX_FRAMES} present or earlier ones"
            )
    return {name: modality.delta_indices for name, modality in modalities.items()}


def _inputs(name: str, modality: _Modality, choices: list[_Keys]) -> _Keys:
    """The part that the server asks for, of the first choice that has all of it."""
    wanted = {(key,) for key in modality.modality_keys}
    for keys in choices:
        if wanted <= set(keys.values()):
            return {ours: key for ours, key in keys.items() if key in wanted}
    raise _mismatch(name, modality, choices)


def _outputs(modality: _Modality, choices: list[_Keys]) -> _Keys:
    """The first choice whose every key the server returns, as actions a frame apart."""
    steps = modality.delta_indices
    if steps not in ([*range(len(steps))], [*range(1, len(steps) + 1)]):
        raise WireError(
            "the policy's actions are not of the next frames in turn "
            f"(delta_indices {quoted(steps)}); train it with 0, 1, 2 and so on"
        )
    for keys in choices:
        if all(key in modality.modality_keys for (key,) in keys.values()):
            return keys
    raise _mismatch("action", modality, choices)


def _mismatch(name: str, modality: _Modality, choices: Iterable[_Keys]) -> WireError:
    ours = " or ".join(f"({', '.join(key for (key,) in keys.values())})" for keys in choices)
    theirs = quoted(", ".join(modality.modality_keys))
    return WireError(
        f"no layout fits: the server's {name} keys are ({theirs}) "
        f"and ours are {ours}; give a layout file that names the server's"
    )
