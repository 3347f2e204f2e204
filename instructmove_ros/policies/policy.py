"""The interface to a policy, wherever it runs: its observations, its replies and its client."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.errors import PolicyError
from instructmove_ros.geometry import Array

MAX_CHUNK = 1000


class BadActionError(PolicyError):
    """The policy answered with what no arm can play. In a trial, that is its failure."""

    def __init__(self, policy: str, cause: str) -> None:
        super().__init__(policy, cause)
        self.cause = cause  # Without the policy's name, which a plan may be hiding.

    def __str__(self) -> str:
        return "policy {} {}".format(*self.args)


class BadShapeError(BadActionError):
    """Actions of the wrong shape: in preflight, the sign of another robot or interface."""


class BadUnitsError(BadActionError):
    """Actions that would be sensible in degrees or millimetres. In preflight, they stop the run."""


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
    hands: Mapping[str, Array] = field(default_factory=dict)
    """By arm: the frame between its pads in the world, 4x4."""
    step: int = 0
    """Control periods since the trial began."""
    time: float = 0.0  # The same in seconds.
    seed: int = 0
    """A seed for sampling. It depends on the trial and the step alone."""
    history: tuple["Observation", ...] = ()
    """The earlier frames that the policy asked for, the oldest first."""


@dataclass(frozen=True, eq=False)
class Reply:
    """A policy's answer to one observation."""

    actions: Array  # (N, A) as they came: unchecked, in the manifest's space and units.
    inference: float | None = None  # Seconds, if the server says how long it took.
    fault: str = ""  # Why there are no actions.


class Channel(Protocol):
    """Calls to a policy, one thread at a time. Each returns in time or raises `PolicyError`."""

    def reset(self, timeout: float, seed: int = 0) -> None:
        """Begins an episode, over a new connection if the old one is lost."""

    def infer(self, observation: Observation, timeout: float) -> Reply: ...

    def close(self) -> None:
        """Ends the connection. It may be called from another thread, and more than once."""


class PolicyClient(Channel, Protocol):
    """A channel that also describes its policy, once `connect` has returned."""

    cameras: tuple[str, ...]
    """The cameras whose images `infer` can use."""
    declares_cameras: bool
    """Whether it needs them all. If not, it takes those that an observation has."""
    history: tuple[int, ...]
    """The earlier frames that it needs, as negative offsets in order."""
    manifest: Manifest
    """What the policy says of itself, or else the conventions of its protocol."""
    declares_manifest: bool
    """Whether `manifest` came from the policy itself."""

    @property
    def fingerprint(self) -> Fingerprint:
        """What identifies the policy, as it was at the last `connect` or `reset`."""

    def connect(self, timeout: float) -> None:
        """Connects, waiting up to `timeout` seconds for a server that is still starting."""


def seed_of(*labels: object) -> int:
    """A 32-bit seed that depends on these labels and on nothing else."""
    return zlib.crc32(ascii(labels).encode())
