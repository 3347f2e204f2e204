"""The world at one instant, as any backend reports it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from instructmove_ros.geometry import Array, Pose
from instructmove_ros.robot.cameras import Camera, Intrinsics

NANOSECONDS = 1_000_000_000
_NO_DEPTH = np.zeros((0, 0), np.uint16)


@dataclass(frozen=True, eq=False)
class CameraImage:
    """A camera's colour image and the depth image aligned with it."""

    color: Array
    """Height x width x 3 bytes, RGB."""
    depth: Array = field(default_factory=lambda: _NO_DEPTH)
    """Height x width, 16-bit millimetres along the optical axis; 0 where there is no reading.
    Unlike `color`, it is free of the lens's distortion. It is empty for a camera without depth."""
    intrinsics: Intrinsics | None = None
    """None means the camera's nominal intrinsics."""
    stamp: int | None = None
    """Its message's stamp. None means the snapshot's."""

    @classmethod
    def of(cls, images: Sequence[Array], intrinsics: Intrinsics) -> Self:
        """From a colour image, which a depth image may follow."""
        return cls(images[0], images[1] if len(images) > 1 else _NO_DEPTH, intrinsics)

    @property
    def size(self) -> tuple[int, int]:
        return self.color.shape[1], self.color.shape[0]

    @property
    def has_depth(self) -> bool:
        return self.depth.size > 0

    def intrinsics_for(self, camera: Camera) -> Intrinsics:
        return self.intrinsics or camera.intrinsics(self.size)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The arms, objects and images at `stamp`, which is in nanoseconds."""

    stamp: int
    state: Array
    """The measured configurations of the arms."""
    velocity: Array
    objects: dict[str, Pose]
    """By id. An object that tracking has lost is left out."""
    images: dict[str, CameraImage] = field(default_factory=dict)
    """By camera, for the cameras that someone asked for."""
    warnings: tuple[str, ...] = ()
    """What tracking has found wrong with the scene or a camera, in words for the operator."""
    tracked: "Snapshot | None" = None
    """For a policy under tracking, in place of `objects`: the tracker's last, earlier snapshot."""
    earlier_states: Sequence[tuple[int, Array]] = ()
    """The stamps and values of `state` since the last snapshot, where the backend has them."""
