"""What execution needs from a policy, wherever it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.learning.manifest import Manifest

MAX_CHUNK = 1000


class PolicyError(InstructMoveError):
    """The policy gave no usable answer. That is an error to run again, and never a score."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What a policy's `act` is given. Sizes and units are its manifest's."""

    images: Mapping[str, Array]
    """By camera: height x width x 3 bytes, RGB."""
    depths: Mapping[str, Array]
    """By camera, at its own size: height x width, 16-bit millimetres; 0 for no reading."""
    state: Array
    instruction: str
    intrinsics: Mapping[str, Array] = field(default_factory=dict)
    """By camera: the 3x3 matrix, at its own size."""
    poses: Mapping[str, Array] = field(default_factory=dict)
    """By camera: its optical frame in the world, 4x4."""


@dataclass(frozen=True, eq=False)
class Reply:
    actions: Array
    """As they came: not yet checked, and in the manifest's units."""
    inference: float | None = None
    """Seconds, if the server says how long it took."""


class Link(Protocol):
    """Used by one thread at a time. Every method raises `PolicyError` or returns in time."""

    cameras: tuple[str, ...]
    """Those that `infer` needs. Known once `connect` has returned, as is `manifest`."""
    manifest: Manifest
    """What the policy says of itself, or else the conventions of its protocol."""

    def connect(self, timeout: float) -> None:
        """Waits this long for a server that is still starting."""

    def reset(self, timeout: float) -> None:
        """Begins an episode, over a new connection if the old one is lost."""

    def infer(self, observation: Observation, timeout: float) -> Reply: ...

    def close(self) -> None:
        """May be called from another thread, and more than once."""
