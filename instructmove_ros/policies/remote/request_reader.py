"""From a request of openpi's protocol, with the `aloha` layout, to an observation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instructmove_ros.data.camera_keys import camera_key
from instructmove_ros.data.images import letterbox
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.geometry import Array
from instructmove_ros.policies.policy import Observation
from instructmove_ros.policies.remote import codec
from instructmove_ros.policies.remote.errors import WireError
from instructmove_ros.policies.remote.openpi import DEPTH_FIELDS
from instructmove_ros.robot.embodiment import CONTROL_RATE, Robot

_RANDOM = np.random.default_rng()


@dataclass(frozen=True)
class RequestReader:
    """Checks and decodes the requests that `PolicyServer` receives."""

    robot: Robot
    manifest: Manifest
    cameras: tuple[str, ...]
    history: tuple[int, ...]

    def read(self, message: str | bytes) -> Observation:
        if isinstance(message, str):
            raise WireError("a request is a binary frame of msgpack, not text")
        request = codec.unpack(message)
        earlier = codec.field(request, "history") if self.history else []
        if not isinstance(earlier, list) or len(earlier) != len(self.history):
            raise WireError(f"'history' must list a request for each of the frames {self.history}")
        return self._observation(request, tuple(self._observation(each, ()) for each in earlier))

    def _observation(self, request: Any, history: tuple[Observation, ...]) -> Observation:
        state = codec.numbers(codec.field(request, "state"), "'state'")
        if state.shape != self.robot.home.shape or not np.isfinite(state).all():
            raise WireError(f"'state' must be {len(self.robot.home)} finite numbers")
        if not isinstance(prompt := codec.field(request, "prompt"), str):
            raise WireError("'prompt' must be a string, which may be empty")
        keys = {camera: camera_key(self.robot.name, camera) for camera in self.cameras}
        depth: dict[str, Any] = {name: _arrays(request.get(name), keys) for name in DEPTH_FIELDS}
        step, arms = _whole_number(request, "step", 0), self.robot.arms
        return Observation(
            images={camera: self._image(request, key) for camera, key in keys.items()},
            state=state,
            instruction=prompt,
            hands={name: arm.grasp_frame(state[arm.span]) for name, arm in arms.items()}
            | _arrays(request.get("hands"), {name: name for name in arms}),
            step=step,
            time=step / CONTROL_RATE,
            # Or a client that sends none would get the same noise at every call.
            seed=_whole_number(request, "seed", int(_RANDOM.integers(2**32))),
            history=history,
            **depth,
        )

    def _image(self, request: Any, key: str) -> Array:
        image = codec.field(request, "images", key)
        is_bytes = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.size
        if not is_bytes or image.ndim != 3 or len(image) != 3:
            raise WireError(f"{key!r} must be a uint8 array of 3 x height x width")
        return letterbox(image.transpose(1, 2, 0).copy(), self.manifest.image_size)


def _arrays(arrays: object, keys: dict[str, str]) -> dict[str, Array]:
    """The arrays that were sent, by our name for each."""
    return {
        name: array.copy()
        for name, key in keys.items()
        if isinstance(arrays, dict) and isinstance(array := arrays.get(key), np.ndarray)
    }


def _whole_number(request: dict[str, Any], key: str, default: int) -> int:
    value = request.get(key, default)
    if not isinstance(value, int | np.integer) or not 0 <= value < 2**32:
        raise WireError(f"{key!r} must be a whole number from 0 to {2**32 - 1}")
    return int(value)
