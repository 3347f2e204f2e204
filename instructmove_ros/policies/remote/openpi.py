"""openpi's protocol: msgpack over a WebSocket, on which the server speaks first."""

from typing import Any

import numpy as np

from instructmove_ros.data.camera_keys import camera_key, mosaic_of
from instructmove_ros.data.manifest import METADATA_KEY, Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.errors import choose
from instructmove_ros.geometry import Array
from instructmove_ros.policies.cameras import require_cameras
from instructmove_ros.policies.history import frame_offsets
from instructmove_ros.policies.policy import Observation, Reply
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.address import Address
from instructmove_ros.policies.remote.base import RemoteClient
from instructmove_ros.policies.remote.errors import MalformedError, WireError, quoted
from instructmove_ros.policies.remote.key_maps import (
    MOSAIC,
    gather,
    load_layout,
    openpi_presets,
    state_parts,
)
from instructmove_ros.policies.remote.transport import Deadline, WebSocketTransport
from instructmove_ros.robot.action_spaces import space_named
from instructmove_ros.robot.embodiment import Robot

# What a handshake may hold besides the manifest.
_LAYOUT_KEY = "instructmove_layout"
_SPACE_KEY = "instructmove_action_space"
ASSUMED_KEY = "instructmove_manifest_is_assumed"
CAMERAS_KEY = "instructmove_cameras"
DEPTH_KEY = "instructmove_depth"
DEPTH_FIELDS = ("depths", "intrinsics", "poses")
FINGERPRINT_KEY = "instructmove_fingerprint"
HISTORY_KEY = "instructmove_history"
TRIAL_KEY = "instructmove_trial"
TRIAL_FIELDS = ("step", "time", "seed", "hands")

_IMAGE_SIZE = (224, 224)  # openpi's own.
_DROID_HZ = 15


class OpenpiClient(RemoteClient):
    """The client for `openpi://`. The protocol has no reset, so each episode connects anew."""

    transport = WebSocketTransport

    def __init__(self, address: Address, robot: Robot, layout: str) -> None:
        super().__init__(address, robot)
        self._presets, self._layout_name = openpi_presets(robot), layout
        self._chosen = load_layout(layout, self._presets, robot, nested=True) if layout else None
        self._apply_handshake({})

    @property
    def fingerprint(self) -> Fingerprint:
        return self._reported or super().fingerprint

    def _begin(self, deadline: Deadline) -> None:
        handshake = codec.unpack(self._transport.receive(deadline))
        if not isinstance(handshake, dict):
            raise MalformedError("the handshake is not a map")
        self.metadata = handshake
        try:
            self._apply_handshake(handshake)
        except ValueError as error:
            raise WireError(f"in the server's handshake: {quoted(error)}") from None

    def _apply_handshake(self, handshake: dict[str, Any]) -> None:
        preset = str(handshake.get(_LAYOUT_KEY, "aloha"))
        self._layout = self._chosen or self._presets[choose("layout", preset, self._presets)]
        if _LAYOUT_KEY in handshake and self._layout != self._presets.get(preset.strip().lower()):
            raise ValueError(
                f"its layout is {quoted(preset)}, and {self._layout_name} was given; "
                "leave the layout out"
            )
        self._depth, self._trial = (handshake.get(key) is True for key in (DEPTH_KEY, TRIAL_KEY))
        self.history = frame_offsets(handshake.get(HISTORY_KEY, 0))
        self._reported: Fingerprint | None = None
        if FINGERPRINT_KEY in handshake:
            self._reported = Fingerprint.checked(handshake[FINGERPRINT_KEY], FINGERPRINT_KEY)
        self.manifest, self.declares_manifest = self._default_manifest(), False
        if METADATA_KEY in handshake:
            self.declares_manifest = handshake.get(ASSUMED_KEY) is not True
            self.manifest = Manifest.checked(handshake[METADATA_KEY], METADATA_KEY)
        if _SPACE_KEY in handshake:
            space = space_named(str(handshake[_SPACE_KEY]))
            self.manifest = self.manifest.with_action_space(space, _SPACE_KEY)
        if self.manifest.robot != self._robot.name:
            raise ValueError(
                f"the policy is for {self.manifest.robot}, not {self._robot.name}; "
                "choose that robot, or serve another policy"
            )
        self.cameras = self._cameras_for(handshake.get(CAMERAS_KEY))

    def _cameras_for(self, asked: object) -> tuple[str, ...]:
        """The cameras that the server or a layout asks for, or else those of the policy's data."""
        named, robot = self._layout.cameras, self._robot
        if not isinstance(asked, list | None):
            raise ValueError(f"{CAMERAS_KEY} is not a list")
        is_listed = MOSAIC not in named and self._layout not in self._presets.values()
        self.declares_cameras = asked is not None or is_listed
        if asked is not None:
            wanted = require_cameras(map(str, asked), robot, self.manifest)
        elif is_listed:
            wanted = tuple(named)
        elif self.manifest.lenses.entries:
            wanted = require_cameras(self.manifest.cameras, robot, self.manifest)
        else:  # openpi's own ALOHA policy refuses any camera that it does not know.
            known = tuple(c for c in robot.cameras if c in self.manifest.cameras)
            wanted = known or tuple(robot.cameras)
        return tuple(c for c in robot.cameras if c in wanted and (c in named or MOSAIC in named))

    def _default_manifest(self) -> Manifest:
        name, size = self._robot.name, None if MOSAIC in self._layout.cameras else _IMAGE_SIZE
        if self._layout is self._presets.get("droid"):
            return Manifest(robot=name, image_size=size, gripper="closed_fraction", rate=_DROID_HZ)
        return Manifest(robot=name, image_size=size)

    def _infer(self, observation: Observation, deadline: Deadline) -> Reply:
        request = codec.pack(self._request(observation), codec.openpi_array)
        reply = codec.unpack(self._transport.call(request, deadline))
        return Reply(gather(reply, self._layout.actions, self._robot), _inference_seconds(reply))

    def _request(self, observation: Observation) -> dict[str, Any]:
        layout, state = self._layout, state_parts(observation, self._robot)
        # Without the key, a server falls back on its default prompt, so it is sent even if empty.
        values: dict[tuple[str, ...], Any] = {layout.instruction: observation.instruction}
        for part, key in layout.state.items():
            values[key] = state[part].astype(np.float32)
        images = {c: observation.images[c] for c in self.cameras if c in observation.images}
        for camera, key in layout.cameras.items():
            if camera == MOSAIC or camera in images:
                image = self._image(images, camera)
                values[key] = image.transpose(2, 0, 1) if layout.channels == "first" else image
        for name in DEPTH_FIELDS if self._depth else ():
            for camera in images:
                if (value := getattr(observation, name).get(camera)) is not None:
                    values[name, camera_key(self._robot.name, camera)] = value
        for name in TRIAL_FIELDS if self._trial else ():
            values[name,] = getattr(observation, name)
        if observation.history:
            values["history",] = [self._request(earlier) for earlier in observation.history]
        request: dict[str, Any] = {}
        for (*outer, last), value in values.items():
            place = request
            for name in outer:
                place = place.setdefault(name, {})
            place[last] = value
        return request

    def _image(self, images: dict[str, Array], camera: str) -> Array:
        if camera != MOSAIC:
            return images[camera]
        return mosaic_of({camera_key(self._robot.name, c): image for c, image in images.items()})


def _inference_seconds(reply: dict[str, Any]) -> float | None:
    timing = reply.get("server_timing")
    milliseconds = timing.get("infer_ms") if isinstance(timing, dict) else None
    if isinstance(milliseconds, int | float) and 0 <= milliseconds < np.inf:
        return milliseconds / 1000
    return None
